package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/tool"
)

// treatment is what the gateway does with a method.
type treatment uint8

const (
	// unknown methods are consequential calls, which need a rule or an approval.
	unknown treatment = iota
	// plumbing reaches no data, and passes.
	plumbing
	// listing gives names, and is empty where a rule denies it.
	listing
	// passive methods only read, by the protocol's word. They run unless a rule stops them.
	passive
	// special ones each have their own code.
	special
)

var clientMethods = map[string]treatment{
	"initialize": special, "server/discover": special, "tools/list": special, "tools/call": special,
	"resources/read": special, "resources/subscribe": special, "subscriptions/listen": special,
	"notifications/initialized": special, "notifications/cancelled": special,

	"ping": plumbing, "logging/setLevel": plumbing, "resources/unsubscribe": plumbing,
	"notifications/progress": plumbing, "notifications/roots/list_changed": plumbing, "notifications/tasks/status": plumbing,

	"resources/list": listing, "resources/templates/list": listing, "prompts/list": listing,

	"prompts/get": passive, "completion/complete": passive,
	"tasks/get": passive, "tasks/list": passive, "tasks/result": passive, "tasks/update": passive, "tasks/cancel": passive,
}

// handle acts on a client's request or notification. An error is its answer.
func (s *session) handle(e *exchange) (err error) {
	kind := clientMethods[e.method]
	if (e.id == nil) != strings.HasPrefix(e.method, "notifications/") {
		return faultf(codeRequest, "%.60q: a request must have an id, and a notification must not", e.method)
	}
	if e.params, err = s.screenResponses(e.params); err != nil {
		return err
	}
	switch kind {
	case unknown:
		for known := range clientMethods {
			// A lenient server would take this for the real one, whose rules it has not met.
			if strings.EqualFold(strings.TrimFunc(e.method, func(r rune) bool { return r <= ' ' || r == '/' }), known) {
				return faultf(codeMethod, "the method must be spelt %q", known)
			}
		}
		fallthrough
	case passive:
		return s.dispatch(e, s.methodCall(e.method, decidable(e.params), kind == passive), func(decided jsontext.Value) object {
			if e.params == nil {
				return nil
			}
			return append(members(decided), slices.DeleteFunc(slices.Clone(e.params), func(m member) bool { return !carried(m) })...)
		})
	case listing:
		return s.list(e)
	case plumbing:
		return s.pass(e, nil)
	}

	switch e.method {
	case "tools/call":
		return s.callTool(e)
	case "tools/list":
		return s.listTools(e)
	case "resources/read", "resources/subscribe":
		if e.method == "resources/subscribe" && e.stateless() {
			return faultf(codeMethod, "this revision has subscriptions/listen in place of resources/subscribe")
		} else if e.params.text("uri") == "" {
			return faultf(codeParams, `%s needs a "uri"`, e.method)
		}
		return s.dispatch(e, s.resourceCall(e.params.get("uri")), func(jsontext.Value) object { return e.params })
	case "subscriptions/listen":
		return s.listen(e)
	case "notifications/initialized":
		if err = s.pass(e, nil); err == nil {
			s.remember(func() { s.initialized = true })
		}
		return err
	}
	return s.pass(e, func(m *message) (*message, error) {
		if e.method == "initialize" && s.push != nil {
			s.remember(func() { s.handshake = &outgoing{method: e.method, params: e.params, meta: e.meta} })
		}
		s.noteGreeting(m)
		return s.reviewInstructions(m), nil
	})
}

// carried reports whether a parameter belongs to the protocol, and not to the
// action. These differ between a request and its retry.
func carried(m member) bool {
	return m.name == "_meta" || m.name == "requestState" || m.name == "inputResponses"
}

func decidable(params object) jsontext.Value {
	return slices.DeleteFunc(slices.Clone(params), carried).json()
}

// pass forwards a message that needs no decision. Edit, if set, is given a result.
func (s *session) pass(e *exchange, edit func(*message) (*message, error)) error {
	if e.id == nil {
		return s.tell(e.ctx, either, request(nil, e.method, e.params))
	}
	if e.header != nil {
		defer context.AfterFunc(e.client, func() { e.cancel(errCancelled) })()
	}
	m, err := s.forward(e.ctx, e, either, e.params)
	if err == nil && edit != nil && m.result != nil {
		m, err = edit(m)
	}
	if err == nil {
		s.answer(e, m)
	}
	return err
}

func (g *Gateway) newCall(tool string, input jsontext.Value) action.Call {
	call := g.Caller
	call.Client, call.Server, call.Tool, call.Input = "gateway", g.Name, tool, input
	return call
}

func (g *Gateway) toolCall(name string, input jsontext.Value) action.Call {
	return g.newCall(tool.MCPName(g.Name, name), input)
}

// methodCall names a method as if it were a tool: mcp__N__prompts/get. No tool's
// name has a slash in it, so a rule for one never covers the other.
func (g *Gateway) methodCall(method string, input jsontext.Value, passive bool) action.Call {
	if !strings.Contains(method, "/") {
		method = "method/" + method
	}
	call := g.newCall(tool.MCPName(g.Name, "")+method, input)
	call.Passive = passive
	return call
}

// resourceCall is the call that Claude Code would make, so that one rule governs both doors.
func (g *Gateway) resourceCall(uri jsontext.Value) action.Call {
	call := g.newCall("ReadMcpResourceTool", object{{"server", quote(g.Name)}, {"uri", uri}}.json())
	call.Passive = true
	return call
}

func (s *session) list(e *exchange) error {
	key, calls := "prompts", []action.Call{s.methodCall(e.method, []byte("{}"), true)}
	if e.method != "prompts/list" {
		key, calls = "resources", append(calls, s.newCall("ListMcpResourcesTool", object{{"server", quote(s.Name)}}.json()))
	}
	if e.method == "resources/templates/list" {
		key = "resourceTemplates"
	}
	return s.pass(e, func(m *message) (*message, error) {
		if !slices.ContainsFunc(calls, s.Gate.Current().AlwaysDenies) {
			return m, nil
		}
		return response(m.id, "result", private(m.result.with(key, array(nil)).with("nextCursor", nil))), nil
	})
}

// listen opens a subscription, if each resource in it may be read.
func (s *session) listen(e *exchange) error {
	wanted := members(e.params.get("notifications"))
	if err := wanted.spelt("resourceSubscriptions"); err != nil {
		return err
	}
	for _, uri := range elements(wanted.get("resourceSubscriptions")) {
		if err := s.permit(e.ctx, s.resourceCall(uri)); err != nil {
			return err
		}
	}
	return s.pass(e, nil)
}

// permit takes a call through the gate that has nothing to run.
func (s *session) permit(ctx context.Context, call action.Call) error {
	_, err := s.Gate.Dispatch(ctx, call, gate.Handler{Hold: s.Hold, Run: func(context.Context, *gate.Ticket) ([]byte, error) { return nil, nil }})
	if err != nil {
		return &fault{codeRefused, err.Error()}
	}
	return nil
}

// permitQuestion decides on something that the server asks of the client. The
// client has its own consent for those that the protocol knows, so they pass
// unless a rule stops them.
func (s *session) permitQuestion(ctx context.Context, method string) error {
	switch method {
	case "ping", "tasks/get", "tasks/list", "tasks/result", "tasks/cancel":
		return nil
	}
	known := method == "sampling/createMessage" || method == "elicitation/create" || method == "roots/list"
	return s.permit(ctx, s.methodCall(method, []byte("{}"), known))
}

// passQuestion passes on a server's request, or answers it with a refusal.
func (s *session) passQuestion(m *message, send func(*message)) {
	err := s.permitQuestion(s.present, m.method)
	s.mu.Lock()
	switch {
	case err != nil:
	case s.push == nil:
		err = faultf(codeMethod, "a client without a session takes no requests")
	case len(s.asked) >= maxInFlight:
		err = errors.New("the client has too many requests to answer")
	default:
		s.asked[idKey(m.id)] = m.method
	}
	s.mu.Unlock()
	if err == nil {
		send(m)
	} else if err = s.tell(s.life, either, failure(m.id, err)); err != nil && s.life.Err() == nil {
		s.Log("cannot tell the server of a refusal: " + err.Error())
	}
}

// passAnswer passes on the client's response to a request of the server's.
func (s *session) passAnswer(e *exchange) error {
	if s.takeAsked(e.id) == "" {
		return errors.New("the server has asked nothing under that id")
	}
	if e.failure != nil {
		return s.tell(e.ctx, either, response(e.id, "error", e.failure))
	}
	result, err := s.screenRoots(e.result)
	if err != nil {
		return errors.Join(err, s.tell(e.ctx, either, failure(e.id, err)))
	}
	return s.tell(e.ctx, either, response(e.id, "result", result))
}

// screenResponses screens the answers that a stateless follow-up carries.
func (s *session) screenResponses(params object) (object, error) {
	answers := members(params.get("inputResponses"))
	if answers == nil {
		return params, nil
	}
	for i, a := range answers {
		if result := members(a.value); result != nil {
			screened, err := s.screenRoots(result)
			if err != nil {
				return nil, err
			}
			answers[i].value = screened.json()
		}
	}
	return params.with("inputResponses", answers.json()), nil
}

// screenRoots leaves out the roots that the server may not be given. For some
// servers, roots replace the folders that they were started with.
func (s *session) screenRoots(result object) (object, error) {
	if err := result.spelt("roots"); err != nil || !result.has("roots") {
		return result, err
	}
	g := s.Gate.Current()
	kept := slices.DeleteFunc(elements(result.get("roots")), func(root jsontext.Value) bool {
		fields := members(root)
		offer := s.methodCall("roots/list", object{{"uri", quote(fields.text("uri"))}}.json(), false)
		if fields.spelt("uri") == nil && g.Offers(offer, fields.text("uri")) {
			noted := s.noteRoot(fields.text("uri"))
			if !noted {
				s.Log(fmt.Sprintf("a root was not given to the server, which has had the limit of %d; start the gateway again", maxRoots))
			}
			return !noted
		}
		s.Log("the root " + string(quote(fields.text("uri"))) + " was not given to the server; to allow it, add a Read rule for it, or allow " + offer.Tool)
		return true
	})
	return result.with("roots", array(kept)), nil
}
