package storetest

import (
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/verge/verge/internal/authority"
)

func budgetTests() map[string]func(*world) {
	pay := func(account string, amount authority.Amount) authority.Claim {
		return daily(authority.Limits{Amount: "10000"}, Payment(account, amount))
	}
	return map[string]func(*world){
		"a budget adds exactly": func(w *world) {
			small := authority.Limits{Amount: "0.3"}
			for _, account := range []string{"1", "2", "3"} {
				w.send(daily(small, Payment(account, "0.10")))
			}
			w.refuse(daily(small, Payment("4", "0.000000000000000000000001")), authority.ErrBudget)
		},

		"a negative or malformed amount refills nothing": func(w *world) {
			for _, amount := range []authority.Amount{"-5", "1e3", "1/2", "0x10", ".", "1.", " 1"} {
				w.refuse(pay("1", amount), authority.ErrInvalid)
			}
			w.send(daily(authority.Limits{Count: 9}, Payment("1", "-5000")))
			w.refuse(pay("2", "10001"), authority.ErrBudget)
		},

		"a budget's window slides": func(w *world) {
			w.finish(w.send(pay("1", "6000")), authority.Succeeded, nil)
			w.pass(12 * time.Hour)
			w.finish(w.send(pay("2", "4000")), authority.Succeeded, nil)
			w.pass(12*time.Hour - time.Microsecond)
			w.refuse(pay("3", "1"), authority.ErrBudget)
			w.pass(time.Microsecond)
			w.refuse(pay("3", "6001"), authority.ErrBudget)
			w.send(pay("3", "6000"))
			w.pass(-48 * time.Hour)
			w.refuse(pay("4", "1"), authority.ErrBudget)
		},

		"only a call known not to have happened releases its budget": func(w *world) {
			first := w.send(pay("1", "9000"))
			w.refuse(pay("2", "9000"), authority.ErrBudget)
			w.finish(first, authority.Unknown, nil)
			w.refuse(pay("2", "9000"), authority.ErrBudget)
			w.reconcile(first, authority.Failed, nil)
			second := w.send(pay("2", "9000"))
			w.finish(second, authority.Failed, nil)
			w.finish(second, authority.Failed, nil)
			w.refuse(pay("3", "10001"), authority.ErrBudget)
			w.finish(w.send(pay("3", "9000")), authority.Succeeded, nil)
			w.refuse(pay("4", "9000"), authority.ErrBudget)
		},

		"a release gives back an unreported call, until any report comes": func(w *world) {
			release := func(id string, want error) {
				_, err := w.store.Reconcile(w.Context(), w.now, id, authority.Outcome{State: authority.Unobserved, Released: true})
				w.is(err, want)
			}
			for _, late := range []authority.State{authority.Succeeded, authority.Unknown} {
				w.pass(25 * time.Hour)
				claim := pay("1", "9000")
				claim.Unobserved = true
				id := w.send(claim)
				release(id, nil)
				release(id, authority.ErrSettled)
				equal(w, w.dispatch(id).State, authority.Unobserved)
				sent := w.send(pay("2", "9000"))
				release(sent, authority.ErrSettled)
				w.finish(sent, authority.Failed, nil)
				w.finish(id, late, nil)
				release(id, authority.ErrSettled)
				w.refuse(pay("3", "1001"), authority.ErrBudget)
			}
		},

		"a late receipt takes back what a wrong reconciliation released": func(w *world) {
			root := w.root(authority.Limits{Count: 1})
			first := w.send(under(root, pay("1", "9000")))
			w.pass(authority.DefaultLease)
			w.reconcile(first, authority.Failed, nil)
			w.finish(first, authority.Succeeded, nil)
			w.refuse(pay("2", "9000"), authority.ErrBudget)
			w.refuse(under(root, Payment("2", "1")), authority.ErrBudget)
		},

		"a refused claim spends nothing, and asks nobody": func(w *world) {
			hourly := func(claim authority.Claim) authority.Claim {
				claim.Budgets = append(claim.Budgets, authority.Budget{Key: "hourly", Limits: authority.Limits{Count: 1}, Per: time.Hour})
				return claim
			}
			held := asking(hourly(pay("1", "5000")))
			approval := w.ask(held)
			w.approve(approval, nil, "approver")
			other := w.send(hourly(Payment("2", "1")))
			w.refuse(held, authority.ErrBudget)
			w.refuse(asking(hourly(pay("3", "1"))), authority.ErrBudget)
			equal(w, w.pending(), 0)
			w.finish(other, authority.Failed, nil)
			equal(w, w.claim(held, authority.Claimed).Approval.ID, approval)
			w.send(pay("4", "5000"))
		},

		"two windows on one key count a call once": func(w *world) {
			both := func(account string) authority.Claim {
				claim := daily(authority.Limits{Count: 2}, Payment(account, "1"))
				claim.Budgets = append(claim.Budgets, authority.Budget{Key: "daily", Limits: authority.Limits{Count: 1}, Per: time.Hour})
				return claim
			}
			w.send(both("1"))
			w.refuse(both("2"), authority.ErrBudget)
			w.pass(time.Hour)
			w.send(both("2"))
			w.pass(time.Hour)
			w.refuse(both("3"), authority.ErrBudget)
		},

		"racing handles do not overspend": func(w *world) {
			claimed := w.race(func(i int) authority.Claim { return pay(strconv.Itoa(i), "3000") }, authority.ErrBudget)
			equal(w, claimed[authority.Claimed], 3)
		},
	}
}

const racers = 12

// race makes claims at once, over several handles, and counts the answers.
func (w *world) race(claim func(int) authority.Claim, allowed error) map[authority.Status]int {
	stores := []authority.Store{w.store, w.open(), w.open()}
	answers := map[authority.Status]int{}
	var mu sync.Mutex
	var group sync.WaitGroup
	for i := range racers {
		group.Go(func() {
			result, err := stores[i%len(stores)].Claim(w.Context(), w.now, claim(i))
			if err != nil && !errors.Is(err, allowed) {
				w.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			answers[result.Status]++
		})
	}
	group.Wait()
	return answers
}
