// Package gate is the one path of a call: understand it, decide, and record the
// decision. Every door goes through it, and holds no rule logic of its own.
//
// Nothing here returns an error in place of a verdict. Whatever goes wrong
// becomes a reason to stop the call.
package gate

import (
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tool"
	"github.com/verge/verge/internal/tree"
)

// Gate decides on the calls of one project, under the policy as it stood when
// the gate was opened. It is safe for concurrent use.
type Gate struct {
	set    *config.Set
	policy *policy.Policy
}

// Open reads the policy for the folder that the agent was started in.
func Open(places config.Places, project string) *Gate {
	set := config.Load(places, project)
	binary, _ := os.Executable() // without it, the installed copy is still protected
	return &Gate{set, policy.Compile(set, binary, tree.New(places.Home).Real)}
}

// Config returns the configuration that the gate was opened with.
func (g *Gate) Config() *config.Set { return g.set }

// Rules returns every rule, built-in ones too.
func (g *Gate) Rules() []config.Rule { return g.policy.Rules() }

// Problems returns the faults that stop every call until they are mended.
func (g *Gate) Problems() []config.Problem { return g.policy.Problems() }

// Notes returns the faults that change no verdict.
func (g *Gate) Notes() []config.Problem { return g.policy.Notes() }

// KnowsAgent reports whether a definition or a rule speaks of the subagent.
func (g *Gate) KnowsAgent(name string) bool {
	_, defined := g.set.LoadAgent(name)
	return defined || slices.ContainsFunc(g.set.Rules, func(r config.Rule) bool { return r.Agent == name })
}

// Check decides on a call. It executes and records nothing.
func (g *Gate) Check(call action.Call) (d action.Decision) {
	defer func() {
		if cause := recover(); cause != nil {
			d = refusal(fmt.Sprint("Verge failed while judging this call: ", cause), "Try a simpler spelling, and report this as a bug.")
		}
	}()
	if call.Mode == action.ModeBypass && g.set.BypassDisabled != nil && call.Session == "" {
		call.Mode = action.ModeDefault // as the client would, had this been a session
	}
	var agent *config.Agent
	if call.Agent != "" {
		if found, ok := g.set.LoadAgent(call.Agent); ok {
			agent = &found
		}
	}
	judge := g.policy.For(call, agent)
	recorder := &reach.Recorder{View: tree.New(g.set.Places.Home), Project: g.set.Project, Guard: judge}
	judge.Tracked = func(name string) bool {
		repo := recorder.View.Repository(path.Dir(name))
		return repo != nil && repo.Tracks(name)
	}
	request, err := tool.Understand(tool.Context{Recorder: recorder, Catalog: g.policy.Catalog(), Config: g.set}, call)
	if err != nil {
		return refusal(err.Error(), "Send the call again with valid input.")
	}
	if call.Confined && request.MayUnmask() {
		call.Confined = false
		return g.Check(call)
	}
	return judge.Decide(request)
}

func refusal(message, remedy string) action.Decision {
	return action.Decision{Verdict: action.Deny, Effects: []action.Effect{}, Reasons: []action.Reason{{Verdict: action.Deny, Message: message, Remedy: remedy}}}
}

// Authorize decides on a call and records the decision. A call that cannot be
// recorded does not run unseen.
func (g *Gate) Authorize(call action.Call) action.Decision {
	d := g.Check(call)
	if err := ledger.Append(g.set.Places.State, ledger.Decided(call, g.set.Project, d)); err != nil {
		unrecorded := action.Reason{Verdict: action.Ask, Message: "the decision cannot be recorded: " + err.Error(), Remedy: "Run verge doctor."}
		return policy.Conclude(call, d.Effects, append([]action.Reason{unrecorded}, d.Reasons...))
	}
	return d
}

// Report records how a call ended. It needs no policy.
func Report(places config.Places, project string, call action.Call, result ledger.Result) error {
	return ledger.Append(places.State, ledger.Outcome(call, project, result))
}

// Note records something other than a call, such as a change of configuration.
func Note(places config.Places, project string, call action.Call, what string, d action.Decision) error {
	return ledger.Append(places.State, ledger.Event(call, project, what, d))
}
