package storetest

import (
	"slices"
	"strings"
	"time"

	"github.com/verge/verge/internal/authority"
)

func grantTests() map[string]func(*world) {
	return map[string]func(*world){
		"a grant needs an agent, a user, an expiry and sound limits": func(w *world) {
			later := w.now.Add(time.Hour)
			for _, grant := range []authority.Grant{
				{User: "u", Expires: later},
				{Agent: "a", Expires: later},
				{Agent: "a", User: "u"},
				{Agent: "a", User: "u", Expires: later, Limits: authority.Limits{Count: -1}},
				{Agent: "a", User: "u", Expires: later, Limits: authority.Limits{Amount: "1e9"}},
			} {
				w.issue(grant, authority.ErrInvalid)
			}
			w.issue(authority.Grant{Agent: "a", Parent: "gnothing"}, authority.ErrNotFound)
		},

		"delegation only narrows": func(w *world) {
			root := w.root(authority.Limits{Count: 5, Amount: "100"})
			middle := w.child(root)
			equal(w, middle.User+middle.Purpose+middle.Task, "requesterrefundsticket-1")
			equal(w, middle.Expires.Equal(root.Expires), true)
			for _, wider := range []authority.Grant{
				{User: "other"},
				{Task: "ticket-2"},
				{Expires: root.Expires.Add(time.Nanosecond)},
				{Limits: authority.Limits{Count: 6}},
				{Limits: authority.Limits{Amount: "100.000000000000000001"}},
			} {
				wider.Parent, wider.Agent = middle.ID, "a"
				w.issue(wider, authority.ErrWidens)
			}
			same := w.issue(authority.Grant{ID: root.ID, Parent: middle.ID, Agent: "a", Limits: root.Limits, Used: authority.Usage{Count: -9}}, nil)
			equal(w, same.ID != root.ID && same.Used.Count == 0, true)
		},

		"a chain has a greatest depth": func(w *world) {
			grant := w.root(authority.Limits{})
			for range authority.MaxDepth - 1 {
				grant = w.child(grant)
			}
			w.issue(authority.Grant{Parent: grant.ID, Agent: "a"}, authority.ErrTooDeep)
			equal(w, len(w.claim(under(grant, Payment("1", "1")), authority.Claimed).Chain), authority.MaxDepth)
		},

		"a grant serves only its holder, by its whole id, until it expires": func(w *world) {
			root := w.root(authority.Limits{})
			for _, change := range []func(*authority.Claim){
				func(c *authority.Claim) { c.Agent = "other" },
				func(c *authority.Claim) { c.User = "other" },
				func(c *authority.Claim) { c.Task = "other" },
			} {
				claim := under(root, Payment("1", "1"))
				change(&claim)
				w.refuse(claim, authority.ErrNotHolder)
			}
			claim := under(root, Payment("1", "1"))
			claim.Grant = authority.Short(root.ID)
			w.refuse(claim, authority.ErrNotFound)
			claim.Grant, claim.Agent, claim.User = root.ID, "", ""
			sent := w.dispatch(w.send(claim))
			equal(w, sent.Agent+" "+sent.User+" "+sent.Purpose, "billing requester refunds")
			w.now = root.Expires
			w.refuse(under(root, Payment("2", "1")), authority.ErrExpired)
			w.issue(authority.Grant{Parent: root.ID, Agent: "a"}, authority.ErrExpired)
		},

		"revoking ends all below, and nothing else": func(w *world) {
			root := w.root(authority.Limits{})
			middle, sibling := w.child(root), w.child(root)
			leaf := w.child(middle)
			waits, granted := asking(under(leaf, Payment("1", "1"))), asking(under(leaf, Payment("2", "1")))
			waiting, approved := w.ask(waits), w.ask(granted)
			w.approve(approved, nil, "approver")
			w.ask(asking(under(sibling, Payment("3", "1"))))

			ended := w.revoke(middle)
			equal(w, [2]int{len(ended.Grants), len(ended.Approvals)}, [2]int{2, 2})
			equal(w, w.approval(approved).State, authority.ApprovalVoid)
			w.approve(waiting, authority.ErrRevoked, "approver")
			w.refuse(waits, authority.ErrRevoked)
			w.refuse(granted, authority.ErrRevoked)
			w.issue(authority.Grant{Parent: leaf.ID, Agent: "a"}, authority.ErrRevoked)
			_, err := w.store.Chain(w.Context(), w.now, leaf.ID)
			w.is(err, authority.ErrRevoked)
			equal(w, strings.Contains(err.Error(), middle.ID), false)

			equal(w, w.pending(), 1)
			w.send(under(sibling, Payment("4", "1")))
			equal(w, len(w.revoke(middle).Grants), 0)
		},

		"an ancestor's limits count its descendants' calls": func(w *world) {
			root := w.root(authority.Limits{Count: 3, Amount: "100"})
			left, right := w.child(root), w.child(root)
			first := w.send(under(left, Payment("1", "60")))
			w.refuse(under(right, Payment("2", "40.01")), authority.ErrBudget)
			w.send(under(right, Payment("2", "40")))
			w.finish(first, authority.Failed, nil)
			w.send(under(root, Payment("3", "60")))
			w.send(under(left, Payment("4", "")))
			w.refuse(under(left, Payment("5", "")), authority.ErrBudget)
			root, err := w.store.Grant(w.Context(), w.now, root.ID)
			w.is(err, nil)
			equal(w, root.Used, authority.Usage{Count: 3, Amount: "100"})
		},

		"grants list as a tree": func(w *world) {
			first, second := w.root(authority.Limits{}), w.root(authority.Limits{})
			left, right := w.child(first), w.child(first)
			leaf := w.child(left)
			w.revoke(right)
			listed := func(all bool, want ...authority.Grant) {
				w.Helper()
				got, err := w.store.Grants(w.Context(), w.now, all)
				w.is(err, nil)
				equal(w, slices.Equal(authority.Chain(got).IDs(), authority.Chain(want).IDs()), true)
			}
			listed(false, first, left, leaf, second)
			w.pass(time.Hour)
			listed(false)
			listed(true, first, left, leaf, right, second)
		},
	}
}
