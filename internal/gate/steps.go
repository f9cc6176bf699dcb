package gate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/ledger"
)

// These are the steps of [Gate.Dispatch], for a door whose caller runs the tool.
// Each stands on ids alone, so different processes can take them.

// Decide says whether a call could be claimed now, records that, and asks for
// approval if the call needs it. It spends nothing, and lets nothing run.
//
// The ticket is never nil. Its status is Ready, Joined or Replayed, or else the
// error is an [*Error] of the kind [ErrPending], [ErrDenied] or [ErrAbandoned].
func (g *Gate) Decide(ctx context.Context, call action.Call) (*Ticket, error) {
	return g.look().step(ctx, call, attempt{})
}

// AwaitApproval returns an approval once it is no longer pending.
func (g *Gate) AwaitApproval(ctx context.Context, id string) (authority.Approval, error) {
	return stored(ctx, g.shared, func(store authority.Store, _ time.Time) (authority.Approval, error) {
		return authority.AwaitApproval(ctx, store, g.options.Now, id)
	})
}

// Claim is Decide at the moment of dispatch. If the status is Claimed, the intent
// is durable: run Decision.Action.Arguments once, within the lease, and report
// with [Gate.Receipt]. A ticket without a Dispatch is a read that needs no report.
func (g *Gate) Claim(ctx context.Context, call action.Call, lease time.Duration) (*Ticket, error) {
	return g.look().step(ctx, call, attempt{spend: true, lease: lease, remote: true})
}

// AwaitDispatch returns a dispatch once it is no longer in flight.
func (g *Gate) AwaitDispatch(ctx context.Context, id string) (authority.Dispatch, error) {
	return stored(ctx, g.shared, func(store authority.Store, _ time.Time) (authority.Dispatch, error) {
		return authority.AwaitDispatch(ctx, store, g.options.Now, id)
	})
}

// Receipt takes the report of whoever ran a claimed call. Failed gives back what
// the call spent, so it is only for a call that is known not to have happened.
func (g *Gate) Receipt(ctx context.Context, dispatch string, outcome authority.Outcome) (authority.Dispatch, error) {
	return stored(ctx, g.shared, func(store authority.Store, now time.Time) (authority.Dispatch, error) {
		d, err := store.Finish(ctx, now, dispatch, outcome)
		if err != nil {
			return d, err
		}
		return d, g.record(g.dispatchRecord(ledger.KindReceipt, d, outcome))
	})
}

// Observed records what an observer found of a call's effect. If the call's
// outcome was unknown, Succeeded or Failed settles it.
func (g *Gate) Observed(ctx context.Context, dispatch string, outcome authority.Outcome) (authority.Dispatch, error) {
	d, err := g.Dispatched(ctx, dispatch)
	if err != nil {
		return d, err
	}
	outcome.By = cmp.Or(outcome.By, "observer")
	if outcome.State != authority.Succeeded && outcome.State != authority.Failed {
		outcome.State = authority.Unknown
	}
	if err := g.record(g.dispatchRecord(ledger.KindOutcome, d, outcome)); err != nil {
		return d, err
	}
	if outcome.State == authority.Unknown || d.State != authority.Unknown && d.State != authority.Unobserved {
		return d, nil
	}
	if d, err = g.Reconcile(ctx, dispatch, outcome); errors.Is(err, authority.ErrSettled) {
		return g.Dispatched(ctx, dispatch)
	}
	return d, err
}

// step takes a dispatched call as far as it can go without waiting.
func (m moment) step(ctx context.Context, call action.Call, how attempt) (*Ticket, error) {
	g := m.gate
	call.Dispatched, call.Mode, call.Dir = true, cmp.Or(call.Mode, action.ModeDefault), cmp.Or(call.Dir, g.set.Project)
	t := g.weighBehind(ctx, &Ticket{Call: call, plain: m.plain()}, how.hook)
	t.ID = cmp.Or(how.id, ledger.NewID())
	if err := ctx.Err(); err != nil {
		t.refuse(err, "")
	}
	if g.settle(ctx, t, how); !how.refetched && g.outdated(t) {
		how.refetched = true
		return g.look().step(ctx, call, how)
	}

	gets := t.Status == authority.Claimed || t.Status == authority.Joined || t.Status == authority.Replayed
	claimed := t.Status == authority.Claimed
	if gets && t.Decision.Needs.SensitiveRead {
		if err := g.risk().Mark(g.options.Now(), g.subject(t)); err != nil {
			t.refuse(err, "Run verge doctor.")
		}
	}
	err := g.recordDecision(t)
	if err == nil && t.Status == authority.Claimed && t.Decision.Needs.Consequential {
		err = g.record(t.on(ledger.Step(ledger.KindIntent, t.Call, g.set.Project, ledger.Result{})))
	}
	if err != nil {
		t.refuse(errors.Join(t.cause, err), "Run verge doctor.")
	}

	switch {
	case t.Status == authority.Waiting:
		return t, &Error{ErrPending, t, nil, g.Explain(t.Call, t.Decision)}
	case t.Status != "":
		return t, nil
	case claimed:
		t.cause = errors.Join(t.cause, g.withdraw(ctx, t, t.cause))
	case ctx.Err() != nil && errors.Is(t.cause, ctx.Err()):
		return t, t.fail(ErrAbandoned, t.cause)
	}
	return t, &Error{ErrDenied, t, t.cause, g.Explain(t.Call, t.Decision)}
}

// withdraw gives back the claim of a call that will not leave after all.
func (g *Gate) withdraw(ctx context.Context, t *Ticket, why error) error {
	return g.report(ctx, t, authority.Outcome{State: authority.Failed, Detail: "it was never sent: " + why.Error()}, 0)
}

// report keeps a claimed call's receipt, in the ledger even if the store fails.
// A caller who has given up must not cost the record.
func (g *Gate) report(ctx context.Context, t *Ticket, outcome authority.Outcome, took time.Duration) (err error) {
	result := ledger.Result{Status: ledger.Status(outcome.State), Duration: took, Error: outcome.Detail}
	if t.Dispatch != nil {
		ctx = context.WithoutCancel(ctx)
		var d authority.Dispatch
		d, err = stored(ctx, g.shared, func(store authority.Store, now time.Time) (authority.Dispatch, error) {
			kept := outcome
			if !t.Decision.Needs.Consequential {
				kept.Receipt = nil // no call joins or replays a read, and it may be sensitive
			}
			return store.Finish(ctx, now, t.Dispatch.ID, kept)
		})
		if err == nil {
			t.Dispatch = &d
		}
	}
	if outcome.Erred || outcome.State == authority.Unknown && !t.Decision.Needs.Consequential {
		result.Status = ledger.Failed
	}
	var receipt *ledger.Record
	if result.Error == "" && t.recorded != nil {
		receipt = t.recorded.Then(ledger.KindReceipt, result.Status, took) // nothing on its trail has changed
	} else {
		receipt = t.on(ledger.Step(ledger.KindReceipt, t.Call, g.set.Project, result))
	}
	return errors.Join(err, g.record(receipt.WithReceipt(outcome.Receipt)))
}

// stored runs work on the store, at the present time.
func stored[T any](ctx context.Context, s *shared, work func(authority.Store, time.Time) (T, error)) (T, error) {
	store, err := s.store(ctx)
	if err != nil {
		return *new(T), err
	}
	return work(store, s.options.Now())
}
