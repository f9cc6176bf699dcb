package storetest

import (
	"context"
	"time"

	"github.com/verge/verge/internal/authority"
)

func keyed(key string, claim authority.Claim) authority.Claim {
	claim.Key = key
	return claim
}

func dispatchTests() map[string]func(*world) {
	pay := Payment("1", "500")
	return map[string]func(*world){
		"an identical call joins the one in flight, and gets its receipt": func(w *world) {
			first := w.send(pay)
			equal(w, w.claim(keyed("joiner", pay), authority.Joined).Dispatch.ID, first)
			w.reconcile(first, authority.Failed, authority.ErrInFlight)
			for _, change := range []func(*authority.Claim){
				func(c *authority.Claim) { c.User = "other" },
				func(c *authority.Claim) { c.Environment = "staging" },
				func(c *authority.Claim) { c.Unobserved = true },
			} {
				other := pay
				change(&other)
				equal(w, w.refuse(other, authority.ErrInFlight).Dispatch, nil)
			}

			joined, other := make(chan authority.Dispatch, 1), w.open()
			go func() {
				dispatch, _ := authority.AwaitDispatch(w.Context(), other, func() time.Time { return w.now }, first)
				joined <- dispatch
			}()
			w.finish(first, authority.Succeeded, nil)
			equal(w, string((<-joined).Receipt), "receipt \xff of "+first)
			equal(w, w.claim(keyed("joiner", pay), authority.Replayed).Dispatch.ID, first)
			equal(w, w.send(pay) == first, false)
		},

		"racing handles dispatch once": func(w *world) {
			answers := w.race(func(int) authority.Claim { return pay }, nil)
			equal(w, [2]int{answers[authority.Claimed], answers[authority.Joined]}, [2]int{1, racers - 1})
		},

		"a passed deadline makes an outcome unknown, which refuses every retry": func(w *world) {
			claim := keyed("first", pay)
			claim.Lease = time.Minute
			first := w.send(claim)
			w.pass(time.Minute - time.Microsecond)
			equal(w, len(w.dispatches(authority.Filter{State: authority.Unknown})), 0)
			w.pass(time.Microsecond)
			equal(w, w.dispatches(authority.Filter{State: authority.Unknown})[0].ID, first)
			equal(w, len(w.dispatches(authority.Filter{State: authority.InFlight})), 0)

			w.pass(1000 * time.Hour)
			changed := pay
			changed.Policy, changed.Definition, changed.Target, changed.Agent = "policy-2", "definition-2", "other", "other"
			hooked := pay
			hooked.Unobserved = true
			for _, retry := range []authority.Claim{
				claim, pay, keyed("second", pay), asking(pay), changed, hooked, under(w.root(authority.Limits{}), pay),
			} {
				equal(w, w.refuse(retry, authority.ErrUnknownOutcome).Dispatch.ID, first)
			}
			w.send(Payment("2", "500"))

			w.reconcile(first, authority.Unknown, authority.ErrInvalid)
			w.reconcile(first, authority.Failed, nil)
			w.reconcile(first, authority.Succeeded, authority.ErrSettled)
			w.send(claim)
		},

		"a call reconciled as succeeded replays under its key": func(w *world) {
			first := w.send(keyed("k", pay))
			w.finish(first, authority.Unknown, nil)
			w.reconcile(first, authority.Succeeded, nil)
			equal(w, w.claim(keyed("k", pay), authority.Replayed).Dispatch.By, "observer")
			w.finish(first, authority.Failed, authority.ErrSettled)
		},

		"an outcome is kept though late, odd, huge or given up on": func(w *world) {
			first := w.send(pay)
			w.pass(time.Hour)
			w.finish(first, authority.InFlight, authority.ErrInvalid)
			w.finish("dnothing", authority.Succeeded, authority.ErrNotFound)
			ended, cancel := context.WithCancel(w.Context())
			cancel()
			_, err := w.store.Finish(ended, w.now, first,
				authority.Outcome{State: authority.Succeeded, Detail: "\xff\x00", Receipt: make([]byte, authority.MaxBytes+1)})
			w.is(err, nil)
			equal(w, w.dispatch(first).State == authority.Succeeded && w.dispatch(first).ReceiptDropped, true)
			w.finish(first, authority.Unknown, authority.ErrSettled)
			_, err = w.store.Claim(ended, w.now, pay)
			w.is(err, context.Canceled)
		},

		"an idempotency key returns the receipt, to its own caller, for its own call": func(w *world) {
			root := w.root(authority.Limits{Count: 1})
			claim := asking(under(root, keyed("k", pay)))
			w.approve(w.ask(claim), nil, "approver")
			first := w.send(claim)
			w.refuse(keyed("k", Payment("2", "500")), authority.ErrKeyReused)
			w.finish(first, authority.Succeeded, nil)
			claim.Policy = "policy-2"
			equal(w, string(w.claim(claim, authority.Replayed).Dispatch.Receipt), "receipt \xff of "+first)
			w.refuse(keyed("k", Payment("2", "500")), authority.ErrKeyReused)

			stranger := keyed("k", pay)
			stranger.User = "other"
			w.send(stranger)
			w.revoke(root)
			equal(w, w.refuse(claim, authority.ErrRevoked).Dispatch, nil)
		},

		"a call that the client dispatches spends, and blocks nothing": func(w *world) {
			hooked := daily(authority.Limits{Count: 2}, keyed("k", pay))
			hooked.Unobserved, hooked.Session, hooked.Call = true, "session", "call-1"
			first := w.send(hooked)
			hooked.Call = "call-2"
			second := w.send(hooked)
			w.pass(time.Hour)
			w.refuse(hooked, authority.ErrBudget)
			w.finish(second, authority.Unknown, nil)
			equal(w, len(w.dispatches(authority.Filter{State: authority.Unobserved})), 2)
			found := w.dispatches(authority.Filter{Session: "session", Call: "call-1"})
			equal(w, len(found) == 1 && found[0].ID == first && found[0].Arguments == nil, true)
			w.reconcile(first, authority.Failed, nil)
			w.finish(w.send(hooked), authority.Succeeded, nil)
			w.send(keyed("k", pay))
		},

		"a remote call outlives the handle that claimed it": func(w *world) {
			remote := pay
			remote.Remote = true
			first := w.send(remote)
			w.is(w.store.Close(), nil)
			w.store = w.open()
			equal(w, w.dispatch(first).State, authority.InFlight)
			w.finish(first, authority.Succeeded, nil)
		},

		"a malformed claim is refused": func(w *world) {
			for _, change := range []func(*authority.Claim){
				func(c *authority.Claim) { c.Tool = "" },
				func(c *authority.Claim) { c.Arguments = []byte(`{"a":1,"a":2}`) },
				func(c *authority.Claim) { c.Lease = -1 },
				func(c *authority.Claim) { c.Budgets = []authority.Budget{{Key: "no window"}} },
			} {
				claim := pay
				change(&claim)
				w.refuse(claim, authority.ErrInvalid)
			}
		},
	}
}
