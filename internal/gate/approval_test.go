package gate_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
)

func TestApprovalIsForOneExactActionOnce(t *testing.T) {
	s := newService(t, askFinance)
	approved := pay("1234567890123456789", 500)
	first := s.send(approved, gate.ErrPending)
	s.approve(first.Approval.ID)

	otherUser, otherAgent := approved, approved
	otherUser.User, otherAgent.Agent = "user2", "intern"
	for _, call := range []action.Call{pay("1234567890123456788", 500), pay(`"B"`, 500), pay("1234567890123456789", 501), otherUser, otherAgent} {
		if s.send(call, gate.ErrPending).Approval.ID == first.Approval.ID {
			t.Fatalf("%s shares the approval", call.Input)
		}
	}
	s.wantSent(0)
	if used := s.send(approved); used.Approval.ID != first.Approval.ID || used.ID != first.ID {
		t.Errorf("the retry is not the same action: %+v", used)
	}
	s.send(approved, gate.ErrPending)
	s.wantSent(1)
	s.wantStory(first.ID, "decision:ask approval:pending approval:approved decision:allow intent receipt:succeeded")
}

func TestApprovalExpires(t *testing.T) {
	s := newService(t, askFinance)
	s.approve(s.send(pay("1", 500), gate.ErrPending).Approval.ID)
	s.advance(authority.DefaultLifetime)
	s.send(pay("1", 500), gate.ErrPending)
	s.dispatch(pay("2", 500), s.approving(func() { s.advance(authority.DefaultLifetime) }), gate.ErrDenied, authority.ErrExpired)
	s.wantSent(0)
}

func TestCallIsDecidedAgainAfterItsWait(t *testing.T) {
	t.Run("a parent grant is revoked", func(t *testing.T) {
		s := newService(t, askFinance)
		parent := s.grant("clerk", authority.Limits{}, crm)
		ticket := s.dispatch(under(s.delegate(parent), pay("1", 500)), s.approving(func() {
			_, err := s.Revoke(t.Context(), parent.ID, "user1")
			must(t, err)
		}), gate.ErrDenied, authority.ErrRevoked)
		s.wantSent(0)
		s.wantStory(ticket.ID, "decision:ask approval:pending approval:approved approval:void decision:deny")
	})
	t.Run("the policy denies it", func(t *testing.T) {
		s := newService(t, askFinance)
		s.dispatch(pay("1", 500), s.approving(func() { s.setRules(askFinance + "deny: [" + crm + "]\n") }), gate.ErrDenied)
		s.wantSent(0)
	})
	t.Run("the policy changes", func(t *testing.T) {
		s := newService(t, askFinance)
		s.approve(s.send(pay("1", 500), gate.ErrPending).Approval.ID)
		s.setRules(askFinance + "deny: [WebSearch]\n")
		s.send(pay("1", 500), gate.ErrPending)
	})
	t.Run("the budget is gone", func(t *testing.T) {
		s := newService(t, askFinance+budget)
		s.dispatch(pay("1", 9950), s.approving(func() { s.send(pay("2", 100)) }), gate.ErrDenied, authority.ErrBudget)
		s.wantSent(1)
	})
}

func TestQuorumAndEvidence(t *testing.T) {
	s := newService(t, "ask: [{rule: "+crm+", approvers: [finance], quorum: 2, evidence: [ticket]}]\n")
	id := s.send(pay("1", 500), gate.ErrPending).Approval.ID
	vote := func(v authority.Vote, want ...error) {
		t.Helper()
		v.Evidence = map[string]string{"ticket": "T-1"}
		_, err := s.Approve(t.Context(), id, v)
		wantError(t, err, want...)
	}
	_, err := s.Approve(t.Context(), id, financeVote("approver1"))
	wantError(t, err, authority.ErrEvidence)
	vote(financeVote("user1"), authority.ErrSelfApproval)
	vote(authority.Vote{By: "outsider"}, authority.ErrNotApprover)
	vote(financeVote("approver1"))
	s.send(pay("1", 500), gate.ErrPending)
	vote(financeVote("approver2"))
	s.send(pay("1", 500))
	records := readLedger(t, s.places)
	if intent := records[len(records)-2]; strings.Join(intent.By, " ") != "approver1 approver2" {
		t.Errorf("the intent does not name its approvers: %s", intent.Line)
	}
}

func TestRejectionReachesTheAgent(t *testing.T) {
	s := newService(t, askFinance)
	_, err := s.Dispatch(t.Context(), pay("1", 500), gate.Handler{Run: s.backend, Ask: func(ctx context.Context, a authority.Approval) error {
		vote := financeVote("approver1")
		vote.Comment = "wrong account\x1b[2J"
		_, err := s.Reject(ctx, a.ID, vote)
		return err
	}})
	wantError(t, err, gate.ErrDenied, authority.ErrRejected)
	failure, _ := errors.AsType[*gate.Error](err)
	if !strings.Contains(err.Error(), "wrong account") || strings.Contains(err.Error(), "\x1b") || failure.Approval == nil || failure.Decision.Verdict != action.Deny {
		t.Errorf("%q with %+v", err, failure.Ticket)
	}
	s.wantSent(0)
}

func TestHold(t *testing.T) {
	s := newService(t, askFinance)
	_, err := s.Dispatch(t.Context(), pay("1", 500), gate.Handler{Run: s.backend, Hold: 5 * time.Millisecond})
	wantError(t, err, gate.ErrPending)
	failure, _ := errors.AsType[*gate.Error](err)
	if !strings.Contains(err.Error(), "verge approve "+failure.Approval.ID) {
		t.Errorf("no next step in %q", err)
	}

	// A callback that nobody answers ends when the answer comes from elsewhere.
	s.dispatch(pay("1", 500), gate.Handler{Ask: func(ctx context.Context, a authority.Approval) error {
		s.approve(a.ID)
		<-ctx.Done()
		return ctx.Err()
	}})
	var approver sync.WaitGroup
	s.dispatch(pay("2", 500), gate.Handler{Hold: time.Minute, Ask: func(_ context.Context, a authority.Approval) error {
		approver.Go(func() { s.approve(a.ID) })
		return nil
	}})
	approver.Wait()

	broken := errors.New("no terminal")
	s.dispatch(pay("3", 500), gate.Handler{Ask: func(context.Context, authority.Approval) error { return broken }}, gate.ErrPending, broken)
	s.dispatch(pay("3", 500), gate.Handler{Ask: func(context.Context, authority.Approval) error { panic("oops") }}, gate.ErrPending)
	s.wantSent(2)
}

func TestCancelledCallNeverRuns(t *testing.T) {
	s := newService(t, askFinance)
	ctx, cancel := context.WithCancel(t.Context())
	h := s.approving(cancel)
	h.Run = s.backend
	ticket, err := s.Dispatch(ctx, pay("1", 500), h)
	wantError(t, err, gate.ErrAbandoned, context.Canceled)
	s.wantStory(ticket.ID, "decision:ask approval:pending approval:approved event")
	for _, call := range []action.Call{pay("2", 5), crmCall("read", "1")} {
		_, err = s.Dispatch(ctx, call, h)
		wantError(t, err, gate.ErrAbandoned, context.Canceled)
	}
	s.wantSent(0)
}

func TestUncoveredCalls(t *testing.T) {
	s := newService(t, "")
	undescribed, unattended := pay("1", 5), pay("1", 5)
	undescribed.Tool, unattended.Unattended = "mystery", true
	s.send(crmCall("read", "1"), gate.ErrPending)
	s.send(unattended, gate.ErrDenied)

	permissive := s.options()
	permissive.Permissive = true
	s.reopen(permissive)
	s.send(crmCall("read", "1"))
	for _, call := range []action.Call{crmCall("secret", "1"), pay("1", 5), undescribed} {
		s.send(call, gate.ErrPending)
	}
	s.wantSent(1)
}

// Law 9: what was decided, and shown, is what is dispatched.
func TestWhatWasDecidedIsDispatched(t *testing.T) {
	s := newService(t, askFinance)
	call := crmCall("pay", "1234567890123456789", `, "amount": 5.00e2`)
	var shown string
	s.dispatch(call, gate.Handler{Ask: func(_ context.Context, a authority.Approval) error {
		shown = string(a.Arguments)
		copy(call.Input, pay("9999999999999999999", 999).Input)
		s.approve(a.ID)
		return nil
	}})
	if want := `{"action":"pay","amount":500,"id":1234567890123456789}`; shown != want || s.sent[0] != want {
		t.Errorf("shown %s, sent %s, want %s", shown, s.sent[0], want)
	}
	for _, amount := range []string{`5,"amount":5000`, `"5000"`, `5} {"amount":5000`} {
		s.send(crmCall("pay", "1", `,"amount":`+amount), gate.ErrDenied)
	}
	s.wantSent(1)
}

// Law 10: a person is asked once, however many callers and doors the call has.
func TestPersonIsAskedOnce(t *testing.T) {
	t.Run("identical calls", func(t *testing.T) {
		s := newService(t, askFinance)
		const callers = 8
		var asked atomic.Int64
		h := gate.Handler{Run: s.backend, Ask: func(ctx context.Context, a authority.Approval) error {
			asked.Add(1)
			for len(readLedger(t, s.places)) <= callers { // until each has recorded its wait
				time.Sleep(time.Millisecond)
			}
			_, err := s.Approve(ctx, a.ID, financeVote("approver1"))
			return err
		}}
		var all sync.WaitGroup
		for range callers {
			all.Go(func() {
				if ticket, err := s.Dispatch(t.Context(), pay("1", 500), h); err != nil || string(ticket.Receipt) != "receipt 1" {
					t.Errorf("%q, %v", ticket.Receipt, err)
				}
			})
		}
		if all.Wait(); asked.Load() != 1 {
			t.Errorf("asked %d times", asked.Load())
		}
	})
	t.Run("two doors share the request", func(t *testing.T) {
		s := newService(t, askFinance)
		s.authorize(pay("1", 500), action.Deny)
		s.approve(s.onlyPending().ID)
		s.send(pay("1", 500))
	})
	t.Run("a rule and risk", func(t *testing.T) {
		s := newService(t, askFinance)
		s.send(crmCall("secret", "1"))
		s.approve(s.send(pay("1", 500), gate.ErrPending).Approval.ID)
		s.send(pay("1", 500))
	})
}
