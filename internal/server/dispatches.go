package server

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/authority"
)

// dispatch is a dispatch on the wire, where a receipt is JSON and not bytes.
type dispatch struct {
	authority.Dispatch
	Receipt jsontext.Value `json:"receipt,omitzero"`
}

func shown(d authority.Dispatch) dispatch {
	receipt := jsontext.Value(d.Receipt)
	if d.Owner = ""; len(receipt) == 0 {
		receipt = nil
	} else if !receipt.IsValid() { // another door's tool may return any text
		receipt, _ = jsontext.AppendQuote(nil, receipt) // bytes that are not UTF-8 are replaced
	}
	return dispatch{d, receipt}
}

// shownTo keeps a tool's answer for the agent that it was meant for.
func shownTo(who Principal, d authority.Dispatch) dispatch {
	if !who.owns(d.Request) || d.Machine != "" {
		d.Receipt = nil
	}
	return shown(d)
}

func (s *Server) listDispatches(w http.ResponseWriter, r *Request) error {
	query := r.URL.Query()
	filter := authority.Filter{State: authority.State(query.Get("state")), Session: query.Get("session"), Call: query.Get("call"), Record: query.Get("action")}
	if filter == (authority.Filter{}) {
		filter.State = authority.Unknown
	}
	states := []authority.State{authority.InFlight, authority.Succeeded, authority.Failed, authority.Unknown, authority.Unobserved}
	if filter.State != "" && !slices.Contains(states, filter.State) {
		return invalid("The parameter state must be %s.", either(states))
	}
	found, err := s.Gate().Dispatches(r.Context(), filter)
	if err != nil {
		return err
	}
	var list []dispatch
	for _, d := range found {
		if d.Receipt = nil; r.Who.sees(d.Request) {
			list = append(list, shown(d))
		}
	}
	ended := !slices.Contains([]authority.State{"", authority.InFlight, authority.Unknown}, filter.State)
	return replyHistory(w, r, list, ended && len(found) == authority.MaxHistory, func(d dispatch) string { return d.ID })
}

// dispatched returns the dispatch that the path names, if the caller may see it.
func (s *Server) dispatched(r *Request) (authority.Dispatch, error) {
	d, err := s.Gate().Dispatched(r.Context(), r.PathValue("id"))
	return d, conceal(authority.KindDispatch, r.Who.sees(d.Request), err)
}

func (s *Server) showDispatch(w http.ResponseWriter, r *Request) error {
	look := func() (authority.Dispatch, error) { return s.dispatched(r) }
	d, err := longPoll(s, r, look, func(d authority.Dispatch) bool { return d.State != authority.InFlight })
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, shownTo(r.Who, d))
}

type finding struct {
	State  authority.State `json:"state"`
	Detail string          `json:"detail"`
}

// check refuses a state other than success, failure and the further ones given.
func (f finding) check(further ...authority.State) error {
	if states := append([]authority.State{authority.Succeeded, authority.Failed}, further...); !slices.Contains(states, f.State) {
		return invalid(`The field "state" must be %s.`, either(states))
	}
	return nil
}

func (s *Server) receipt(w http.ResponseWriter, r *Request) error {
	var body struct {
		finding
		Receipt jsontext.Value `json:"receipt"`
		Erred   bool           `json:"erred"`
	}
	if err := r.Decode(&body); err != nil {
		return err
	}
	if body.Erred && body.State != authority.Unknown {
		return invalid(`The field "erred" goes only with the state unknown.`)
	}
	return s.settle(w, r, body.check(authority.Unknown), func(id string) (authority.Dispatch, error) {
		return s.Gate().Receipt(r.Context(), id, authority.Outcome{State: body.State, Detail: body.Detail, Receipt: body.Receipt, Erred: body.Erred})
	})
}

func (s *Server) outcome(w http.ResponseWriter, r *Request) error {
	var body finding
	if err := r.Decode(&body); err != nil {
		return err
	}
	return s.settle(w, r, body.check(authority.Unknown), func(id string) (authority.Dispatch, error) {
		return s.Gate().Observed(r.Context(), id, authority.Outcome{State: body.State, Detail: body.Detail, By: r.Who.Agent})
	})
}

func (s *Server) reconcile(w http.ResponseWriter, r *Request) error {
	var body finding
	if err := r.Decode(&body); err != nil {
		return err
	}
	return s.settle(w, r, body.check(), func(id string) (authority.Dispatch, error) {
		return s.Reconcile(r.Context(), r.Who, id, body.State, body.Detail)
	})
}

// settle applies a report to a dispatch that the caller may see, unless the report has a fault.
func (s *Server) settle(w http.ResponseWriter, r *Request, fault error, apply func(id string) (authority.Dispatch, error)) error {
	d, err := s.dispatched(r)
	if err == nil && r.Who.Is(Agent) && d.Machine != "" {
		err = Errorf(http.StatusForbidden, "An enrolled machine claimed this call, and only a machine reports on it.")
	}
	if err = cmp.Or(fault, err); err == nil {
		d, err = apply(d.ID)
	}
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, shownTo(r.Who, d))
}
