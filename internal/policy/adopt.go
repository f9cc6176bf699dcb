package policy

import (
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
)

// A built-in description has these two operations, whatever the tool, so that one
// rule can speak of all of a server's reads.
const (
	builtInRead  = "read"
	builtInWrite = "write"
)

// Adopt gives a call to a tool that policy does not describe what the built-in
// description of a server says of it. From then on rules, conditions, scopes and
// approvals see it as they see any described call.
func (j *Judge) Adopt(server string, effect action.Verb, target string) error {
	op := config.Operation{Name: builtInWrite, Effect: effect, Reversible: effect == action.Read}
	if effect == action.Read {
		op.Name = builtInRead
	}
	d := &description{Tool: &config.Tool{Name: server, Operations: []config.Operation{op}}, builtIn: true}
	d.digest = sync.OnceValue(func() string { return digest(d.String()) })
	j.invocation = j.invoke(d)
	j.invocation.Target, j.invocation.env.Target = target, target
	return j.invocation.err
}

// knows reports whether the description can tell if a call is the named operation.
func (d *description) knows(operation string) bool {
	return d != nil && (!d.builtIn || operation == builtInRead || operation == builtInWrite)
}

// beyondTheTool reports whether an effect is outside what its tool ordinarily does,
// as a write is for a read-only query, and the rule does not say that it means it.
func beyondTheTool(e *action.Effect, r *rule) bool {
	return e.Origin == action.Injected && e.Operation != "" && (r == nil || r.operation() == "")
}
