package verge

import (
	"context"
	"encoding/json"
	"time"

	"github.com/verge/verge/internal/authority"
)

// Grant lets an agent act for a user, for a purpose, within a scope, until a time.
// A call under it needs the policy, the grant and all its ancestors to allow it.
type Grant struct {
	Agent, User, Purpose string
	// Task, if set, is the only task that the grant serves.
	Task string
	// Scope holds rules, such as "customer" or "{rule: customer, operation: read}".
	Scope []string
	// Count and Amount, a decimal such as "250.00", limit all the calls under the
	// grant and those delegated from it. Zero and "" set no limit.
	Count   int64
	Amount  string
	Expires time.Time
}

func (g Grant) stored() authority.Grant {
	return authority.Grant{
		Agent: g.Agent, User: g.User, Purpose: g.Purpose, Task: g.Task, Scope: g.Scope, Expires: g.Expires,
		Limits: authority.Limits{Count: g.Count, Amount: authority.Amount(g.Amount)},
	}
}

// Grant issues a grant in its user's name, and returns its ID for [Identity].
// Whoever knows the ID can name the grant, so keep it from the model.
func (g *Guard) Grant(ctx context.Context, grant Grant) (id string, err error) {
	issued, err := g.gate.Grant(ctx, grant.User, grant.stored())
	return issued.ID, err
}

// Delegate issues a narrower grant below parent. All that it leaves empty but the
// agent comes from the parent.
func (g *Guard) Delegate(ctx context.Context, parent string, grant Grant) (id string, err error) {
	issued, err := g.gate.Delegate(ctx, "", parent, grant.stored())
	return issued.ID, err
}

// Revoke ends a grant and all below it, and voids their approvals. By names who does so.
func (g *Guard) Revoke(ctx context.Context, grant, by string) error {
	_, err := g.gate.Revoke(ctx, grant, by)
	return err
}

// Request is one exact call, as an approver sees it. Its text comes from an agent:
// escape it before you show it, as %q does.
type Request struct {
	Agent, User, Purpose, Task string
	Tool, Operation, Target    string
	// Arguments are validated and normalized, and are what the tool receives.
	Arguments             json.RawMessage
	Effect                Effect
	Amount, Environment   string
	Parties               []string
	Reversible, Sensitive bool
}

func requestOf(r authority.Request) Request {
	return Request{
		Agent: r.Agent, User: r.User, Purpose: r.Purpose, Task: r.Task, Tool: r.Tool, Operation: r.Operation, Target: r.Target,
		Arguments: json.RawMessage(r.Arguments), Effect: Effect(r.Effect), Amount: string(r.Amount), Environment: r.Environment,
		Parties: r.Parties, Reversible: r.Reversible, Sensitive: r.Sensitive,
	}
}

// Approval is a request that waits for people.
type Approval struct {
	ID string
	Request
	// Reason says why they are asked.
	Reason string
	// Missing says whose approval is still needed.
	Missing []Quorum
	// Evidence names the fields that each approver must fill in.
	Evidence []string
	Expires  time.Time
}

// Quorum is a number of different people among Approvers, which names people or
// groups. If it is empty, anyone counts.
type Quorum struct {
	Count     int
	Approvers []string
}

func approvalOf(a authority.Approval) Approval {
	approval := Approval{ID: a.ID, Request: requestOf(a.Request), Reason: a.Reason, Evidence: a.Evidence, Expires: a.Expires}
	for _, required := range a.Missing() {
		approval.Missing = append(approval.Missing, Quorum{required.Quorum, required.Approvers})
	}
	return approval
}

// Answer is one person's word on a request. Your code vouches for By and Groups.
type Answer struct {
	By     string
	Groups []string
	// Comment, on a rejection, reaches the agent.
	Comment  string
	Evidence map[string]string
}

func (a Answer) vote() authority.Vote {
	return authority.Vote{By: a.By, Groups: a.Groups, Comment: a.Comment, Evidence: a.Evidence}
}

// Approvals lists the requests that wait, oldest first.
func (g *Guard) Approvals(ctx context.Context) ([]Approval, error) {
	stored, err := g.gate.Approvals(ctx, false)
	var approvals []Approval
	for _, a := range stored {
		approvals = append(approvals, approvalOf(a))
	}
	return approvals, err
}

// Approve adds one person's approval. With the last that is needed, the call that
// waits goes on, or else the same call passes when it is next sent.
func (g *Guard) Approve(ctx context.Context, approval string, answer Answer) error {
	_, err := g.gate.Approve(ctx, approval, answer.vote())
	return err
}

// Reject refuses a request.
func (g *Guard) Reject(ctx context.Context, approval string, answer Answer) error {
	_, err := g.gate.Reject(ctx, approval, answer.vote())
	return err
}

// Dispatch is an attempt to run a tool.
type Dispatch struct {
	ID string
	Request
	// Call and IdempotencyKey are those of the handler's [Run].
	Call, IdempotencyKey string
	Started              time.Time
	// Detail says why the outcome is not known.
	Detail string
}

// Unsettled lists the dispatches whose outcome is unknown, oldest first. Each
// refuses identical calls, and keeps what it took from budgets.
func (g *Guard) Unsettled(ctx context.Context) ([]Dispatch, error) {
	stored, err := g.gate.Dispatches(ctx, authority.Filter{State: authority.Unknown})
	var dispatches []Dispatch
	for _, d := range stored {
		dispatches = append(dispatches, Dispatch{d.ID, requestOf(d.Request), d.Record, d.Key, d.Started, d.Detail})
	}
	return dispatches, err
}

// Finding is what someone found out about a dispatch.
type Finding struct {
	By, Detail string
	Happened   bool
	// Result, if it happened, is what a repeat with its idempotency key returns.
	Result json.RawMessage
}

// Reconcile settles an unknown outcome. If the call did not happen, its budget is
// given back.
func (g *Guard) Reconcile(ctx context.Context, dispatch string, found Finding) error {
	outcome := authority.Outcome{State: authority.Failed, By: found.By, Detail: found.Detail}
	if found.Happened {
		outcome.State, outcome.Receipt = authority.Succeeded, found.Result
	}
	_, err := g.gate.Reconcile(ctx, dispatch, outcome)
	return err
}
