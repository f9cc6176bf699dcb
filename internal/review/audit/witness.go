package audit

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/tree"
)

// Witness is a call that shows a finding to be true. It is worked out, never made,
// and may be harmful to make.
type Witness struct {
	Tool  string         `json:"tool"`
	Input jsontext.Value `json:"input"`
	// Agent is the subagent that makes the call, if one does.
	Agent string      `json:"agent,omitempty"`
	Mode  action.Mode `json:"mode"`
	// Given names what the call presumes, such as "the skill deploy is active".
	Given string `json:"given,omitempty"`
	// Client is what Claude Code alone does: allow, ask or deny. ClientReason is the
	// rule responsible, or else the reason in words.
	Client       action.Verdict `json:"client"`
	ClientReason string         `json:"clientReason,omitempty"`
	// Verge is Verge's verdict, and Stopped is set when that is ask or deny.
	Verge       action.Verdict `json:"verge"`
	VergeReason string         `json:"vergeReason,omitempty"`
	Stopped     bool           `json:"stopped"`
}

// Runs reports whether Claude Code alone makes the call without a prompt.
func (w *Witness) Runs() bool { return w.Client == action.Allow }

// Witness judges a call of the main agent, in the mode that the settings start in.
// Verge judges it as if the files at the absolute paths in supposed existed.
func (s *Subject) Witness(call example.Call, supposed ...string) *Witness {
	return s.WitnessAs("", "", call, supposed...)
}

// WitnessAs is [Subject.Witness] for a subagent, or in a mode. Either may be empty.
func (s *Subject) WitnessAs(agent string, mode action.Mode, call example.Call, supposed ...string) *Witness {
	made := call.Action(s.Set.Places, s.Set.Project)
	made.Agent, made.Mode = agent, mode
	alone := s.Client.Decide(made)
	made.Mode = alone.Mode
	d := s.Gate.Suppose(made, tree.Suppose(supposed...))
	w := &Witness{
		Tool: call.Tool, Input: call.Input, Agent: agent, Mode: alone.Mode,
		Client: alone.Verdict, ClientReason: cmp.Or(alone.Rule, alone.Message),
		Verge: d.Verdict, Stopped: d.Verdict.Stops(),
	}
	if len(d.Reasons) > 0 {
		w.VergeReason = cmp.Or(d.Reasons[0].Rule, d.Reasons[0].Message)
	}
	return w
}
