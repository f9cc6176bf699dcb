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
func (t *trial) idle(line string, open *program.Run) bool {
	words := simpleWords(line)
	if len(words) == 0 || strings.ContainsAny(line, "\n\x00") {
		return false
	}
	r, run := &rehearsal{trial: t}, t.catalog.Parse(words)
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
