package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/config"
)

// TeamStore is the store of an enrolled machine, which the team server keeps.
//
// Both methods fail with [authority.ErrUnavailable] unless the server answers,
// knows the machine, and has the policy that the call was decided under. If the
// machine has fetched that policy anew, the error is also [ErrOutdated].
type TeamStore interface {
	authority.Store
	// Confirm is for a consequential call that has nothing to claim. The server
	// learns nothing of the call.
	Confirm(ctx context.Context, under *config.Team) error
	// Submit stands in for Prepare and Claim.
	Submit(ctx context.Context, under *config.Team, p Petition) (authority.Result, error)
	// History stands in for a list of all approvals. The cap is on the whole team's, so
	// the length of one user's part does not show it.
	History(ctx context.Context) (History, error)
}

// ErrOutdated means that a call must be decided again, under the policy just fetched.
const ErrOutdated Failure = "the organisation's policy has changed"

// matches keeps a program that has outlived an enrolment, or is older than one,
// from answering for authority with the wrong store.
func (g *Gate) matches(store authority.Store) error {
	if _, remote := store.(TeamStore); remote != (g.set.Team != nil) {
		return fmt.Errorf("%w: the machine's enrolment has changed since this program started; restart it", authority.ErrUnavailable)
	}
	return nil
}

// confirm has the team server, if there is one, stand behind a consequential call
// that claims nothing.
func (g *Gate) confirm(ctx context.Context, t *Ticket) {
	if g.set.Team == nil || t.cause != nil || !t.Decision.Needs.Consequential {
		return
	}
	store, err := g.store(ctx)
	if err == nil {
		err = g.matches(store)
	}
	if err == nil {
		err = store.(TeamStore).Confirm(ctx, g.set.Team)
	}
	if err != nil {
		g.withoutAuthority(t, err)
	}
}

// submit puts a claim to the store, or without spend asks whether it would succeed.
func (g *Gate) submit(ctx context.Context, store authority.Store, t *Ticket, claim authority.Claim, how attempt, spend bool) (authority.Result, error) {
	if err := g.matches(store); err != nil {
		return authority.Result{}, err
	}
	team, remote := store.(TeamStore)
	if !remote {
		return claimOrPrepare(ctx, store, g.options.Now(), claim, spend)
	}
	p := Petition{
		Claim: claim, Sole: how.id == "" && claim.Ask == nil, Spend: spend, Client: t.Call.Client, Dispatched: t.Call.Dispatched,
		Home: g.set.Places.Home, Project: g.set.Project, Dir: t.Call.Dir,
	}
	if how.hook != nil {
		p.Prompted, p.Behind = how.hook.Asked, how.hook.Approval
	}
	return team.Submit(ctx, g.set.Team, p)
}

// outdated reports whether the ticket was decided under a policy that has been
// replaced since. The next look at the policy then finds the new one.
func (g *Gate) outdated(t *Ticket) bool {
	if !errors.Is(t.cause, ErrOutdated) {
		return false
	}
	g.Expire()
	return true
}

// Sync lets the door's [Options.Sync] catch up with the team server, if there is one.
func (g *Gate) Sync() {
	if g.set.Team != nil && g.options.Sync != nil {
		g.options.Sync(g.places.State)
	}
}

// WhereToApprove says how a person answers a request: a command, or on an enrolled
// machine the address of the server's page.
func (g *Gate) WhereToApprove(id string) string {
	if team := g.set.Team; team != nil {
		return team.ApprovalPage(id)
	}
	if g.options.ApprovalPage != nil {
		return g.options.ApprovalPage(id)
	}
	return "verge approve " + id
}

// waits adds to the ticket that it waits for its approval.
func (g *Gate) waits(t *Ticket) {
	ask := "Ask for a person to run: "
	if g.set.Team != nil || g.options.ApprovalPage != nil {
		ask = "Ask for an approver to open: "
	}
	t.add(action.Ask, "it waits for approval "+t.Approval.ID+missing(t.Approval),
		ask+g.WhereToApprove(t.Approval.ID)+". Then send exactly the same call again.")
}
