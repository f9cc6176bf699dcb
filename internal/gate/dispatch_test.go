package gate_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

func failing(err error) gate.Handler {
	return gate.Handler{Run: func(context.Context, *gate.Ticket) ([]byte, error) { return nil, err }}
}

func finding(state authority.State) gate.Handler {
	return gate.Handler{Observe: func(context.Context, authority.Dispatch) (authority.Outcome, error) {
		return authority.Outcome{State: state, Receipt: []byte("seen")}, nil
	}}
}

func TestUnknownOutcomeRefusesTheRetry(t *testing.T) {
	for name, h := range map[string]gate.Handler{
		"error": failing(errors.New("connection reset")),
		"panic": {Run: func(context.Context, *gate.Ticket) ([]byte, error) { panic("oops") }},
		"timeout": {Lease: time.Millisecond, Run: func(ctx context.Context, _ *gate.Ticket) ([]byte, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newService(t, allowAll+budget)
			first := s.dispatch(pay("1", 9000), h, gate.ErrUnknown, authority.ErrUnknownOutcome)
			s.send(pay("1", 9000), gate.ErrDenied, authority.ErrUnknownOutcome)
			s.send(pay("2", 9000), authority.ErrBudget)
			_, err := s.Reconcile(t.Context(), first.Dispatch.ID, authority.Outcome{State: authority.Failed, By: "user1"})
			must(t, err)
			s.send(pay("1", 9000))
			s.wantSent(1)
			s.wantStory(first.ID, "decision:allow intent receipt:unknown decision:deny reconciliation:failed")
		})
	}
}

func TestToolThatEndsItsGoroutine(t *testing.T) {
	s := newService(t, allowAll)
	var caller sync.WaitGroup
	caller.Go(func() {
		s.dispatch(pay("1", 5), gate.Handler{Run: func(context.Context, *gate.Ticket) ([]byte, error) {
			runtime.Goexit()
			return nil, nil
		}})
	})
	caller.Wait()
	s.send(pay("1", 5), authority.ErrUnknownOutcome)
}

func TestErrorsThatLeaveNothingUnknown(t *testing.T) {
	s := newService(t, allowAll+budget)
	declined := errors.New("card declined")
	s.dispatch(pay("1", 9000), failing(fmt.Errorf("%w: %w", gate.ErrNotDone, declined)), gate.ErrFailed, declined)
	s.send(pay("1", 9000))
	read := s.dispatch(crmCall("read", "1"), failing(declined), gate.ErrFailed, declined)
	s.send(crmCall("read", "1"))
	s.wantStory(read.ID, "decision:allow receipt:failed")
}

func TestObserver(t *testing.T) {
	s := newService(t, allowAll)
	lost := failing(errors.New("connection reset"))
	s.wantStory(s.dispatch(pay("1", 5), finding(authority.Succeeded)).ID, "decision:allow intent receipt:succeeded outcome:succeeded")

	for _, call := range []action.Call{pay("2", 5), keyed("k", pay("3", 5))} {
		s.dispatch(call, lost, gate.ErrUnknown)
		s.dispatch(call, finding(authority.Unknown), gate.ErrDenied, authority.ErrUnknownOutcome)
		s.dispatch(call, gate.Handler{Observe: func(context.Context, authority.Dispatch) (authority.Outcome, error) {
			return authority.Outcome{State: authority.Failed}, errors.New("no answer")
		}}, gate.ErrDenied, authority.ErrUnknownOutcome)
		if retry := s.dispatch(call, finding(authority.Succeeded)); string(retry.Receipt) != "seen" || retry.Status != authority.Replayed {
			t.Errorf("%+v", retry)
		}
	}
	s.wantSent(1)
	s.dispatch(pay("4", 5), lost, gate.ErrUnknown)
	s.dispatch(pay("4", 5), finding(authority.Failed))
	s.wantSent(2)
}

func TestIdenticalCallJoinsTheFirst(t *testing.T) {
	s := newService(t, allowAll)
	var second sync.WaitGroup
	first := s.dispatch(pay("1", 5), gate.Handler{Run: func(ctx context.Context, ticket *gate.Ticket) ([]byte, error) {
		s.wantStory(ticket.ID, "decision:allow intent")
		second.Go(func() {
			joined, err := s.Dispatch(t.Context(), pay("1", 5), gate.Handler{Run: s.backend})
			if err != nil || joined.Status != authority.Joined || string(joined.Receipt) != "receipt 1" {
				t.Errorf("%+v, %v", joined, err)
			}
		})
		for len(readLedger(t, s.places)) < 3 {
			time.Sleep(time.Millisecond)
		}
		return s.backend(ctx, ticket)
	}})
	second.Wait()
	s.wantSent(1)
	s.wantStory(first.ID, "decision:allow intent decision:allow receipt:succeeded")
	s.send(pay("1", 5))
	s.wantSent(2)
}

func TestIdempotencyKey(t *testing.T) {
	s := newService(t, askFinance)
	call := keyed("k", pay("1", 500))
	s.dispatch(call, s.approving(func() {}))
	if again := s.send(call); again.Status != authority.Replayed || string(again.Receipt) != "receipt 1" {
		t.Errorf("%+v", again)
	}
	s.send(keyed("k", pay("2", 5)), gate.ErrDenied, authority.ErrKeyReused)
	s.setRules("deny: [" + crm + "]\n")
	s.send(call, gate.ErrDenied)
	s.wantSent(1)
}

func TestNothingLeavesOrIsLostUnrecorded(t *testing.T) {
	s := newService(t, allowAll+budget)
	s.ledgerDown.Store(true)
	s.send(pay("1", 9000), gate.ErrDenied, gate.ErrUnrecorded)
	s.send(crmCall("read", "1"), gate.ErrDenied, gate.ErrUnrecorded)
	s.wantSent(0)
	s.ledgerDown.Store(false)
	ticket := s.dispatch(pay("1", 9000), gate.Handler{Run: func(ctx context.Context, ticket *gate.Ticket) ([]byte, error) {
		s.ledgerDown.Store(true)
		return s.backend(ctx, ticket)
	}}, gate.ErrIncomplete, gate.ErrUnrecorded)
	if string(ticket.Receipt) != "receipt 1" {
		t.Errorf("%+v", ticket)
	}
}

func TestCancelledBetweenClaimAndRun(t *testing.T) {
	s := newService(t, allowAll+budget)
	ctx, cancel := context.WithCancel(t.Context())
	options := s.options()
	options.Append = func(state string, r *ledger.Record) error {
		if r.Kind == ledger.KindIntent {
			cancel()
		}
		return ledger.Append(state, r)
	}
	s.reopen(options)
	_, err := s.Dispatch(ctx, pay("1", 9000), gate.Handler{Run: s.backend})
	wantError(t, err, gate.ErrAbandoned, context.Canceled)
	s.send(pay("1", 9000))
	s.wantSent(1)
}

func TestSteps(t *testing.T) {
	s, ctx, call := newService(t, askFinance), t.Context(), pay("1", 500)
	waiting, err := s.Decide(ctx, call)
	wantError(t, err, gate.ErrPending)
	s.approve(waiting.Approval.ID)
	if ready, err := s.Decide(ctx, call); err != nil || ready.Status != authority.Ready {
		t.Fatal(ready, err)
	}
	claimed, err := s.Claim(ctx, call, time.Minute)
	must(t, err)

	// The claim outlasts the gate that made it, until its lease ends.
	must(t, s.Close())
	s.reopen(s.options())
	if again, err := s.Claim(ctx, call, time.Minute); err != nil || again.Status != authority.Joined {
		t.Fatal(again, err)
	}
	s.advance(time.Minute)
	_, err = s.Claim(ctx, call, time.Minute)
	wantError(t, err, authority.ErrUnknownOutcome)
	_, err = s.Receipt(ctx, claimed.Dispatch.ID, authority.Outcome{State: authority.Succeeded})
	must(t, err)
	_, err = s.Observed(ctx, claimed.Dispatch.ID, authority.Outcome{State: authority.Succeeded})
	must(t, err)
	s.wantStory(waiting.ID, "decision:ask approval:pending approval:approved decision:allow decision:allow intent "+
		"decision:allow decision:deny receipt:succeeded outcome:succeeded")
}

func TestPlainReadTouchesNoDatabase(t *testing.T) {
	s := newService(t, askFinance+budget)
	s.wantStory(s.send(crmCall("read", "1")).ID, "decision:allow receipt:succeeded")
	if s.opens.Load() > 0 {
		t.Error("the store was opened")
	}
}

func TestGateFollowsThePolicyFiles(t *testing.T) {
	s, loads := newService(t, allowAll), 0
	options := s.options()
	options.Load = func(places config.Places, project string) *config.Set {
		loads++
		return config.Load(places, project)
	}
	s.reopen(options)
	read := crmCall("read", "1")
	settle := func() {
		t.Helper()
		for _, path := range s.Config().Sources() {
			_ = os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)) // most do not exist
		}
		s.send(read)
		s.send(read) // a repository's file brings its trust record into the watch
		before := loads
		if s.send(read); loads != before {
			t.Fatal("unchanged files were read again")
		}
	}
	settle()
	s.write(t, ".verge/policy.yaml", "version: 1\ndeny: ["+crm+"]\n")
	s.send(read, gate.ErrDenied)
	must(t, os.Remove(s.path(".verge/policy.yaml")))
	settle()
	// The file keeps its size, and may keep its time.
	for range 20 {
		s.setRules(strings.Replace(allowAll, "allow:", "deny: ", 1))
		s.send(read, gate.ErrDenied)
		s.setRules(allowAll)
		s.send(read)
	}
	s.setRules(allowAll + "denny: [")
	s.send(read, gate.ErrDenied)
}

func BenchmarkDispatch(b *testing.B) {
	for name, call := range map[string]action.Call{"read": crmCall("read", "1"), "write": pay("1", 5)} {
		b.Run(name, func(b *testing.B) {
			m := emptyMachine(b)
			m.write(b, m.places.User+"/policy.yaml", crmTools+askFinance)
			g := withSQLite().Open(m.places, m.project)
			defer g.Close()
			for b.Loop() {
				_, err := g.Dispatch(b.Context(), call, failing(nil))
				must(b, err)
			}
		})
	}
}
