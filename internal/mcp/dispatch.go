package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/exact"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/memjson"
)

// flight is one action on its way through the gate. It can span several of the
// client's requests, since a server that asks for input or hands out a task has
// not yet given the outcome.
type flight struct {
	*session
	// exchange is the request that is due an answer.
	exchange *exchange
	call     action.Call
	// params builds a request's parameters around the arguments that were decided on.
	params func(decided jsontext.Value) object
	// lasting is set if the flight may outlast its first request, and so has a context of its own.
	lasting bool
	// last is the server's latest response.
	last *message
}

// followUp is a request that continues a parked flight.
type followUp struct {
	*exchange
	params func(decided jsontext.Value) object
}

// dispatch takes a request through the gate, and answers it.
func (s *session) dispatch(e *exchange, call action.Call, params func(decided jsontext.Value) object) error {
	if s.resume(followUp{e, params}, call) {
		return nil
	}
	f := &flight{session: s, exchange: e, call: call, params: params}
	var detach []func() bool
	t, err := s.Gate.Dispatch(e.ctx, call, gate.Handler{
		Hold: s.Hold, Lease: s.Timeout, From: e.from,
		Ask: func(_ context.Context, a authority.Approval) error {
			s.Log(call.Tool + " waits for approval: " + s.Gate.WhereToApprove(a.ID))
			// A held call whose client has left must never run.
			for _, client := range []context.Context{e.client, s.present} {
				detach = append(detach, context.AfterFunc(client, func() { e.cancel(errors.New("the client has left")) }))
			}
			return nil
		},
		Run: func(ctx context.Context, t *gate.Ticket) ([]byte, error) {
			held := len(detach) > 0
			for _, stop := range detach {
				stop()
			}
			if e.ctx.Err() != nil || held && (e.client.Err() != nil || s.present.Err() != nil) {
				return nil, notSent{errCancelled}
			}
			if e.method == "tools/call" && s.deniedByNewRoots(t.Call) {
				return nil, notSent{errors.New("the server has been given another root, from which a rule denies this call")}
			}
			if f.lasting = t.Dispatch != nil || t.Decision.Needs.Consequential; f.lasting {
				deadline, _ := ctx.Deadline() // the lease
				var cancel context.CancelFunc
				ctx, cancel = context.WithDeadline(s.life, deadline)
				defer cancel()
			}
			return f.run(ctx, t)
		},
	})
	for _, stop := range detach {
		stop()
	}
	if f.last == nil && (err == nil || errors.Is(err, gate.ErrAnswered) && t.Receipt != nil) && e.id != nil {
		// An identical call has answered this one.
		f.last, err = parseServer(t.Receipt)
	}
	switch {
	case f.last != nil && !errors.Is(err, gate.ErrUnknown):
		if errors.Is(err, gate.ErrIncomplete) {
			s.Log(err.Error())
		}
		s.answer(f.exchange, f.last)
	case e.id == nil:
		return err
	default:
		s.answer(f.exchange, s.refusal(f.exchange, err))
	}
	return nil
}

// run sends the decided request, and returns the receipt.
func (f *flight) run(ctx context.Context, t *gate.Ticket) ([]byte, error) {
	n := either
	if t.Degraded() {
		n = readOnly
	} else if t.Dispatch != nil || t.Call.Grant != "" {
		n = full // the store has answered, so authority holds again
	}
	if e := f.exchange; e.id == nil {
		return nil, f.tell(ctx, n, request(nil, e.method, f.params(t.Decision.Action.Arguments)))
	}
	for {
		m, err := f.round(ctx, n, t.Decision.Action.Arguments)
		if f.last = m; err != nil {
			return nil, err
		}
		f.watchTasks(f.exchange, m)
		task := taskOf(m)
		switch {
		case t.Dispatch != nil && m.result.text("resultType") == "input_required":
			if err := f.park(ctx, t); err != nil {
				return nil, err
			}
		case t.Decision.Needs.Consequential && task != "":
			return m.raw, f.awaitTask(ctx, task)
		case t.Decision.Needs.Consequential:
			// The client hears of it only once the outcome is kept. Otherwise its next
			// identical call would be taken for a retry of this one.
			return m.raw, outcome(m)
		default:
			f.answer(f.exchange, m)
			return m.raw, outcome(m)
		}
	}
}

// round sends the present request, and decides on any questions in the response.
func (f *flight) round(ctx context.Context, n need, arguments jsontext.Value) (*message, error) {
	e := f.exchange
	if f.lasting {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(e.ctx, func() { cancel(context.Cause(e.ctx)) })()
	}
	m, err := f.forward(ctx, e, n, f.params(arguments))
	if err != nil {
		return nil, err
	}
	for _, question := range members(m.result.get("inputRequests")) {
		fields := members(question.value)
		if err = errors.Join(m.result.spelt("inputRequests"), fields.spelt("method")); err == nil {
			err = f.permitQuestion(ctx, fields.text("method"))
		}
		if err != nil {
			return nil, unanswered(m, err)
		}
	}
	return m, nil
}

// outcome says what a response shows of a call. A server's own error, whether a
// tool's or the protocol's, is an answer: the call keeps what it spent, and can be
// tried again. Its text is output, and stays out of the record.
func outcome(m *message) error {
	if string(m.result.get("isError")) == "true" {
		return gate.ErrAnswered
	} else if m.failure == nil {
		return nil
	}
	err := fmt.Errorf("the server answered with error %d", m.code())
	switch m.code() {
	case codeParse, codeRequest, codeMethod, codeParams, codeHeaders, codeCapability, codeVersion, codeElicit:
		return notSent{err}
	case codeTimeout:
		return err // the server in turn gave up on someone else
	case codeClosed:
		if strings.Contains(strings.ToLower(m.failure.text("message")), "connection closed") {
			return err
		}
	}
	if refuses(m.status) {
		return notSent{err}
	} else if m.status > 500 {
		return err
	}
	return fmt.Errorf("%w: code %d", gate.ErrAnswered, m.code())
}

// unanswered is the error of a call that ends while the server waits for input. A
// server that keeps state for it may have begun the work.
func unanswered(m *message, cause error) error {
	if m.result.has("requestState") {
		return cause
	}
	return notSent{cause}
}

// flightKey is the same for requests that ask for the same action.
func flightKey(e *exchange, call action.Call) string {
	value, err := exact.Parse(call.Input)
	if err != nil {
		return ""
	}
	return string(value.AppendJSON(memjson.AppendQuote(memjson.AppendQuote(nil, e.method), subject(e.method, e.params))))
}

// park hands the server's question to the client, and waits for the request that
// follows it up. That is neither a duplicate nor a second use of an approval.
func (f *flight) park(ctx context.Context, t *gate.Ticket) error {
	key, next, question := flightKey(f.exchange, f.call), make(chan followUp, 1), f.last
	f.mu.Lock()
	f.parked[key] = next
	f.mu.Unlock()
	f.answer(f.exchange, question)
	f.last = nil

	var up followUp
	select {
	case up = <-next:
	case <-ctx.Done():
	case <-f.present.Done():
	}
	f.mu.Lock()
	if f.parked[key] == next {
		delete(f.parked, key)
	}
	if len(next) > 0 {
		up = <-next
	}
	f.mu.Unlock()
	if up.exchange == nil {
		return unanswered(question, errors.New("the server asked for input, and the client gave none"))
	}
	f.exchange, f.params = up.exchange, up.params
	// A rule may have changed meanwhile, or the grant been revoked.
	g := f.Gate.Current()
	if d := g.Check(t.Call); d.Verdict == action.Deny || d.Verdict == action.Degrade && !t.Degraded() {
		return unanswered(question, errors.New(g.Explain(t.Call, d)))
	}
	return nil
}

// resume gives a request to the flight that waits for it, if one does.
func (s *session) resume(up followUp, call action.Call) bool {
	s.mu.Lock()
	var next chan followUp
	if len(s.parked) > 0 && up.id != nil {
		key := flightKey(up.exchange, call)
		if next = s.parked[key]; next != nil {
			delete(s.parked, key)
			next <- up
		}
	}
	s.mu.Unlock()
	if next != nil {
		<-up.done
	}
	return next != nil
}

// taskOf returns the id of the task that a response hands out, in either revision's form.
func taskOf(m *message) string {
	if m.result.text("resultType") == "task" && m.result.has("taskId") {
		return m.result.text("taskId")
	}
	if m.result.has("content") {
		return ""
	}
	return members(m.result.get("task")).text("taskId")
}

// awaitTask hands a task to the client, and waits until the client has seen it end.
func (f *flight) awaitTask(ctx context.Context, task string) error {
	ended := make(chan error, 1)
	f.mu.Lock()
	f.tasks[task] = ended
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.tasks, task)
	}()
	f.answer(f.exchange, f.last)
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		if len(ended) > 0 {
			return <-ended
		}
		return errors.New("the server made it a task, whose end was never seen")
	}
}

// watchTasks looks for the end of a task in a response.
func (s *session) watchTasks(e *exchange, m *message) {
	if !strings.HasPrefix(e.method, "tasks/") || m.result == nil {
		return
	}
	var err error
	switch status := m.result.text("status"); {
	case status == "failed", status == "cancelled":
		err = fmt.Errorf("%w: its task ended as %s", gate.ErrAnswered, status)
	case e.method == "tasks/result":
		err = outcome(m)
	case status == "completed":
		err = outcome(&message{result: members(m.result.get("result"))})
	default:
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.tasks[e.params.text("taskId")] <- err:
	default:
	}
}

// refusal builds the answer to a call that gave no result. For a tool it is a tool
// error with the details in _meta, the one form that every client hands to the
// model even where the tool has an output schema.
func (s *session) refusal(e *exchange, err error) *message {
	failed, ok := errors.AsType[*gate.Error](err)
	if !ok {
		return failure(e.id, err)
	}
	details := object{{"status", quote(statusOf(failed.Kind))}, {"action", quote(failed.ID)}}
	if a := failed.Approval; a != nil {
		details = details.with("approval", quote(a.ID))
	}
	if d := failed.Dispatch; d != nil {
		details = details.with("dispatch", quote(d.ID))
	}
	if malformed := failed.Kind == gate.ErrDenied && !isExact(e.params.get("arguments")); malformed || e.method != "tools/call" {
		code := codeRefused
		if malformed {
			code = codeParams
		} else if failed.Kind == gate.ErrFailed || failed.Kind == gate.ErrUnknown {
			code = codeInternal
		}
		body := failure(e.id, &fault{code, err.Error()}).failure
		return response(e.id, "error", body.with("data", details.json()))
	}
	text := object{{"type", quote("text")}, {"text", quote(err.Error())}}
	result := object{{"content", array([]jsontext.Value{text.json()})}, {"isError", jsontext.Value("true")}, {"_meta", object{{"verge", details.json()}}.json()}}
	if e.stateless() {
		result = result.with("resultType", quote("complete"))
	}
	return response(e.id, "result", result)
}

// isExact reports whether arguments, if there are any, can be read in just one way.
func isExact(arguments jsontext.Value) bool {
	_, err := exact.Parse(arguments)
	return arguments.Kind() != '{' || err == nil
}

func statusOf(kind gate.Failure) string {
	switch kind {
	case gate.ErrPending:
		return "pending"
	case gate.ErrUnknown:
		return "unknown"
	case gate.ErrFailed, gate.ErrAbandoned, gate.ErrAnswered:
		return "failed"
	case gate.ErrIncomplete:
		return "incomplete"
	}
	return "denied"
}
