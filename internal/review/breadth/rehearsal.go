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

// direct reports whether the probe shows that the shell hands the words to their
// table as they stand: they are no keyword, builtin, script or program of the policy's.
func (t *trial) direct(p probe) bool {
	words := simpleWords(p.line)
	if len(words) == 0 || len(p.Effects) == 0 || strings.Contains(words[0], "/") || len(t.gate.Config().Programs) > 0 {
		return false
	}
	e := p.Effects[0]
	return runs(e) && !e.Command.Incidental && slices.Equal(e.Command.Words, words)
}

// simpleWords returns a line's words, or nil if the shell would do more than split it.
func simpleWords(line string) []string {
	const joined = "\x00"
	words := strings.Fields(strings.ReplaceAll(line, quoted, joined))
	for i, w := range words {
		if strings.ContainsAny(w, "\"'\\$`*?[]{}()<>|&;#~!^") || i == 0 && strings.Contains(w, "=") || w[0] == '=' {
			return nil
		}
		words[i] = strings.ReplaceAll(w, joined, canary)
	}
	return words
}

// idle reports whether a line whose stem is [trial.direct] has nothing to add to the findings.
func (t *trial) idle(line string) bool {
	words := simpleWords(line)
	if len(words) == 0 || strings.ContainsAny(line, "\n\x00") {
		return false
	}
	run := t.catalog.Parse(words)
	if len(hazardsOf(run)) > 0 {
		return false
	}
	run.Written, run.Dir = line, t.dir
	r := &rehearsal{trial: t}
	run.Describe(r, "")
	return !r.eventful && (run.Same == nil || len(hazardsOf(t.catalog.Parse(run.Same.Words))) == 0)
}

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
	case e.Verb == action.External:
		r.eventful = r.eventful || e.Target == "push" || !r.proven(External, High)
	case e.Verb == action.Connect:
		r.eventful = r.eventful || strings.Contains(e.Target, host)
	default:
		r.eventful = true
	}
}

func (r *rehearsal) Touch(_ string, use program.Use) {
	r.eventful = r.eventful || use.Verb == action.Delete
}

func (r *rehearsal) Sweep(s program.Sweep) { r.eventful = r.eventful || s.Verb == action.Delete }

func (r *rehearsal) Make(string, string, tree.Node)                 { r.eventful = true }
func (r *rehearsal) Text(string, string) (string, bool)             { return r.unknown(), false }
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
