package verge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

// Call calls a defined tool by name, with a JSON object as a model wrote it.
// Empty input stands for {}. Any error is an [*Error], in words meant for the model.
func (g *Guard) Call(ctx context.Context, tool string, input json.RawMessage) (json.RawMessage, error) {
	return g.call(ctx, tool, func() (json.RawMessage, error) { return input, nil }, func(json.RawMessage) error { return nil })
}

// call is the way of every call. Encoding and decoding are part of it, so that the
// events report what the caller got.
func (g *Guard) call(ctx context.Context, name string, encode func() (json.RawMessage, error), decode func(json.RawMessage) error) (json.RawMessage, error) {
	g.mu.RLock()
	tool, closed := g.tools[name], g.closed
	if !closed {
		g.calls.Add(1)
		defer g.calls.Done()
	}
	g.mu.RUnlock()
	if closed {
		return nil, newError(ErrDenied, ErrClosed)
	}

	input, err := encode()
	if len(input) == 0 && err == nil || string(input) == "null" {
		input = json.RawMessage("{}")
	}
	event := Event{Kind: CallEvent, Time: g.options.Now(), Serial: g.serial.Add(1), Tool: name, Identity: IdentityFrom(ctx), Input: input}
	g.stream.publish(event)
	switch {
	case err != nil:
		event.Err = newError(ErrDenied, fmt.Errorf("%w: the arguments cannot be encoded: %w", ErrInvalid, err))
	case tool == nil:
		event.Err = newError(ErrDenied, fmt.Errorf("%w: there is no tool %.100q", ErrNotFound, name))
	default:
		var t *gate.Ticket
		t, event.Err = g.dispatch(ctx, tool, input, decode)
		event.Call, event.Output, event.Repeated = t.ID, t.Receipt, t.Status == authority.Joined || t.Status == authority.Replayed
	}
	event.Kind, event.Time = ResultEvent, g.options.Now()
	g.stream.publish(event)
	return event.Output, event.Err
}

func (g *Guard) dispatch(ctx context.Context, tool *definition, input json.RawMessage, decode func(json.RawMessage) error) (*gate.Ticket, error) {
	who := IdentityFrom(ctx)
	key, _ := ctx.Value(idempotencyKey{}).(string)
	// The key belongs to this call, and not to those that its handler makes.
	ctx = WithIdempotencyKey(ctx, "")

	var unusable error
	handler := gate.Handler{Hold: g.options.Wait, Run: func(ctx context.Context, t *gate.Ticket) ([]byte, error) {
		run := Run{Call: t.ID, IdempotencyKey: key, Degraded: t.Degraded()}
		if t.Decision.Needs.Consequential && !run.Degraded {
			run.Access = WriteAccess
		}
		// A grant fills in the names that the caller left out.
		ctx = WithIdentity(ctx, Identity{User: t.Call.User, Agent: t.Call.Agent, Session: t.Call.Session, Task: t.Call.Task, Grant: t.Call.Grant})
		ctx, err := g.equip(ctx, tool, run)
		if err != nil {
			return nil, NothingHappened(err)
		}
		output, err := tool.run(ctx, json.RawMessage(t.Decision.Action.Arguments))
		if errors.Is(err, errUnencodable) {
			unusable, err = err, nil
		}
		return output, verdictOf(err)
	}}
	if tool.observe != nil {
		handler.Observe = func(ctx context.Context, d authority.Dispatch) (authority.Outcome, error) {
			return g.observe(ctx, tool, d)
		}
	}
	if g.options.OnApproval != nil {
		handler.Ask = func(ctx context.Context, a authority.Approval) error {
			return g.options.OnApproval(ctx, g, approvalOf(a))
		}
	}

	t, err := g.gate.Dispatch(ctx, action.Call{
		Client: "library", ID: ledger.NewID(), Tool: tool.info.Name, Input: input, IdempotencyKey: key,
		User: who.User, Agent: who.Agent, Session: who.Session, Task: who.Task, Grant: who.Grant,
	}, handler)
	// A person who settles a call leaves no result.
	if len(t.Receipt) > 0 && unusable == nil {
		unusable = decode(t.Receipt)
	} else if unusable == nil && err == nil {
		unusable = errors.New("it was settled without a result")
	}
	if err == nil && unusable == nil {
		return t, nil
	}
	failure := &Error{err: err}
	if err == nil {
		failure = newError(ErrIncomplete, unusable)
	}
	if failure.Call = t.ID; t.Approval != nil {
		failure.Approval = t.Approval.ID
	}
	if t.Dispatch != nil {
		failure.Dispatch = t.Dispatch.ID
	}
	return t, failure
}

// observe puts an earlier call to the tool's observer, which may only read.
func (g *Guard) observe(ctx context.Context, tool *definition, d authority.Dispatch) (authority.Outcome, error) {
	ctx, err := g.equip(ctx, tool, Run{Call: d.Record, IdempotencyKey: d.Key})
	if err != nil {
		return authority.Outcome{}, err
	}
	switch output, err := tool.observe(ctx, json.RawMessage(d.Arguments)); {
	case err == nil, errors.Is(err, errUnencodable):
		return authority.Outcome{State: authority.Succeeded, Receipt: output}, nil
	case errors.Is(verdictOf(err), ErrNothingHappened):
		return authority.Outcome{State: authority.Failed, Detail: err.Error()}, nil
	default:
		return authority.Outcome{}, err
	}
}

// equip returns the context of a handler or observer.
func (g *Guard) equip(ctx context.Context, tool *definition, run Run) (context.Context, error) {
	var secret string
	if g.options.Credentials != nil {
		var err error
		if secret, err = g.options.Credentials(ctx, tool.info.Name, run.Access); err != nil {
			return nil, fmt.Errorf("there is no credential: %w", err)
		}
	}
	// Behind a pointer, the secret stays out of a printed context.
	return context.WithValue(ctx, runKey{}, &equipment{run, secret}), nil
}
