package gate

import (
	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/policy"
)

// These serve a door that stands in front of a server.

// AlwaysDenies reports whether a rule denies the call's tool, whatever its input.
func (g *Gate) AlwaysDenies(call action.Call) bool {
	fields := policy.Fields{{Name: "server", Text: call.Server, Kind: '"'}}
	return g.policy.For(call, nil).DeniesTool(fields)
}

// Offers reports whether a server may be told to work in the folder at a file URL:
// if no rule stops the offer, and either a rule allows it or the agent may read there.
func (g *Gate) Offers(offer action.Call, address string) bool {
	verdict := g.Check(offer).Verdict
	folder, isFile := action.FilePath(address)
	if verdict != action.Pass || !isFile {
		return verdict == action.Allow
	}
	input, err := json.Marshal(map[string]string{"file_path": folder})
	read := action.Call{Client: offer.Client, Tool: "Read", Input: input, Dir: offer.Dir, Mode: offer.Mode}
	return err == nil && g.Check(read).Verdict == action.Allow
}

// Refuse records that the door itself refuses a call, and returns the [*Error].
func (g *Gate) Refuse(call action.Call, cause error) error {
	t := &Ticket{ID: ledger.NewID(), Call: call, Decision: refusal(cause.Error(), "Go on without this tool, or tell the user.")}
	if err := g.recordDecision(t); err != nil {
		t.add(action.Deny, err.Error(), "Run verge doctor.")
	}
	return &Error{ErrDenied, t, cause, g.Explain(call, t.Decision)}
}

// Unreadable records that input was refused before it became a call.
func (g *Gate) Unreadable(call action.Call, what string, cause error) error {
	return g.record(ledger.Event(call, g.set.Project, what, refusal(cause.Error(), "")))
}
