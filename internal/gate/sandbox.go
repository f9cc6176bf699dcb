package gate

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tool"
	"github.com/verge/verge/internal/tree"
)

// Fences returns the rules on paths that a sandbox enforces for an agent, with
// the baseline's home credentials if asked.
func (g *Gate) Fences(agent string, credentials bool) *policy.Fences {
	return g.policy.Fences(agent, credentials)
}

// ShellCall returns the call that runs a command line in a sandbox.
func ShellCall(line, dir string) action.Call {
	return action.Call{Client: "sandbox", Mode: action.ModeDefault, Tool: "Bash", Input: oneField("command", line), Dir: dir}
}

func oneField(name, value string) []byte {
	input, _ := jsontext.AppendQuote([]byte(`{"`+name+`":`), value) // bad UTF-8 is replaced
	return append(input, '}')
}

// Exposure returns the entry of sandbox.expose that applies to a shell call. With
// false the entry, if any, is one that the line forfeits, and must not be applied.
func (g *Gate) Exposure(call action.Call) (config.Exposure, bool) {
	if len(g.set.Sandbox.Expose) == 0 {
		return config.Exposure{}, false
	}
	judge, request := g.understand(call, tree.New(g.set.Places.Home))
	return judge.Exposure(request)
}

// Effects returns all that a shell call does, as far as the tree shows it.
func (g *Gate) Effects(call action.Call) []action.Effect {
	_, request := g.understand(call, tree.New(g.set.Places.Home))
	return request.Effects
}

// understand reads a call for the sandbox. One that cannot be read has no effects.
func (g *Gate) understand(call action.Call, view *tree.View) (*policy.Judge, *policy.Request) {
	judge := g.policy.For(call, nil)
	recorder := &reach.Recorder{View: view, Project: g.set.Project, Guard: judge}
	request, err := tool.Understand(tool.Context{Recorder: recorder, Catalog: g.policy.Catalog(), Config: g.set}, call)
	if err != nil {
		return judge, &policy.Request{Call: call}
	}
	return judge, request
}

// forfeit says which command of a confined call would run without a hidden file that
// sandbox.expose gives it, or returns "".
func (g *Gate) forfeit(judge *policy.Judge, request *policy.Request, view *tree.View) string {
	exposed := judge.Exposed(request)
	if len(exposed) == 0 {
		return ""
	}
	// The request lacks the reads that masks make harmless, which the sandbox counts.
	call := request.Call
	call.Confined, call.Agent = false, ""
	if _, applies := g.Exposure(call); applies {
		return ""
	}
	fences := g.Fences("", false)
	for _, x := range exposed {
		for _, name := range x.Paths {
			if view.Kind(name.Text) != tree.Missing && slices.ContainsFunc(fences.At(name.Text), func(f policy.Fence) bool { return f.Hides && f.Lifts(x) }) {
				return fmt.Sprintf("%q would run without %s, because another command on this line could read that too", x.Command.Text, g.shorten(name.Text))
			}
		}
	}
	return ""
}

// Reach decides on a connection that a confined command asks for. Named is set
// when the host is allowed without a wildcard.
func (g *Gate) Reach(call action.Call, host string, port int) (reason action.Reason, named bool) {
	return g.policy.For(call, nil).Reach(host, port)
}

// RecordConnection records what became of a confined command's connection.
func (g *Gate) RecordConnection(call action.Call, host string, port int, allowed bool, why string) error {
	call.Tool, call.Input = "Connect", oneField("url", host+":"+strconv.Itoa(port))
	d := action.Decision{Verdict: action.Deny, Effects: []action.Effect{{Verb: action.Connect, Target: host, Certainty: action.Certain}}}
	if allowed {
		d.Verdict = action.Allow
	}
	d.Reasons = []action.Reason{{Verdict: d.Verdict, Effect: &d.Effects[0], Message: why}}
	return ledger.Append(g.set.Places.State, ledger.Decided(call, g.set.Project, d))
}

// EditRoots returns the paths to which a grant's scope confines changes, or nil
// if it does not.
func (g *Gate) EditRoots(grant authority.Grant) ([]string, error) {
	scope, err := g.policy.Scope(grant.Scope, grant.Dir)
	if err != nil {
		return nil, err
	}
	return scope.EditRoots(tree.New(g.set.Places.Home).Real), nil
}
