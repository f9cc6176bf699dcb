package storetest

import (
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/verge/verge/internal/authority"
)

func approvalTests() map[string]func(*world) {
	finance := authority.Requirement{Approvers: []string{"finance"}}
	return map[string]func(*world){
		"an approval is used once, from any session or process": func(w *world) {
			claim := asking(Payment("1", "500"))
			claim.Session = "first"
			opened, joined := w.claim(claim, authority.Waiting), w.claim(claim, authority.Waiting)
			id := opened.Approval.ID
			equal(w, opened.Asked && !joined.Asked && joined.Approval.ID == id, true)
			equal(w, w.approve(id, nil, "requester"), authority.ApprovalApproved)

			w.store, claim.Session = w.open(), "second"
			ready, err := w.store.Prepare(w.Context(), w.now, claim)
			w.is(err, nil)
			equal(w, ready.Status, authority.Ready)
			sent := w.send(claim)
			equal(w, w.approval(id).State, authority.ApprovalUsed)
			equal(w, w.approval(id).Dispatch == sent && w.dispatch(sent).Approval == id, true)
			w.finish(sent, authority.Failed, nil)
			equal(w, w.ask(claim) == id, false)
			w.approve(id, authority.ErrNotPending, "approver")
		},

		"an approval keeps, and is bound to, all that its approver saw": func(w *world) {
			claim := asking(Payment("1234567890123456789", "500"))
			claim.Purpose, claim.Parties = "refund \x1b[2J\u202e", []string{"customer"}
			id := w.ask(claim)
			equal(w, reflect.DeepEqual(w.approval(id).Request, claim.Request), true)
			w.approve(id, nil, "approver")

			root := w.root(authority.Limits{})
			for _, change := range []func(*authority.Claim){
				func(c *authority.Claim) { c.Arguments = Payment("1234567890123456788", "500").Arguments },
				func(c *authority.Claim) { c.Target = "account/2" },
				func(c *authority.Claim) { c.Agent = "other" },
				func(c *authority.Claim) { c.User = "other" },
				func(c *authority.Claim) { c.Agent, c.User = "billingreq", "uester" },
				func(c *authority.Claim) { c.Purpose = "other" },
				func(c *authority.Claim) { c.Grant = root.ID },
				func(c *authority.Claim) { c.Tool = "other" },
				func(c *authority.Claim) { c.Operation = "other" },
				func(c *authority.Claim) { c.Dir = "/other" },
				func(c *authority.Claim) { c.Definition = "definition-2" },
				func(c *authority.Claim) { c.Policy = "policy-2" },
				func(c *authority.Claim) { *c = asking(*c, finance) },
				func(c *authority.Claim) { c.Ask = &authority.Ask{Evidence: []string{"ticket"}} },
			} {
				other := claim
				change(&other)
				equal(w, w.claim(other, authority.Waiting).Asked, true)
			}
			w.send(claim)
		},

		"a request expires, and so does its answer": func(w *world) {
			claim := asking(Payment("1", "500"))
			claim.Ask.Lifetime = time.Minute
			unanswered := w.ask(claim)
			w.pass(time.Minute)
			equal(w, w.pending(), 0)
			w.approve(unanswered, authority.ErrExpired, "approver")

			id := w.ask(claim)
			w.pass(59 * time.Second)
			w.approve(id, nil, "approver")
			w.pass(59 * time.Second)
			equal(w, w.approval(id).State, authority.ApprovalApproved)
			w.pass(time.Second)
			equal(w, w.approval(id).State, authority.ApprovalExpired)
			equal(w, w.ask(claim) == id, false)
		},

		"a request does not outlive its grant": func(w *world) {
			root := w.root(authority.Limits{})
			w.now = root.Expires.Add(-time.Second)
			w.ask(asking(under(root, Payment("1", "1"))))
			w.pass(time.Second)
			equal(w, w.pending(), 0)
		},

		"quorums take distinct named people, and never the requester": func(w *world) {
			claim := asking(Payment("1", "500"),
				authority.Requirement{Approvers: []string{"finance", "user:controller"}, Quorum: 2},
				authority.Requirement{Approvers: []string{"group:legal"}})
			id := w.ask(claim)
			for _, self := range []string{"requester", "Requester ", "billing"} {
				w.approve(id, authority.ErrSelfApproval, self, "finance")
			}
			w.approve(id, authority.ErrInvalid, "", "finance")
			w.approve(id, authority.ErrNotApprover, "outsider", "sales", "controller")
			w.approve(id, authority.ErrNotApprover, "legal")
			equal(w, w.approve(id, nil, "clerk", "finance"), authority.ApprovalPending)
			w.approve(id, authority.ErrAlreadyVoted, "CLERK", "finance")
			equal(w, w.approve(id, nil, "controller"), authority.ApprovalPending)
			equal(w, w.ask(claim), id)
			equal(w, len(w.approval(id).Missing()), 1)
			equal(w, w.approve(id, nil, "counsel", "legal"), authority.ApprovalApproved)
			equal(w, len(w.claim(claim, authority.Claimed).Approval.Votes), 3)
		},

		"evidence is required and kept": func(w *world) {
			claim := asking(Payment("1", "500"))
			claim.Ask.Evidence = []string{"ticket"}
			id := w.ask(claim)
			w.approve(id, authority.ErrEvidence, "approver")
			for _, try := range []struct {
				ticket string
				want   error
			}{{" ", authority.ErrEvidence}, {"T-7", nil}} {
				_, err := w.store.Approve(w.Context(), w.now, id, authority.Vote{By: "approver", Evidence: map[string]string{"ticket": try.ticket}})
				w.is(err, try.want)
			}
			equal(w, w.approval(id).Votes[0].Evidence["ticket"], "T-7")
		},

		"every retry receives the rejection, until it lapses": func(w *world) {
			claim := asking(Payment("1", "500"), finance)
			id := w.ask(claim)
			_, err := w.store.Reject(w.Context(), w.now, id, authority.Vote{By: "outsider"})
			w.is(err, authority.ErrNotApprover)
			w.pass(authority.DefaultLifetime - time.Second)
			_, err = w.store.Reject(w.Context(), w.now, id, authority.Vote{By: "finance", Comment: "wrong account"})
			w.is(err, nil)
			w.approve(id, authority.ErrNotPending, "clerk", "finance")
			for range 2 {
				w.pass(time.Minute)
				result, err := w.store.Claim(w.Context(), w.now, claim)
				w.is(err, authority.ErrRejected)
				equal(w, strings.Contains(err.Error(), "wrong account") && result.Approval.ID == id, true)
			}
			w.pass(authority.DefaultLifetime)
			w.ask(claim)
		},

		"the requester can withdraw an approval that is not yet used": func(w *world) {
			claim := asking(Payment("1", "500"), finance)
			id := w.ask(claim)
			w.approve(id, nil, "finance")
			_, err := w.store.Reject(w.Context(), w.now, id, authority.Vote{By: "requester"})
			w.is(err, nil)
			w.refuse(claim, authority.ErrRejected)
		},

		"an agent cannot flood the inbox": func(w *world) {
			for i := range authority.MaxPending {
				w.ask(asking(Payment(strconv.Itoa(i), "1")))
			}
			extra := asking(Payment("1", "2"))
			w.refuse(extra, authority.ErrTooManyPending)
			other := extra
			other.Agent = "other"
			w.ask(other)
			w.approve(w.ask(asking(Payment("1", "1"))), nil, "approver")
			w.ask(extra)
		},

		"racing handles open one approval and use it once": func(w *world) {
			claim := asking(Payment("1", "500"))
			claim.Unobserved = true
			same := func(int) authority.Claim { return claim }
			equal(w, w.race(same, nil)[authority.Waiting], racers)
			equal(w, w.pending(), 1)
			w.approve(w.ask(claim), nil, "approver")
			equal(w, w.race(same, nil)[authority.Claimed], 1)
		},
	}
}
