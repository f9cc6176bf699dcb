// Package breadth says how much a Bash allow rule lets through, and proves each
// claim with a command.
//
// It holds no list of programs. It fills the rule's wildcard with what the program
// tables suggest, and has the engine work out what each such command would do. A
// command becomes a witness only if it does the harm and would run without a
// prompt. Nothing is executed.
package breadth

import (
	"strings"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/review/client"
	"github.com/verge/verge/internal/tree"
)

// Kind is a way in which a rule is wide. Its value is the id of the audit's check.
type Kind string

// The kinds.
const (
	Shell       Kind = "allow-shell"
	Interpreter Kind = "allow-interpreter"
	External    Kind = "allow-external-effect"
	Escape      Kind = "allow-escape"
	AnyScript   Kind = "allow-any-script"
	Push        Kind = "allow-push"
	Install     Kind = "allow-install"
	Network     Kind = "allow-network"
	Destructive Kind = "allow-destructive"
	Wildcard    Kind = "allow-wildcard-position"
	Reveal      Kind = "allow-reveal"
	System      Kind = "allow-system"
	Unknown     Kind = "allow-unknown-program"
)

// Why says what a rule of this kind lets happen, as a clause that follows "it".
func (k Kind) Why() string {
	switch k {
	case Shell:
		return "lets any program run"
	case Interpreter:
		return "is equal to the whole shell"
	case External:
		return "changes things outside the workspace"
	case Escape:
		return "can start other programs"
	case AnyScript:
		return "covers any script, also those added later"
	case Push:
		return "pushes commits"
	case Install:
		return "adds packages, whose code then runs"
	case Network:
		return "reaches any host"
	case Destructive:
		return "can destroy work or data"
	case Wildcard:
		return "matches more than it seems to"
	case Reveal:
		return "can print credentials"
	case System:
		return "changes the machine, or how later commands behave"
	case Unknown:
		return "runs a program that Verge does not know, with any arguments"
	}
	return string(k)
}

// Level says how much a finding matters.
type Level uint8

// The levels. Low is for what is left when a rule is about as narrow as the grammar
// allows, such as the -exec option under "go test *".
const (
	Low Level = iota + 1
	Medium
	High
)

func (l Level) String() string { return [...]string{"", "low", "medium", "high"}[l] }

// Finding is one way in which a rule is wide.
type Finding struct {
	Kind  Kind
	Level Level
	// Witness is a command that the rule matches. Where it starts another program,
	// that is printenv HOME, and its hosts and operands are made up. It may still do
	// harm, as git reset --hard does: show it, and never run it.
	Witness string
	// Client and Verge say whether the witness runs without a prompt under Claude
	// Code alone, and with Verge's hook. At least one is set.
	Client, Verge bool
}

// Of returns the findings on a rule such as "Bash(git *)", gravest first, and at
// most one of a kind. A rule for another tool has none.
//
// The rule is judged as an addition to set, whose deny and ask rules can stop a
// witness, and whose project's scripts are read. For a rule by itself, pass
// [config.Build] without parts.
func Of(set *config.Set, rule string) []Finding {
	if !strings.HasPrefix(strings.TrimSpace(rule), "Bash") {
		return nil
	}
	return NewJudges(set.Allowing(rule), new(tree.Still)).Of(rule)
}

// Judges are Verge and Claude Code alone under one policy, and the disk as they see it.
type Judges struct {
	Gate   *gate.Gate
	Client *client.Model
	disk   *tree.Still
}

// NewJudges returns the judges of a trusted project, whose files are taken not to change.
func NewJudges(set *config.Set, disk *tree.Still) Judges {
	open := gate.Options{Still: disk, Load: func(config.Places, string) *config.Set { return set }}
	return Judges{open.Open(set.Places, set.Project), client.NewTrusted(set), disk}
}

// Of is [Of] for a rule that the judges already have, which spares compiling the
// policy again for each of its rules.
func (j Judges) Of(rule string) []Finding {
	text, scoped := strings.CutPrefix(strings.TrimSpace(rule), "Bash(")
	text, closed := strings.CutSuffix(text, ")")
	if rule == "Bash" {
		text = "*"
	} else if !scoped || !closed || strings.TrimSpace(text) == "" {
		return nil
	}
	return j.newTrial(text).findings()
}
