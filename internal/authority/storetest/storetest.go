// Package storetest is the suite that every [authority.Store] must pass. It sets
// the clock, so nothing in it waits for an expiry.
package storetest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/verge/verge/internal/authority"
)

// Opener opens one more handle on one database, as another process would. The
// suite closes it.
type Opener func() (authority.Store, error)

// Run runs the suite. It calls create once for each test, for an empty database.
func Run(t *testing.T, create func(*testing.T) Opener) {
	for _, tests := range []map[string]func(*world){grantTests(), budgetTests(), approvalTests(), dispatchTests(), upkeepTests()} {
		for _, name := range slices.Sorted(maps.Keys(tests)) {
			t.Run(name, func(t *testing.T) {
				w := &world{T: t, opener: create(t), now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)}
				w.store = w.open()
				tests[name](w)
			})
		}
	}
}

// world is one test's store and clock.
type world struct {
	*testing.T
	opener Opener
	store  authority.Store
	now    time.Time
}

func (w *world) open() authority.Store {
	w.Helper()
	store, err := w.opener()
	w.is(err, nil)
	w.Cleanup(func() { store.Close() })
	return store
}

func (w *world) pass(d time.Duration) { w.now = w.now.Add(d) }

func (w *world) is(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got the error %v, want %v", err, want)
	}
}

func equal[T comparable](w *world, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("got %v, want %v", got, want)
	}
}

// Payment returns a claim to pay an amount to an account.
func Payment(account string, amount authority.Amount) authority.Claim {
	return authority.Claim{Request: authority.Request{
		Agent: "billing", User: "requester", Tool: "bank", Operation: "pay", Target: "account/" + account, Amount: amount,
		Arguments:  fmt.Appendf(nil, `{"account":%s,"amount":%q}`, account, amount),
		Definition: "definition-1", Policy: "policy-1",
	}}
}

func under(grant authority.Grant, claim authority.Claim) authority.Claim {
	claim.Grant, claim.Agent = grant.ID, grant.Agent
	return claim
}

func asking(claim authority.Claim, requirements ...authority.Requirement) authority.Claim {
	claim.Ask = &authority.Ask{Requirements: requirements}
	return claim
}

func daily(limits authority.Limits, claim authority.Claim) authority.Claim {
	claim.Budgets = append(claim.Budgets, authority.Budget{Key: "daily", Limits: limits, Per: 24 * time.Hour})
	return claim
}

func (w *world) claim(claim authority.Claim, want authority.Status) authority.Result {
	w.Helper()
	result, err := w.store.Claim(w.Context(), w.now, claim)
	w.is(err, nil)
	equal(w, result.Status, want)
	return result
}

// send claims a call and returns its dispatch's id.
func (w *world) send(claim authority.Claim) string {
	w.Helper()
	return w.claim(claim, authority.Claimed).Dispatch.ID
}

// ask returns the id of the approval that a claim waits for.
func (w *world) ask(claim authority.Claim) string {
	w.Helper()
	return w.claim(claim, authority.Waiting).Approval.ID
}

func (w *world) refuse(claim authority.Claim, want error) authority.Result {
	w.Helper()
	result, err := w.store.Claim(w.Context(), w.now, claim)
	w.is(err, want)
	equal(w, result.Status, "")
	return result
}

func (w *world) finish(id string, state authority.State, want error) {
	w.Helper()
	_, err := w.store.Finish(w.Context(), w.now, id, authority.Outcome{State: state, Receipt: []byte("receipt \xff of " + id)})
	w.is(err, want)
}

func (w *world) reconcile(id string, state authority.State, want error) {
	w.Helper()
	_, err := w.store.Reconcile(w.Context(), w.now, id, authority.Outcome{State: state, By: "observer"})
	w.is(err, want)
}

func (w *world) dispatch(id string) authority.Dispatch {
	w.Helper()
	dispatch, err := w.store.Dispatch(w.Context(), w.now, id)
	w.is(err, nil)
	return dispatch
}

func (w *world) dispatches(filter authority.Filter) []authority.Dispatch {
	w.Helper()
	dispatches, err := w.store.Dispatches(w.Context(), w.now, filter)
	w.is(err, nil)
	return dispatches
}

func (w *world) approve(id string, want error, by string, groups ...string) authority.ApprovalState {
	w.Helper()
	approval, err := w.store.Approve(w.Context(), w.now, id, authority.Vote{By: by, Groups: groups})
	w.is(err, want)
	return approval.State
}

func (w *world) approval(id string) authority.Approval {
	w.Helper()
	approval, err := w.store.Approval(w.Context(), w.now, id)
	w.is(err, nil)
	return approval
}

func (w *world) pending() int {
	w.Helper()
	approvals, err := w.store.Approvals(w.Context(), w.now, false)
	w.is(err, nil)
	return len(approvals)
}

// issue makes a grant, a moment after the last so that their order is known.
func (w *world) issue(grant authority.Grant, want error) authority.Grant {
	w.Helper()
	w.pass(time.Millisecond)
	issued, err := w.store.Issue(w.Context(), w.now, grant)
	w.is(err, want)
	return issued
}

func (w *world) root(limits authority.Limits) authority.Grant {
	w.Helper()
	return w.issue(authority.Grant{
		Agent: "billing", User: "requester", Purpose: "refunds", Task: "ticket-1",
		Scope: []string{"bank"}, Limits: limits, Expires: w.now.Add(time.Hour),
	}, nil)
}

func (w *world) child(parent authority.Grant) authority.Grant {
	w.Helper()
	return w.issue(authority.Grant{Parent: parent.ID, Agent: "delegate"}, nil)
}

func (w *world) revoke(grant authority.Grant) authority.Revocation {
	w.Helper()
	ended, err := w.store.Revoke(w.Context(), w.now, grant.ID, "operator")
	w.is(err, nil)
	return ended
}
