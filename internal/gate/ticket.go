package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/tree"
)

// Ticket is where one call stands.
type Ticket struct {
	// ID is the action's id, which all its ledger records carry.
	ID string
	// Call is the call, with the agent, user and task that its grant gives it.
	Call     action.Call
	Decision action.Decision
	// Status is empty for a call that was refused.
	Status authority.Status
	// Approval is the one that waits, was used or was rejected, if any.
	Approval *authority.Approval
	// Dispatch is the call's intent in the store, or the earlier one that it joined,
	// repeats or is refused for. A read that needs no authority has none.
	Dispatch *authority.Dispatch
	// Receipt is what the tool returned, even beside an error.
	Receipt []byte
	// Observed is what the tool's observer found, if it was asked.
	Observed *authority.Outcome

	chain authority.Chain
	// request is the call as understood, and judge what decided it. Both are nil
	// if the input was refused.
	request *policy.Request
	judge   *policy.Judge
	// cause is the error behind a refusal that no rule made.
	cause error
	// account is who the call acts for, if it names no user.
	account string
	// enrolledFor is whom a team server takes the machine for.
	enrolledFor string
	// asked is set when this ticket opened its approval.
	asked bool
	// echo is set when another hook has claimed for the same call.
	echo bool
	// final is set when an ask will be put to nobody, so that it needs no further reasons.
	final bool
	// recorded is the record of the decision.
	recorded *ledger.Record
	// plain is the project, if it is known to be reached without a link.
	plain string
	// folders is set when a remote caller's paths are taken for folders.
	folders bool
	// supposed are files that are taken to exist.
	supposed *tree.Supposed
}

// Degraded reports whether the call must run without its write credential.
func (t *Ticket) Degraded() bool { return t.Decision.Verdict == action.Degrade }

// add puts one more reason into the decision, which can only get stricter.
func (t *Ticket) add(verdict action.Verdict, message, remedy string) {
	t.conclude(append([]action.Reason{{Verdict: verdict, Message: message, Remedy: remedy}}, t.Decision.Reasons...))
}

func (t *Ticket) conclude(reasons []action.Reason) {
	call := t.Call
	if len(t.Decision.Needs.Approvals) > 0 {
		call = attended(call)
	}
	d := policy.Conclude(call, t.Decision.Effects, reasons)
	t.Decision.Verdict, t.Decision.Reasons = d.Verdict, d.Reasons
}

// attended returns the call as if a person could be asked. Named approvers can be,
// whether or not anyone sits at the client.
func attended(call action.Call) action.Call {
	if call.Unattended = false; call.Mode == action.ModeDontAsk {
		call.Mode = action.ModeDefault
	}
	return call
}

// forClient returns the decision, in which an ask that nobody can answer denies.
func (t *Ticket) forClient() action.Decision {
	d := t.Decision
	if d.Verdict == action.Ask && len(d.Needs.Approvals) > 0 {
		final := policy.Conclude(t.Call, d.Effects, slices.Clone(d.Reasons))
		d.Verdict, d.Reasons = final.Verdict, final.Reasons
	}
	return d
}

// recast gives the reasons with one verdict another, and says why unless that is empty.
func (t *Ticket) recast(from, to action.Verdict, why string) {
	reasons := slices.Clone(t.Decision.Reasons)
	for i := range reasons {
		if r := &reasons[i]; r.Verdict == from {
			if r.Verdict = to; why != "" {
				r.Message = strings.TrimPrefix(strings.TrimSuffix(r.Message, ".")+"; "+why, "; ")
			}
		}
	}
	t.conclude(reasons)
}

func (t *Ticket) refuse(cause error, remedy string) {
	t.cause, t.Status = cause, ""
	t.add(action.Deny, cause.Error(), remedy)
}

// asks reports whether the call needs an approval from the store, and not the
// client's prompt.
func (t *Ticket) asks() bool {
	return t.Decision.Verdict == action.Ask && (t.Call.Dispatched || t.Call.Promptless || len(t.Decision.Needs.Approvals) > 0)
}

// spends reports whether the call has anything to claim.
func (t *Ticket) spends() bool {
	needs := t.Decision.Needs
	counted := slices.ContainsFunc(t.chain, func(g authority.Grant) bool { return g.Limits != authority.Limits{} })
	return t.asks() || len(needs.Budgets) > 0 || counted || needs.Consequential && (t.Call.Dispatched || len(t.chain) > 0)
}

// claim says to the store what the decision needs.
func (t *Ticket) claim() authority.Claim {
	call, needs, a := t.Call, t.Decision.Needs, t.Decision.Action
	claim := authority.Claim{
		Request: authority.Request{
			Agent: call.Agent, User: cmp.Or(call.User, t.account), Task: call.Task, Grant: call.Grant,
			Tool: a.Tool, Operation: a.Operation, Target: a.Target, Arguments: a.Arguments,
			Definition: a.Definition, Policy: a.Policy,
			Effect: string(a.Effect), Amount: authority.Amount(a.Amount), Environment: a.Environment,
			Reversible: a.Reversible, Sensitive: a.Sensitive, Parties: a.Parties,
		},
		Key: call.IdempotencyKey, Unobserved: !call.Dispatched || !needs.Consequential,
		Session: call.Session, Call: call.ID, Record: t.ID,
	}
	if len(t.chain) > 0 {
		claim.Agent = t.chain[0].Agent
	} else if !call.Dispatched {
		claim.Agent = cmp.Or(call.Agent, call.Client)
	}
	if t.request.Line != "" || slices.ContainsFunc(t.Decision.Effects, func(e action.Effect) bool { return e.Verb.OnPath() && a.Definition == "" }) {
		claim.Dir = call.Dir
	}
	if t.request.Line != "" && !call.Dispatched {
		claim.Arguments = withoutDescription(claim.Arguments)
	}
	// The server will do the same, and a retry must know its first try by what that holds.
	if t.enrolledFor != "" {
		claim.Request = actingAs(t.enrolledFor, claim.Request)
	}
	for _, b := range needs.Budgets {
		claim.Budgets = append(claim.Budgets, storeBudget(b))
	}
	return claim
}

// withoutDescription drops the caption of a shell command. It changes nothing that
// runs, a model words it anew on each try, and an approver must not go by it.
func withoutDescription(arguments jsontext.Value) jsontext.Value {
	var members map[string]jsontext.Value
	if json.Unmarshal(arguments, &members) != nil {
		return arguments
	}
	delete(members, "description")
	if shorter, err := json.Marshal(members, json.Deterministic(true)); err == nil {
		return shorter
	}
	return arguments
}

// trail returns the ticket's place in the life cycle, for the ledger.
func (t *Ticket) trail() ledger.Trail {
	trail := ledger.Trail{Action: t.ID, User: t.account, Chain: authority.ShortIDs(t.chain.IDs())}
	if len(t.chain) > 0 {
		trail.Purpose = t.chain[0].Purpose
	} else if t.Call.Grant != "" {
		trail.Chain = []string{quotable(authority.Short(t.Call.Grant))}
	}
	if a := t.Decision.Action; a != nil {
		trail.Operation, trail.Amount, trail.Policy = a.Operation, a.Amount, a.Policy
	}
	if t.Approval != nil {
		trail.Approval, trail.By = t.Approval.ID, voters(t.Approval)
	}
	if t.Dispatch != nil {
		trail.Dispatch = t.Dispatch.ID
	}
	return trail
}

// on puts a record on the ticket's trail.
func (t *Ticket) on(r *ledger.Record) *ledger.Record {
	target := ""
	if a := t.Decision.Action; a != nil && a.Definition != "" {
		target = a.Target
	}
	return r.On(t.trail(), target)
}

func voters(a *authority.Approval) []string {
	var names []string
	for _, vote := range a.Votes {
		names = append(names, vote.By)
	}
	return names
}
