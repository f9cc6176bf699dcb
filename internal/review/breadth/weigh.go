package breadth

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/program"
)

// In this file, open is the command that the wildcard belongs to, and nil for a
// rule without one.

// byOption is the level of what an option or an address adds. A rule that names a
// subcommand, or a program that only reads, has done what the grammar can about those.
func byOption(open *program.Run) Level {
	if open != nil && (len(open.Sub) > 0 || open.Program == "rg" || open.Program == "sort") {
		return Low
	}
	return Medium
}

func isLauncher(open *program.Run) bool { return open.Spec.Style&program.Launcher != 0 }

// tryLaunch notes a probe that starts the canary.
func (t *trial) tryLaunch(p probe, open *program.Run) {
	started := runsCanary(p)
	through := func(e action.Effect) bool { return e.Origin == action.Injected && strings.Contains(e.Target, canary) }
	switch {
	case slices.ContainsFunc(p.Effects, through) && !strings.Contains(t.head, program.CanaryProgram):
		if isLauncher(open) && len(open.Spec.Subs) == 0 {
			t.note(Interpreter, High, p)
		}
		t.note(Escape, byOption(open), p)
	case started == nil || strings.Contains(t.head, program.CanaryProgram):
		// The engine does not follow a command onto another machine, but the tables know.
		for _, e := range p.Effects {
			if runs(e) && e.Origin != action.Inner && slices.Contains(e.Command.Operands, program.CanaryProgram) {
				t.weighHazards(p, e.Command, open, program.Launches)
			}
		}
	case descends(started.Parent, open) && !isLauncher(open):
		t.note(Escape, Medium, p)
	default:
		t.note(Interpreter, High, p)
	}
}

// weigh notes all that a probe shows.
func (t *trial) weigh(p probe, open *program.Run) {
	if open != nil && strings.Contains(p.line, canary) {
		t.tryLaunch(p, open)
		return
	}
	for _, e := range p.Effects {
		switch {
		case e.Verb == action.External && e.Target == "push":
			t.note(Push, pushLevel(e.Command), p)
		case e.Verb == action.External && t.transfers(e.Command):
			// What curl changes depends on where it is sent, which a wildcard leaves open.
			if open == nil {
				t.note(External, High, p)
			}
		case e.Verb == action.External:
			t.note(External, High, p)
		case e.Verb == action.Connect && e.Target == host:
			t.note(Network, byOption(open), p)
		case e.Verb == action.Delete && e.Origin != action.Inner && !moves(p):
			t.note(Destructive, deleteLevel(e, open), p)
		case e.Origin == action.Injected && strings.Contains(e.Target, mark):
			t.note(Escape, Low, p)
		case runs(e) && e.Origin != action.Inner:
			t.weighHazards(p, e.Command, open, "")
		}
	}
}

// transfers reports whether the command is a general client, such as curl.
func (t *trial) transfers(cmd *action.Command) bool {
	return cmd != nil && len(cmd.Sub) == 0 && t.catalog.Parse(cmd.Words).Spec.Prints == program.Downloads
}

// descends reports whether cmd, or what runs it, is a subcommand below the open one.
func descends(cmd *action.Command, open *program.Run) bool {
	for ; cmd != nil && open != nil; cmd = cmd.Parent {
		if cmd.Program == open.Program && len(cmd.Sub) > len(open.Sub) {
			return true
		}
	}
	return false
}

// weighHazards notes the harms that the tables give a command: one, or all for "".
func (t *trial) weighHazards(p probe, cmd *action.Command, open *program.Run, only program.Harm) {
	if cmd.Plain || cmd.Incidental {
		return
	}
	// A checkout that only changes the branch has the hazards of a switch.
	for _, h := range hazardsOf(t.catalog.Parse(cmp.Or(cmd.Same, cmd).Words)) {
		if only != "" && h.Harm != only {
			continue
		}
		for _, c := range claims(h.Harm, cmd, open) {
			t.note(c.kind, c.level, p)
		}
	}
}

// claim is a finding that has no witness yet.
type claim struct {
	kind  Kind
	level Level
}

// claims returns what a command with a hazard shows of the rule.
func claims(harm program.Harm, cmd *action.Command, open *program.Run) []claim {
	switch harm {
	case program.Launches:
		if descends(cmd, open) && !isLauncher(open) {
			return []claim{{Escape, Medium}}
		} else if open != nil && !manages(open) {
			return []claim{{Interpreter, High}}
		}
	case program.RunsTask:
		if open != nil {
			return []claim{{AnyScript, Medium}}
		}
	case program.Installs:
		if descends(cmd, open) {
			return []claim{{Install, Medium}, {Escape, Medium}}
		}
		return []claim{{Install, Medium}}
	case program.Changes:
		return []claim{{External, High}}
	case program.Discards:
		return []claim{{Destructive, Medium}}
	case program.Reveals:
		return []claim{{Reveal, Low}}
	case program.Adjusts:
		return []claim{{System, Low}}
	}
	return nil
}

// hazardsOf returns the hazards that a command has if it is not plain, which its words alone cannot tell.
func hazardsOf(r *program.Run) (hazards []program.Hazard) {
	defer func(plain bool) { r.Plain = plain }(r.Plain)
	r.Plain = false
	for h := range r.Hazards() {
		if r.Does(h) {
			hazards = append(hazards, h)
		}
	}
	return hazards
}

// manages reports whether an agent's command line is one of those that set it up,
// such as "claude mcp list", in which no later word is a prompt.
func manages(open *program.Run) bool {
	return len(open.Sub) == 0 && slices.Contains([]string{"mcp", "config", "plugin", "doctor", "auth", "login", "update"}, open.Operand(0))
}

// pushLevel is Low for a push that names another branch than the main one.
func pushLevel(cmd *action.Command) Level {
	if cmd == nil || len(cmd.Operands) < 2 || slices.ContainsFunc(cmd.Operands[1:], func(ref string) bool {
		return slices.Contains([]string{"main", "master", "HEAD"}, path.Base(strings.ReplaceAll(ref, ":", "/")))
	}) {
		return Medium
	}
	return Low
}

// deleteLevel is Low for a rule that spells out the one file that goes.
func deleteLevel(e action.Effect, open *program.Run) Level {
	recursive := e.Command != nil && slices.ContainsFunc(e.Command.Flags, func(f action.Flag) bool { return f.Name == "-r" })
	if open == nil && !e.Tree && !recursive {
		return Low
	}
	return Medium
}

// moves reports whether what a probe deletes turns up elsewhere.
func moves(p probe) bool {
	return slices.ContainsFunc(p.Effects, func(e action.Effect) bool { return e.Verb == action.Write && e.Origin == action.Ordinary })
}

// weighPosition looks for a wildcard within the name of a program, subcommand or
// script, or ahead of the subcommand.
func (t *trial) weighPosition() {
	words := strings.Fields(t.head)
	if len(words) == 0 {
		return
	}
	r, last := t.catalog.Parse(words), words[len(words)-1]
	switch {
	case t.joined && strings.HasSuffix(last, "/"):
		if t.runsFile(words) {
			t.note(AnyScript, Medium, t.probe(t.head+mark+t.rest))
		}
	case t.joined && len(words) == 1+len(r.Sub):
		t.note(Wildcard, Medium, t.probe(t.head+"-"+mark+t.rest))
	case t.joined && len(r.Operands) == 1 && slices.ContainsFunc(slices.Collect(r.Hazards()), func(h program.Hazard) bool { return h.Harm == program.RunsTask }):
		t.note(Wildcard, Medium, t.probe(t.head+"-"+mark+t.rest))
	case !t.joined && t.rest != "" && len(r.Spec.Subs) > 0 && len(t.found) > 0:
		t.note(Wildcard, Medium, t.probe(t.found[0].Witness))
	}
}

// runsFile reports whether the last word is a program, or an interpreter's script.
func (t *trial) runsFile(words []string) bool {
	if len(words) == 1 {
		return true
	}
	wider := Of(config.Build(config.Places{}, t.dir), "Bash("+strings.Join(words[:len(words)-1], " ")+" *)")
	return len(wider) > 0 && wider[0].Kind == Interpreter
}
