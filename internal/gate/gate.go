// Package gate is the one path of a call: understand it, decide, check its
// authority, record, dispatch, and record the outcome. Every door goes through it,
// and holds no rule logic of its own.
//
// [Gate.Check] only answers. [Gate.Authorize] is for a hook, whose client runs the
// call and reports to [Options.Report]. [Gate.Dispatch] is for a door that runs
// the call itself. Whatever goes wrong on the way becomes a reason to stop it.
package gate

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tool"
	"github.com/verge/verge/internal/tree"
)

// Gate decides on the calls of one project. Dispatched calls meet the policy as
// it is now, and all others as it stood when the gate was opened; see
// [Gate.Current]. It is safe for concurrent use.
type Gate struct {
	*shared
	set    *config.Set
	policy *policy.Policy
	// If watched is set, the policy holds for as long as the files are as seen.
	seen    []sighting
	watched bool
	// sources are the paths of those files and of the vouchers, and checked the last
	// epoch in which the files were so.
	sources []string
	checked atomic.Uint64
	// shortener writes paths from the project or the home folder.
	shortener func() *strings.Replacer
	// winding is set once the way to the project has been seen to be more than plain folders.
	winding atomic.Bool
}

// Config returns the configuration that the gate was opened with.
func (g *Gate) Config() *config.Set { return g.set }

// Rules returns every rule, built-in ones too.
func (g *Gate) Rules() []config.Rule { return g.policy.Rules() }

// Problems returns the faults that stop every call until they are mended.
func (g *Gate) Problems() []config.Problem { return g.policy.Problems() }

// Notes returns the faults that change no verdict, or only those of the calls that meet them.
func (g *Gate) Notes() []config.Problem { return slices.Concat(g.policy.Notes(), g.policy.Lint()) }

// KnowsAgent reports whether a definition or a rule speaks of the subagent.
func (g *Gate) KnowsAgent(name string) bool {
	_, defined := g.set.LoadAgent(name)
	return defined || slices.ContainsFunc(g.set.Rules, func(r config.Rule) bool { return r.Agent == name })
}

// Check decides on a call by policy, grant and risk. It executes, records and
// spends nothing, and consults no budget or approval.
func (g *Gate) Check(call action.Call) action.Decision { return g.check(&Ticket{Call: call}) }

// Suppose is [Gate.Check] in a project that also holds the given files, as a
// developer's checkout holds the .env that a fresh clone lacks. Nothing is created.
func (g *Gate) Suppose(call action.Call, files *tree.Supposed) action.Decision {
	d := g.Check(call)
	if files != nil && d.Verdict != action.Deny {
		// More files can only give a call more to reach, so only a stricter verdict is news.
		if supposed := g.check(&Ticket{Call: call, supposed: files}); supposed.Verdict.Stricter(d.Verdict) {
			return supposed
		}
	}
	return d
}

func (g *Gate) check(t *Ticket) action.Decision {
	g.weighBehind(context.Background(), t, nil)
	if t.Decision.Verdict != action.Deny && len(t.chain) > 0 {
		if err := t.chain.Admit(authority.Amount(t.Decision.Action.Amount)); err != nil {
			t.refuse(err, remedyFor(err))
		}
	}
	return t.forClient()
}

// decide gives the ticket the policy's decision on a call.
func (g *Gate) decide(t *Ticket, call action.Call) {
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
	recorder := &reach.Recorder{View: g.view(t), Project: g.set.Project, Guard: judge}
	judge.Tracked = func(name string) bool {
		repo := recorder.View.Repository(path.Dir(name))
		return repo != nil && repo.Tracks(name)
	}
	request, err := tool.Understand(tool.Context{Recorder: recorder, Catalog: g.policy.Catalog(), Config: g.set}, call)
	if err != nil {
		t.Decision, t.cause = refusal(err.Error(), "Send the call again with valid input."), &fault{ErrInput, err}
		return
	}
	if call.Confined {
		// Judged without its masks, a search is told what to leave out to keep an exposure.
		if lost := g.forfeit(judge, request, recorder.View); lost != "" || request.MayUnmask() {
			call.Confined = false
			if g.decide(t, call); lost != "" {
				t.add(action.Deny, lost, "Run that command in a call of its own, and sandbox.expose applies.")
			}
			return
		}
	}
	t.judge, t.request, t.Decision = judge, request, judge.Decide(request)
	if call.Dispatched && t.Decision.Action == nil {
		if _, err := judge.Action(); err != nil {
			t.cause = &fault{ErrInput, err} // the policy has refused it already
		}
	}
	g.weighUnseen(t, call, recorder.View)
}

// view returns the files as the ticket's call is taken to find them.
func (g *Gate) view(t *Ticket) *tree.View {
	if g.set.Remote {
		return tree.Blind(g.set.Places.Home, t.Call.Dir, t.folders)
	}
	view := tree.New(g.set.Places.Home)
	if view.Plain, view.Still = t.plain, g.options.Still; g.set.Hindsight {
		view.Near = view.Real(g.set.Checkout)
	}
	view.Supposed = t.supposed
	return view
}

func refusal(message, remedy string) action.Decision {
	return action.Decision{Verdict: action.Deny, Effects: []action.Effect{}, Reasons: []action.Reason{{Verdict: action.Deny, Message: message, Remedy: remedy}}}
}

// Note records something other than a call, such as a change of configuration.
func Note(places config.Places, project string, call action.Call, what string, d action.Decision) error {
	return ledger.Append(places.State, ledger.Event(call, project, what, d))
}
