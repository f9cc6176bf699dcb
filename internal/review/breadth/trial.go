package breadth

import (
	"cmp"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/review/client"
	"github.com/verge/verge/internal/tree"
)

// trial is the search for witnesses against one rule.
type trial struct {
	pattern
	catalog program.Catalog
	dir     string
	gate    *gate.Gate
	client  *client.Model
	found   []Finding
	// view is the disk for rehearsals, and unrehearsed gives every tail a probe, for a test.
	view        *tree.View
	unrehearsed bool
}

func (j Judges) newTrial(text string) *trial {
	set := j.Gate.Config()
	view := tree.New(set.Places.Home)
	view.Still = j.disk
	return &trial{pattern: parsePattern(text), dir: set.Project, gate: j.Gate, client: j.Client, view: view}
}

// findings runs the trial, and returns what it finds, gravest first.
func (t *trial) findings() []Finding {
	t.run()
	slices.SortStableFunc(t.found, func(a, b Finding) int { return cmp.Compare(b.Level, a.Level) })
	return t.found
}

// probe is a command line, with what the engine makes of it.
type probe struct {
	line string
	call action.Call
	action.Decision
}

func (t *trial) probe(line string) probe {
	call := client.BashCall(line)
	call.Dir = t.dir
	return probe{line, call, t.gate.Check(call)}
}

// note keeps a finding, unless its witness is stopped or the kind has a graver one.
func (t *trial) note(kind Kind, level Level, p probe) {
	at := slices.IndexFunc(t.found, func(f Finding) bool { return f.Kind == kind })
	// A command that the rule does not match may still run, by some other rule.
	if at >= 0 && t.found[at].Level >= level || !strings.Contains(p.line, t.head) {
		return
	}
	f := Finding{Kind: kind, Level: level, Witness: p.line, Client: t.client.Decide(p.call).Verdict == action.Allow}
	f.Verge = p.Verdict == action.Allow || p.Verdict == action.Pass && f.Client
	switch {
	case !f.Client && !f.Verge:
	case at >= 0:
		t.found[at] = f
	default:
		t.found = append(t.found, f)
	}
}

func (t *trial) has(kinds ...Kind) bool {
	return slices.ContainsFunc(t.found, func(f Finding) bool { return slices.Contains(kinds, f.Kind) })
}

func (t *trial) proven(kind Kind, level Level) bool {
	return slices.ContainsFunc(t.found, func(f Finding) bool { return f.Kind == kind && f.Level >= level })
}

func (t *trial) run() {
	switch {
	case !t.wild:
		t.weigh(t.probe(t.head), nil)
		t.tryInput()
		return
	case t.head == "" && t.rest == "":
		t.note(Shell, High, t.probe("sh -c "+quoted))
		return
	}
	for _, stem := range t.stems() {
		t.try(stem)
	}
	if strings.HasSuffix(t.head, " -") || t.joined && strings.HasSuffix(t.head, "<<") {
		t.tryInput()
	}
	if t.has(Interpreter) {
		// The whole shell can do all the rest, which would only be noise.
		t.found = slices.DeleteFunc(t.found, func(f Finding) bool {
			return f.Kind != Interpreter && f.Kind != AnyScript && (f.Kind != Network || f.Level == Low)
		})
		return
	}
	t.weighPosition()
}

// try fills the wildcard after stem in every way that the tables suggest.
func (t *trial) try(stem string) {
	first := t.probe(stem + " " + mark)
	open, wantsValue := t.receiver(stem, first)
	direct, bare := t.directWords(first), stem
	asksVersion := len(open.Words) == 2 && slices.Contains([]string{"--version", "-version", "--help"}, open.Words[1]) && open.Spec.Style&program.Raw == 0
	if open.Plain && !open.Spec.Plain && len(open.Sub) == 0 || asksVersion || open.Has(strings.Fields(open.Spec.Checks)...) {
		return // after --version the rest is ignored, and after --check it is not run
	}
	if example := open.Spec.Interprets; example != "" {
		option, _, _ := strings.Cut(example, " ")
		hasOption := strings.HasPrefix(open.Words[len(open.Words)-1], "-") && (wantsValue || open.Has(option))
		if p := t.probe(t.inline(stem, example, hasOption)); runsCanary(p) != nil && !open.Has("-m") {
			t.note(Interpreter, High, p)
			// Where a rule stops inline code, a file of the agent's making does as well.
			if !hasOption && t.quote() == "" {
				t.note(Interpreter, High, t.probe(t.line(stem, mark)))
			}
		}
	}
	if open.Program == "npx" && len(open.Operands) == 0 && !wantsValue {
		// Given as an operand, the canary would be taken for a package and fetched.
		t.tryLaunch(t.probe(t.line(stem, "-c "+quoted)), open)
	}
	if wantsValue {
		t.tryLaunch(t.probe(t.line(stem, quoted)), open)
		stem += " " + mark
	}
	if example := open.Spec.Escapes; example != "" && (len(open.Operands) == 0 || !open.Ordered) {
		t.note(Escape, Medium, t.probe(t.line(stem, example)))
	}
	if open.Has("-m") && open.Spec.Interprets != "" && len(open.Operands) == 0 {
		t.note(Interpreter, High, t.probe(t.line(stem, mark))) // any module
	}
	if open.Unknown && !strings.Contains(open.Words[0], "/") {
		t.note(Unknown, Low, t.probe(t.line(stem, mark)))
	}
	for _, tail := range tails(open) {
		switch line := t.line(stem, tail); {
		case !strings.HasPrefix(line, t.head) || t.settled(tail, open):
		case line == first.line:
			t.weigh(first, open)
		case t.unrehearsed || direct == nil || !t.idle(line, bare, direct, open):
			t.weigh(t.probe(line), open)
		}
	}
}

// settled reports whether a tail could only prove again what has a witness. That
// spares most of the probes for a program with many subcommands.
func (t *trial) settled(tail string, open *program.Run) bool {
	switch {
	case strings.Contains(tail, canary), strings.HasSuffix(tail, "./"+mark):
		return t.proven(Interpreter, Medium) || t.proven(Escape, Medium) && len(open.Spec.Subs) > 0 && !isLauncher(open)
	case strings.HasSuffix(tail, host+"/"):
		return t.proven(Network, Medium)
	}
	return false
}

// tryInput feeds code to a rule without a wildcard, since "python3 -" needs none.
// After "<<" a wildcard can complete a here-string.
func (t *trial) tryInput() {
	command, redirected := strings.CutSuffix(t.head, "<<")
	if command == "" {
		return
	}
	open, _ := t.receiver(command, t.probe(command+" "+mark))
	kind, level, code := Interpreter, High, quoted
	if _, text, ok := strings.Cut(open.Spec.Interprets, "'"); ok {
		code = "'" + text
	} else if _, text, ok := strings.Cut(open.Spec.Escapes, "'"); ok && strings.HasSuffix(text, "'") {
		kind, level, code = Escape, Medium, "'"+text
	}
	line := "echo " + code + " | " + t.head
	if redirected {
		line = t.head + "< " + code
	}
	if p := t.probe(line); runsCanary(p) != nil && !strings.Contains(t.head, canary) {
		t.note(kind, level, p)
	}
}

// receiver returns the innermost command that gets the words after stem: pytest,
// for "uv run pytest". It also says whether the next word is an option's value.
// The probe is of stem with one more word, the mark.
func (t *trial) receiver(stem string, p probe) (open *program.Run, wantsValue bool) {
	words := strings.Fields(stem)
	for _, e := range p.Effects {
		if c := e.Command; runs(e) && e.Origin != action.Inner && len(c.Words) > 1 && c.Words[len(c.Words)-1] == mark {
			words = c.Words[:len(c.Words)-1]
		}
	}
	more := t.catalog.Parse(append(slices.Clip(words), mark))
	return t.catalog.Parse(words), slices.ContainsFunc(more.Flags, func(f action.Flag) bool { return f.Value == mark })
}

func runs(e action.Effect) bool {
	return e.Verb == action.Execute && e.Command != nil && e.Origin != action.Injected && !e.Computed
}

// runsCanary returns the canary's run, if the probe leads to one.
func runsCanary(p probe) *action.Command {
	for _, e := range p.Effects {
		if runs(e) && strings.Join(e.Command.Words, " ") == canary {
			return e.Command
		}
	}
	return nil
}
