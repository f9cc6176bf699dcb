package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/ledger"
)

// hold waits for the ticket's approval, and returns nil when the call should be
// decided again. Pending is the error to give if no answer comes.
func (g *Gate) hold(ctx context.Context, t *Ticket, h Handler, pending error) error {
	if h.Ask == nil && h.Hold <= 0 {
		return pending
	}
	var err error
	if h.Ask != nil {
		err = g.prompt(ctx, *t.Approval, h.Ask)
	}
	if err == nil && h.Hold > 0 {
		waiting, cancel := context.WithTimeout(ctx, h.Hold)
		_, _ = g.AwaitApproval(waiting, t.Approval.ID) // the look below tells how it ended
		cancel()
	}
	if ctx.Err() != nil {
		err = ctx.Err()
		if cause := context.Cause(ctx); !errors.Is(cause, err) {
			err = fmt.Errorf("%w (%w)", cause, err)
		}
		return g.giveUp(t, ErrAbandoned, err)
	}
	if err != nil {
		return g.giveUp(t, ErrPending, fmt.Errorf("asking for approval %s failed: %w", t.Approval.ID, err))
	}
	approval, err := g.Approval(ctx, t.Approval.ID)
	if err != nil {
		return g.giveUp(t, ErrDenied, err)
	}
	switch t.Approval = &approval; approval.State {
	case authority.ApprovalPending:
		return pending
	case authority.ApprovalExpired:
		return g.giveUp(t, ErrDenied, fmt.Errorf("approval %s %w; send the call again to ask anew", approval.ID, authority.ErrExpired))
	}
	return nil
}

// giveUp records that a held call will not run.
func (g *Gate) giveUp(t *Ticket, kind Failure, cause error) error {
	r := ledger.Step(ledger.KindEvent, t.Call, g.set.Project, ledger.Result{Error: cause.Error()})
	r.Event = "stopped waiting for approval"
	return t.fail(kind, errors.Join(cause, g.record(t.on(r))))
}

// prompt calls ask, unless the approval is answered first. Identical calls share
// an approval, and take turns so that a person is asked once.
func (g *Gate) prompt(ctx context.Context, a authority.Approval, ask func(context.Context, authority.Approval) error) error {
	turn := make(chan struct{})
	for {
		other, taken := g.prompts.LoadOrStore(a.ID, turn)
		if !taken {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer close(turn)
	defer g.prompts.Delete(a.ID)
	a, err := g.Approval(ctx, a.ID)
	if err != nil || a.State != authority.ApprovalPending {
		return err
	}

	asking, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		if _, err := g.AwaitApproval(asking, a.ID); err == nil {
			stop()
		}
	}()
	err = guarded("the callback", func() error { return ask(asking, a) })
	if asking.Err() != nil && errors.Is(err, context.Canceled) || errors.Is(err, authority.ErrNotPending) {
		return nil // someone else has answered, or the caller finds its own context ended
	}
	return err
}
