package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
)

// Handler is how a door runs a call. The gate calls its functions on the
// caller's goroutine, so they should return soon after their context ends.
type Handler struct {
	// Run runs t.Decision.Action.Arguments, never t.Call.Input, and without the
	// write credential if t.Degraded(). It returns the receipt. An error that does
	// not wrap [ErrNotDone] or [ErrAnswered] leaves a consequential call's outcome unknown.
	Run func(ctx context.Context, t *Ticket) ([]byte, error)
	// Observe, if set, looks whether a consequential call took effect: after a
	// success, for the record, and when a retry meets an unknown outcome, to settle
	// that. Failed lets the retry run, so it must mean that the call never will.
	Observe func(ctx context.Context, d authority.Dispatch) (authority.Outcome, error)

	// Ask, if set, is told of the approval that the call waits for. It may answer
	// through [Gate.Approve] or [Gate.Reject], or leave that to others. Its context
	// ends when someone else answers.
	Ask func(ctx context.Context, a authority.Approval) error
	// Hold is how long to wait for an answer, once Ask has returned.
	Hold time.Duration
	// Lease is how long Run may take. It defaults to the time that the caller's
	// context has left, or without a deadline to [authority.DefaultLease].
	Lease time.Duration
	// From, if set, reports whether the call came from the process with that id. If
	// that process's hook has decided on the call, nobody is asked a second time.
	From func(pid int) bool
}

// Dispatch takes a call through its whole life, and runs it at most once. After
// any wait the call is decided again, from the start.
//
// The ticket is never nil, and holds the receipt. Any error is an [*Error].
func (g *Gate) Dispatch(ctx context.Context, call action.Call, h Handler) (*Ticket, error) {
	call.Input = bytes.Clone(call.Input) // the caller may reuse its buffer during a wait
	now := g.look()
	how := attempt{spend: true, lease: h.Lease, hook: g.redeem(ctx, &call, h.From, now.epoch)}
	for observed := false; ; now = g.look() {
		if deadline, ok := ctx.Deadline(); ok && h.Lease == 0 {
			how.lease = max(time.Until(deadline), 0) + time.Second
		}
		t, err := now.step(ctx, call, how)
		how.id = t.ID
		switch {
		case t.Status == authority.Claimed:
			return t, g.run(ctx, t, h, cmp.Or(how.lease, authority.DefaultLease))
		case t.Status == authority.Joined, t.Status == authority.Replayed:
			return t, g.join(ctx, t)
		case t.Status == authority.Waiting:
			if err := g.hold(ctx, t, h, err); err != nil {
				return t, err
			}
			how.awaited = t.Approval.ID
		case errors.Is(err, authority.ErrUnknownOutcome) && h.Observe != nil && !observed:
			if done, err := g.resolve(ctx, t, h, err); done {
				return t, err
			}
			observed, how.id = true, ""
		default:
			return t, err
		}
	}
}

// run sends a claimed call, and reports on it however Run ends.
func (g *Gate) run(ctx context.Context, t *Ticket, h Handler, lease time.Duration) error {
	if err := ctx.Err(); err != nil {
		return t.fail(ErrAbandoned, errors.Join(err, g.withdraw(ctx, t, err)))
	}
	consequential, start, running := t.Decision.Needs.Consequential, time.Now(), ctx
	if consequential || h.Lease > 0 {
		// Past its lease the call counts as unknown and can be reconciled, so it must stop.
		var cancel context.CancelFunc
		running, cancel = context.WithTimeout(ctx, lease)
		defer cancel()
	}
	returned := false
	defer func() {
		if !returned { // runtime.Goexit, after which nobody is left to tell
			_ = g.report(ctx, t, authority.Outcome{State: authority.Unknown, Detail: "the tool ended its goroutine"}, time.Since(start))
		}
	}()
	err := guarded("the tool", func() (err error) {
		t.Receipt, err = h.Run(running, t)
		return err
	})
	returned = true

	outcome, kind := authority.Outcome{State: authority.Succeeded, Receipt: t.Receipt}, ErrIncomplete
	if err != nil {
		outcome.State, outcome.Detail, kind = authority.Unknown, quotable(err.Error()), ErrFailed
		switch {
		case errors.Is(err, ErrNotDone):
			outcome.State = authority.Failed
		case errors.Is(err, ErrAnswered):
			outcome.Erred, kind = true, ErrAnswered
		case consequential:
			kind = ErrUnknown
		}
	}
	err = errors.Join(err, g.report(ctx, t, outcome, time.Since(start)))
	if err == nil && consequential && t.Dispatch != nil && h.Observe != nil {
		_, err = g.observe(ctx, t, h)
	}
	if err != nil {
		return t.fail(kind, err)
	}
	return nil
}

// join gives a call the result of the identical one before it.
func (g *Gate) join(ctx context.Context, t *Ticket) error {
	first, err := g.AwaitDispatch(ctx, t.Dispatch.ID)
	if err != nil {
		return t.fail(ErrUnknown, fmt.Errorf("the wait for an identical call ended: %w", err))
	}
	t.Dispatch = &first
	return t.adopt()
}

// adopt makes the outcome of the ticket's dispatch the call's own.
func (t *Ticket) adopt() error {
	first := t.Dispatch
	switch t.Receipt = first.Receipt; {
	case first.State == authority.Failed:
		return t.fail(ErrFailed, &fault{ErrNotDone, errors.New(first.Detail)})
	case first.Erred:
		return t.fail(ErrAnswered, errors.New(first.Detail))
	case first.State != authority.Succeeded:
		return t.fail(ErrUnknown, errors.New(first.Detail))
	case first.ReceiptDropped:
		return t.fail(ErrIncomplete, fmt.Errorf("it was larger than %d MiB", authority.MaxBytes>>20))
	}
	return nil
}

// resolve asks the observer about the unknown outcome that refused a retry. If
// that call happened, it is the retry's result, and nothing runs again. The call
// is not done if it should be decided anew.
func (g *Gate) resolve(ctx context.Context, t *Ticket, h Handler, refused error) (done bool, err error) {
	first, err := g.observe(ctx, t, h)
	switch claim := t.claim(); {
	case err != nil:
		return true, t.fail(ErrDenied, errors.Join(t.cause, err))
	case first.State == authority.Unknown:
		return true, refused
	case first.State == authority.Failed, !claim.Repeats(first.Request), claim.Key != "" && first.Key != "":
		return false, nil // between two keys, the store knows a repeat from a new action
	}
	t.Status, t.Dispatch, t.cause = authority.Replayed, &first, nil
	t.conclude([]action.Reason{{Verdict: action.Allow, Message: "replayed: the identical call " + authority.Short(first.ID) + " was seen to have happened"}})
	if t.Decision.Needs.SensitiveRead {
		err = g.risk().Mark(g.options.Now(), g.subject(t))
	}
	if err = errors.Join(err, g.recordDecision(t)); err != nil {
		return true, t.fail(ErrIncomplete, err)
	}
	return true, t.adopt()
}

// observe asks the observer, and records its word. One that fails has found nothing.
func (g *Gate) observe(ctx context.Context, t *Ticket, h Handler) (authority.Dispatch, error) {
	var found authority.Outcome
	if err := guarded("the observer", func() (err error) {
		found, err = h.Observe(ctx, *t.Dispatch)
		return err
	}); err != nil {
		found = authority.Outcome{State: authority.Unknown, Detail: quotable(err.Error())}
	}
	t.Observed = &found
	return g.Observed(context.WithoutCancel(ctx), t.Dispatch.ID, found)
}

// guarded turns a panic in a door's function into an error.
func guarded(name string, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s panicked: %v", name, cause)
		}
	}()
	return work()
}
