package server

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/memjson"
)

// This file is the OpenID AuthZEN Authorization API 1.0. As that demands, and unlike
// the other routes, it ignores fields that it does not know, and an error's body is
// a bare message.

const evaluationPath, evaluationsPath = "/access/v1/evaluation", "/access/v1/evaluations"

type entity struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

type verb struct {
	Name       string         `json:"name"`
	Properties jsontext.Value `json:"properties"`
}

type question struct {
	Subject  *entity  `json:"subject"`
	Action   *verb    `json:"action"`
	Resource *entity  `json:"resource"`
	Context  *setting `json:"context"`
}

type answer struct {
	Decision bool `json:"decision"`
	Context  struct {
		ID      string         `json:"id,omitzero"`
		Verdict action.Verdict `json:"verdict,omitzero"`
		Code    string         `json:"code,omitzero"`
		Reason  string         `json:"reason,omitzero"`
		Error   *flaw          `json:"error,omitzero"`
	} `json:"context"`
}

// flaw is why a question could not be evaluated.
type flaw struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
}

func (s *Server) discovery(w http.ResponseWriter, _ *Request) error {
	return Reply(w, http.StatusOK, struct {
		Self  string `json:"policy_decision_point"`
		One   string `json:"access_evaluation_endpoint"`
		Batch string `json:"access_evaluations_endpoint"`
	}{s.URL(), s.URL() + evaluationPath, s.URL() + evaluationsPath})
}

func failText(w http.ResponseWriter, _ *Request, e *Error) { http.Error(w, e.Message, e.Status) }

func (q question) check() error {
	switch {
	case q.Subject == nil || q.Subject.Type == "" || q.Subject.ID == "":
		return invalid("An evaluation needs a subject, with a type and an id.")
	case q.Action == nil || q.Action.Name == "":
		return invalid("An evaluation needs an action, with a name.")
	case q.Resource == nil || q.Resource.Type == "" || q.Resource.ID == "":
		return invalid("An evaluation needs a resource, with a type and an id.")
	case len(q.Action.Properties) > 0 && q.Action.Properties.Kind() != '{' && q.Action.Properties.Kind() != 'n':
		return invalid("An action's properties must be an object.")
	}
	return nil
}

// shorthands spell the built-in tools as an action on a resource.
var shorthands = [...]struct{ action, resource, tool, field string }{
	{"read", "file", "Read", "file_path"},
	{"write", "file", "Write", "file_path"},
	{"execute", "command", "Bash", "command"},
	{"connect", "url", "WebFetch", "url"},
}

func (q question) call() (tool string, input jsontext.Value, err error) {
	if q.Resource.Type == "tool" && q.Action.Name == "call" {
		if q.Action.Properties.Kind() == '{' {
			input = q.Action.Properties
		}
		return q.Resource.ID, input, nil
	}
	for _, short := range shorthands {
		if short.action == q.Action.Name && short.resource == q.Resource.Type {
			input = append(make([]byte, 0, 24+len(q.Resource.ID)), '{')
			input = append(memjson.AppendQuote(input, short.field), ':')
			return short.tool, append(memjson.AppendQuote(input, q.Resource.ID), '}'), nil
		}
	}
	return "", nil, invalid("The action and the resource's type must be call and tool, read or write and file, execute and command, or connect and url.")
}

// evaluate answers one question. It fails only for the server's own trouble, or a
// token that has been revoked.
func (s *Server) evaluate(r *Request, q question) (a answer, err error) {
	g, call, err := s.understand(r.Who, q)
	if err != nil {
		e := Public(err)
		if e.Status >= http.StatusInternalServerError {
			return a, e
		}
		a.Context.Code, a.Context.Error = e.Code, &flaw{e.Status, e.Message}
		return a, nil
	}
	t, err := g.Evaluate(r.Context(), call, func() (err error) {
		if r.remembered {
			r.remembered = false
			_, err = s.bearer(r, r.began, false)
		}
		return err
	})
	if a.Context.Code, err = refusalCode(t, err); err != nil {
		return a, err
	}
	verdict := t.Decision.Verdict
	a.Decision, a.Context.ID, a.Context.Verdict = verdict == action.Allow, t.ID, verdict
	r.consequential = r.consequential || a.Decision && t.Decision.Needs.Consequential
	if !a.Decision {
		a.Context.Code, a.Context.Reason = cmp.Or(a.Context.Code, "needs_approval"), g.Explain(t.Call, t.Decision)
	}
	s.counts.decided(verdict)
	return a, nil
}

func (s *Server) understand(who Principal, q question) (*gate.Gate, action.Call, error) {
	// The subject is only compared. The call is always judged as the token's.
	if *q.Subject != (entity{"agent", who.Agent}) && *q.Subject != (entity{"user", who.Name}) {
		return nil, action.Call{}, Errorf(http.StatusForbidden, "This token speaks only for the agent %q and the user %q.", who.Agent, who.Name)
	}
	tool, input, err := q.call()
	if err != nil {
		return nil, action.Call{}, err
	}
	var in setting
	if q.Context != nil {
		in = *q.Context
	}
	return s.prepare(who, tool, input, in)
}

func (s *Server) evaluation(w http.ResponseWriter, r *Request) error {
	var q question
	if err := r.decode(&q); err != nil {
		return err
	}
	return s.answerOne(w, r, q)
}

func (s *Server) answerOne(w http.ResponseWriter, r *Request, q question) error {
	if err := q.check(); err != nil {
		return err
	}
	a, err := s.evaluate(r, q)
	if err == nil {
		err = s.commit(r)
	}
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, &a)
}

// commit waits until the request's records are kept, and are in the database if its
// answer lets anything change. Those of a whole batch share one commit.
func (s *Server) commit(r *Request) error {
	if !r.consequential {
		return s.DB.Keep()
	}
	return s.DB.Flush()
}

func (s *Server) evaluations(w http.ResponseWriter, r *Request) error {
	var body struct {
		question
		Evaluations []question `json:"evaluations"`
		Options     struct {
			Semantic string `json:"evaluations_semantic"`
		} `json:"options"`
	}
	if err := r.decode(&body); err != nil {
		return err
	}
	semantic, questions := cmp.Or(body.Options.Semantic, "execute_all"), body.Evaluations
	switch {
	case semantic != "execute_all" && semantic != "deny_on_first_deny" && semantic != "permit_on_first_permit":
		return invalid("The option evaluations_semantic must be execute_all, deny_on_first_deny or permit_on_first_permit.")
	case len(questions) == 0:
		return s.answerOne(w, r, body.question)
	case len(questions) > maxBatch:
		return Errorf(http.StatusRequestEntityTooLarge, "A batch holds at most %d evaluations.", maxBatch)
	}
	var size int
	for i, q := range questions {
		q = question{cmp.Or(q.Subject, body.Subject), cmp.Or(q.Action, body.Action), cmp.Or(q.Resource, body.Resource), cmp.Or(q.Context, body.Context)}
		if err := q.check(); err != nil {
			return invalid("/evaluations/%d: %v", i, err)
		}
		questions[i] = q
		size += len(q.Action.Properties) + len(q.Resource.ID)
	}
	// Defaults must not turn a small body into a large job.
	if int64(size) > s.limits.Body {
		return Errorf(http.StatusRequestEntityTooLarge, "With its defaults filled in, the batch is larger than %d bytes.", s.limits.Body)
	}
	s.requests.take(r.began, r.Who.Credential, len(questions)-1)

	var reply struct {
		Evaluations []answer `json:"evaluations"`
	}
	for _, q := range questions {
		a, err := s.evaluate(r, q)
		if err = cmp.Or(err, r.Context().Err()); err != nil {
			return err
		}
		reply.Evaluations = append(reply.Evaluations, a)
		if a.Decision && semantic == "permit_on_first_permit" || !a.Decision && semantic == "deny_on_first_deny" {
			break
		}
	}
	if err := s.commit(r); err != nil {
		return err
	}
	return Reply(w, http.StatusOK, &reply)
}
