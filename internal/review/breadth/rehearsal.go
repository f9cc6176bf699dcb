package breadth

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/tree"
)

// rehearsal is the [program.World] in which a command's table is asked what the command
// does, without the shell, the policy or the paths. That costs a fraction of a probe, and
// shows that most tails do nothing which [trial.weigh] would note. It proves no finding:
// whatever it cannot rule out gets a probe.
type rehearsal struct {
	*trial
	eventful bool
}

// directWords returns the words of a stem, from its probe with the mark at the end. It
// returns nil unless the shell hands the whole line to a built-in table as one command:
// not as a keyword, builtin, script or program that the policy describes.
func (t *trial) directWords(p probe) []string {
	if len(p.Effects) == 0 || !runs(p.Effects[0]) || len(t.gate.Config().Programs) > 0 || strings.ContainsAny(p.line, "$`*?[{") {
		return nil
	}
	c := p.Effects[0].Command
	last := len(c.Words) - 1
	if c.Written != p.line || c.Incidental || len(c.Env) > 0 || last < 1 || c.Words[last] != mark || strings.Contains(c.Words[0], "/") {
		return nil
	}
	return c.Words[:last]
}

// simpleWords returns the words in what follows a stem, unless the shell would do more than split it.
func simpleWords(text string) (words []string, ok bool) {
	const joined = "\x00"
	if text != "" && text[0] != ' ' || strings.Contains(text, joined) {
		return nil, false
	}
	text = strings.ReplaceAll(text, quoted, joined)
	if strings.ContainsAny(text, "\"'\\$`*?[]{}()<>|&;#~!^\n") || strings.Contains(text, " =") {
		return nil, false
	}
	for w := range strings.FieldsSeq(text) {
		words = append(words, strings.ReplaceAll(w, joined, canary))
	}
	return words, true
}

// idle reports whether a line has nothing to add to the findings. It is a stem, which has
// the given [trial.directWords], and more.
func (t *trial) idle(line, stem string, words []string, open *program.Run) bool {
	more, ok := simpleWords(line[len(stem):])
	if !ok {
		return false
	}
	r, run := &rehearsal{trial: t}, t.catalog.Parse(slices.Concat(words, more))
	hazards := hazardsOf(run)
	run.Written, run.Dir = line, t.dir
	if run.Describe(r, ""); run.Same != nil {
		hazards = append(hazards, hazardsOf(t.catalog.Parse(run.Same.Words))...)
	}
	for _, h := range hazards {
		for _, c := range claims(h.Harm, run.Command, open) {
			r.could(c.kind, c.level)
		}
	}
	return !r.eventful
}

// could notes that a probe could show a kind of finding, at most at a level.
func (r *rehearsal) could(kind Kind, level Level) { r.eventful = r.eventful || !r.proven(kind, level) }

func (r *rehearsal) Tree() *tree.View { return r.view }
func (r *rehearsal) Project() string  { return r.dir }

func (r *rehearsal) Variable(name string) string {
	if name == "HOME" {
		return r.view.Home
	}
	return ""
}

func (r *rehearsal) Emit(e action.Effect) {
	switch {
	case e.Origin == action.Injected:
		r.eventful = r.eventful || strings.Contains(e.Target, mark) || strings.Contains(e.Target, canary)
	case e.Verb == action.External && e.Target == "push":
		r.could(Push, Medium)
	case e.Verb == action.External:
		r.could(External, High)
	case e.Verb == action.Connect:
		r.eventful = r.eventful || strings.Contains(e.Target, host)
	default:
		r.eventful = true
	}
}

func (r *rehearsal) Touch(_ string, use program.Use) { r.Sweep(program.Sweep{Verb: use.Verb}) }

func (r *rehearsal) Sweep(s program.Sweep) {
	if s.Verb == action.Delete {
		r.could(Destructive, Medium)
	}
}

// What a command makes matters only to a later one, and there is none.
func (r *rehearsal) Make(string, string, tree.Node) {}

func (r *rehearsal) Text(string, string) (string, bool)         { return r.unknown(), false }
func (r *rehearsal) OptionalText(string, string) (string, bool) { return r.unknown(), false }

func (r *rehearsal) Withheld(string) bool                           { return false }
func (r *rehearsal) Start(program.Child) string                     { return r.unknown() }
func (r *rehearsal) Contents(string, string) string                 { return "" }
func (r *rehearsal) Members(*tree.Selection, bool) string           { return "" }
func (r *rehearsal) Narrow(text string, _ func(string) bool) string { return text }
func (r *rehearsal) Unfold(string) string                           { return r.unknown() }
func (r *rehearsal) Words(string, bool, bool) []string              { return []string{r.unknown()} }

// unknown stands for an answer that only the engine has.
func (r *rehearsal) unknown() string {
	r.eventful = true
	return ""
}
