package shell

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/word"
)

// frame is what a command inherits from the constructs around it.
type frame struct {
	// source is the text of the script that the command stands in.
	source string
	stdin  string
	out    *sink
	// loop and function collect the states that leave by break, continue or return.
	loop, function *[]*state
	depth          int

	via []string
	// parent is the command that runs this one, and delegated says that its rule
	// covers this one too.
	parent    *action.Command
	delegated bool
	// inner is set inside a script or task, and embedded if the call itself spells it.
	inner, embedded bool
	// possible makes effects less than certain.
	possible bool
	// conditional is set where a command may be skipped or repeated, counting from
	// the start of the sink. optional is the same, from the start of the call.
	conditional, optional bool
	// eitherShell is set where the agent's own shell reads the text, which may be
	// Bash or zsh. zsh is set for zsh's reading.
	eitherShell, zsh bool
	// posix is set where sh reads the text, which may be Bash or a smaller shell.
	posix bool
}

func (f frame) deeper() frame {
	if f.depth++; f.depth > MaxNesting {
		panic(tooDeep())
	}
	return f
}

func (f frame) maybe() frame {
	f.conditional, f.optional = true, true
	return f
}

func (f frame) through(step string) frame {
	f.via = append(slices.Clip(f.via), word.Show(step))
	return f
}

// effect returns what all effects in the frame share.
func (f frame) effect() action.Effect {
	e := action.Effect{Certainty: action.Certain, Via: f.via}
	if f.possible {
		e.Certainty = action.Possible
	}
	if f.inner {
		e.Origin = action.Inner
	}
	return e
}

func (f frame) site(dir string, command *action.Command) reach.Site {
	site := reach.Site{Dir: dir, Effect: f.effect(), InProjectCode: f.inner && !f.embedded}
	site.Effect.Command = command
	return site
}

// sink collects what commands print, for a pipe, a substitution or a file.
type sink struct {
	chunks []string
	// unsure is set when some of the chunks may be missing or repeated.
	unsure bool
}

func (f frame) print(text string) {
	if text != "" {
		f.out.chunks = append(f.out.chunks, text)
		f.out.unsure = f.out.unsure || f.conditional
	}
}

// into returns a frame whose output goes to a new sink.
func (f frame) into() (frame, *sink) {
	f.out, f.conditional = &sink{}, false
	return f, f.out
}

// output returns what a sink has collected.
func (a *analysis) output(s *sink) string {
	text := strings.Join(s.chunks, "")
	a.spend(len(text) / 256)
	switch {
	case !s.unsure:
		return text
	case strings.Contains(text, word.Download):
		return word.Download
	case slices.ContainsFunc(s.chunks, func(chunk string) bool { return !strings.HasSuffix(chunk, "\n") }):
		return word.Any
	}
	return a.Narrow(text, nil)
}
