package verge_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge"
)

const askBob = `ask: [{rule: pay, approvers: [bob], expires: 5m}]`

func TestApprovalIsForOneExactCall(t *testing.T) {
	for name, pair := range map[string][2]payment{
		"another account":          {{1, "500"}, {2, "500"}},
		"another amount":           {{1, "500"}, {1, "500.01"}},
		"ids that round the same":  {{1234567890123456789, "500"}, {1234567890123456788, "500"}},
		"amounts that round alike": {{1, "0.1"}, {1, "0.10000000000000000001"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t, verge.Options{Policy: askBob})
			id := w.pending(pair[0])
			w.approve(id)
			if w.pending(pair[1]) == id {
				t.Fatal("two calls share an approval")
			}
			w.wantPaid()
			w.ok(w.try(pair[0]))
			w.wantPaid(pair[0])
		})
	}
}

func TestApprovalIsForOneCaller(t *testing.T) {
	w, p := open(t, verge.Options{Policy: askBob}), payment{1, "500"}
	w.approve(w.pending(p))
	for _, other := range []verge.Identity{{User: "carol", Agent: "support"}, {User: "alice", Agent: "sales"}} {
		_, err := w.pay(verge.WithIdentity(w.ctx, other), p)
		w.stopped(err, verge.ErrPending)
	}
	w.wantPaid()
}

func TestApprovalExpires(t *testing.T) {
	w, p := open(t, verge.Options{Policy: askBob}), payment{1, "500"}
	first := w.pending(p)
	w.approve(first)
	w.ahead.Add(int64(5 * time.Minute))
	second := w.pending(p)
	if second == first {
		t.Fatal("the expired approval is still offered")
	}
	w.ahead.Add(int64(5 * time.Minute))
	w.is(w.Approve(w.ctx, second, verge.Answer{By: "bob"}), verge.ErrExpired, verge.ErrNotPending)
	w.wantPaid()
}

func TestApprovalIsUsedOnce(t *testing.T) {
	w, p := open(t, verge.Options{Policy: askBob}), payment{1, "500"}
	id := w.pending(p)
	w.approve(id)
	w.ok(w.try(p))
	if w.pending(p) == id {
		t.Fatal("the used approval is still offered")
	}
	w.is(w.Approve(w.ctx, id, verge.Answer{By: "bob"}), verge.ErrNotPending)
	w.wantPaid(p)
}

func TestApprovalIsVoidWhenTheToolChanges(t *testing.T) {
	w, p := open(t, verge.Options{Policy: askBob}), payment{1, "500"}
	w.approve(w.pending(p))
	changed := w.payTool()
	changed.Operations[0].Environment = "production"
	define(w, changed)
	w.pending(p)
	w.wantPaid()
}

func TestRevokingAParentStopsACallThatWaits(t *testing.T) {
	for _, approved := range []bool{false, true} {
		var parent string
		w := open(t, verge.Options{Policy: askBob, Wait: time.Minute, OnApproval: func(ctx context.Context, g *verge.Guard, a verge.Approval) error {
			ctx = context.WithoutCancel(ctx)
			if approved {
				if err := g.Approve(ctx, a.ID, verge.Answer{By: "bob"}); err != nil {
					return err
				}
			}
			return g.Revoke(ctx, parent, "alice")
		}})
		parent = w.grant("pay")
		child, err := w.Delegate(w.ctx, parent, verge.Grant{Agent: "refunder"})
		w.ok(err)
		_, err = w.pay(verge.WithIdentity(w.ctx, verge.Identity{Grant: child}), payment{1, "500"})
		w.stopped(err, verge.ErrDenied, verge.ErrRevoked)
		w.wantPaid()
	}
}

func TestQuorum(t *testing.T) {
	w, p := open(t, verge.Options{Policy: `ask: [{rule: pay, approvers: [finance], quorum: 2, evidence: [ticket]}]`}), payment{7, "500"}
	id := w.pending(p)
	answer := func(by string) verge.Answer {
		return verge.Answer{By: by, Groups: []string{"finance"}, Evidence: map[string]string{"ticket": "T-1"}}
	}
	w.is(w.Approve(w.ctx, id, answer("alice")), verge.ErrSelfApproval)
	w.is(w.Approve(w.ctx, id, verge.Answer{By: "dave"}), verge.ErrNotApprover)
	w.is(w.Approve(w.ctx, id, verge.Answer{By: "bob", Groups: []string{"finance"}}), verge.ErrEvidence)
	w.ok(w.Approve(w.ctx, id, answer("bob")))
	w.is(w.Approve(w.ctx, id, answer("bob")), verge.ErrAlreadyVoted)
	if w.pending(p) != id {
		t.Fatal("a retry asked anew")
	}

	waiting, err := w.Approvals(w.ctx)
	w.ok(err)
	want := verge.Request{
		Agent: "support", User: "alice", Tool: "pay", Target: "account/7", Effect: verge.External, Amount: "500",
		Arguments: []byte(`{"account":7,"amount":500}`),
	}
	if len(waiting) != 1 || !reflect.DeepEqual(waiting[0].Request, want) ||
		!reflect.DeepEqual(waiting[0].Missing, []verge.Quorum{{Count: 1, Approvers: []string{"finance"}}}) {
		t.Fatalf("waiting: %+v", waiting)
	}
	w.wantPaid()

	w.ok(w.Approve(w.ctx, id, answer("carol")))
	w.ok(w.try(p))
	w.wantPaid(p)
}

func TestCallback(t *testing.T) {
	errPager := errors.New("the pager is down")
	w := open(t, verge.Options{Policy: askBob, OnApproval: func(ctx context.Context, g *verge.Guard, a verge.Approval) error {
		switch a.Target {
		case "account/1":
			return g.Approve(ctx, a.ID, verge.Answer{By: "bob"})
		case "account/2":
			return g.Reject(ctx, a.ID, verge.Answer{By: "bob", Comment: "wrong customer"})
		case "account/3":
			return errPager
		}
		return nil
	}})
	w.ok(w.try(payment{1, "5"}))
	if err := w.stopped(w.try(payment{2, "5"}), verge.ErrDenied, verge.ErrRejected); !strings.Contains(err.Error(), "wrong customer") {
		t.Errorf("the comment is missing from %q", err.Error())
	}
	w.stopped(w.try(payment{3, "5"}), verge.ErrPending, errPager)
	w.pending(payment{4, "5"})
	w.wantPaid(payment{1, "5"})
}

func TestACancelledWaitRunsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w := open(t, verge.Options{Policy: askBob, Wait: time.Minute, OnApproval: func(context.Context, *verge.Guard, verge.Approval) error {
		cancel()
		return nil
	}})
	_, err := w.pay(ctx, payment{1, "5"})
	w.approve(w.stopped(err, verge.ErrAbandoned, context.Canceled).Approval)
	w.ok(w.Close())
	w.wantPaid()
}
