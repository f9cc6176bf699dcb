package gate_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/ledger"
)

const crm = "mcp__crm__customer"

// crmTools describes a customer service, and says nothing of what is allowed.
const crmTools = `version: 1
tools:
  mcp__crm__customer:
    operation: action
    operations:
      read:   {effect: read, target: "customer/{id}"}
      secret: {effect: read, target: "customer/{id}", sensitive: true}
      send:   {effect: external, target: "customer/{id}"}
      pay:    {effect: external, target: "customer/{id}", amount: amount}
`

const (
	allowAll = "allow: [mcp__crm__customer]\n"
	// askFinance holds the payments above 100.
	askFinance = allowAll + "ask: [{rule: mcp__crm__customer, operation: pay, when: args.amount > 100, approvers: [finance]}]\n"
	budget     = "budgets: [{rule: mcp__crm__customer, operation: pay, amount: 10000, per: 24h}]\n"
)

// service is a gate with a real store, a clock that a test moves, and a backend
// that remembers what it was sent.
type service struct {
	*machine
	*gate.Gate
	t *testing.T

	ahead, opens          atomic.Int64
	storeDown, ledgerDown atomic.Bool
	mu                    sync.Mutex
	sent                  []string
}

func newService(t *testing.T, rules string) *service {
	t.Helper()
	s := &service{machine: newMachine(t), t: t}
	s.setRules(rules)
	s.reopen(s.options())
	return s
}

func (s *service) setRules(rules string) {
	s.write(s.t, filepath.Join(s.places.User, "policy.yaml"), crmTools+rules)
}

func (s *service) options() gate.Options {
	return gate.Options{
		Store: func(ctx context.Context, state string) (authority.Store, error) {
			if s.opens.Add(1); s.storeDown.Load() {
				return nil, errors.New("the disk is gone")
			}
			return sqlite.Open(ctx, state)
		},
		Append: func(state string, r *ledger.Record) error {
			if s.ledgerDown.Load() {
				return errors.New("the disk is full")
			}
			return ledger.Append(state, r)
		},
		Now: s.now,
	}
}

func (s *service) reopen(o gate.Options) {
	g := o.Open(s.places, s.project)
	s.t.Cleanup(func() { must(s.t, g.Close()) })
	if s.Gate = g; len(g.Problems()) > 0 {
		s.t.Fatal(g.Problems())
	}
}

func (s *service) now() time.Time          { return time.Now().Add(time.Duration(s.ahead.Load())) }
func (s *service) advance(d time.Duration) { s.ahead.Add(int64(d)) }

func crmCall(operation, id string, more ...string) action.Call {
	input := fmt.Sprintf(`{"action":%q,"id":%s%s}`, operation, id, strings.Join(more, ""))
	return action.Call{Client: "library", Agent: "clerk", User: "user1", Session: "s1", Tool: crm, Input: []byte(input)}
}

func pay(id string, amount int) action.Call {
	return crmCall("pay", id, fmt.Sprintf(`,"amount":%d`, amount))
}

func under(grant authority.Grant, call action.Call) action.Call {
	call.Grant, call.Agent = grant.ID, grant.Agent
	return call
}

func keyed(key string, call action.Call) action.Call {
	call.IdempotencyKey = key
	return call
}

// backend counts a call, and answers with its number.
func (s *service) backend(_ context.Context, t *gate.Ticket) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, string(t.Decision.Action.Arguments))
	return fmt.Appendf(nil, "receipt %d", len(s.sent)), nil
}

// dispatch sends a call, and fails the test unless its error matches all of want.
func (s *service) dispatch(call action.Call, h gate.Handler, want ...error) *gate.Ticket {
	s.t.Helper()
	if h.Run == nil {
		h.Run = s.backend
	}
	ticket, err := s.Dispatch(s.t.Context(), call, h)
	wantError(s.t, err, want...)
	return ticket
}

func (s *service) send(call action.Call, want ...error) *gate.Ticket {
	s.t.Helper()
	return s.dispatch(call, gate.Handler{}, want...)
}

func wantError(t *testing.T, err error, want ...error) {
	t.Helper()
	if err != nil && len(want) == 0 {
		t.Fatal(err)
	}
	for _, kind := range want {
		if !errors.Is(err, kind) {
			t.Fatalf("want %q, got %v", kind, err)
		}
	}
}

func (s *service) wantSent(n int) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sent) != n {
		s.t.Fatalf("want %d calls at the backend, got %q", n, s.sent)
	}
}

func financeVote(by string) authority.Vote {
	return authority.Vote{By: by, Groups: []string{"finance"}}
}

func (s *service) approve(id string) {
	s.t.Helper()
	_, err := s.Approve(s.t.Context(), id, financeVote("approver1"))
	must(s.t, err)
}

// approving is a callback that approves, and then does something else.
func (s *service) approving(then func()) gate.Handler {
	return gate.Handler{Ask: func(ctx context.Context, a authority.Approval) error {
		_, err := s.Approve(ctx, a.ID, financeVote("approver1"))
		then()
		return err
	}}
}

func (s *service) grant(agent string, limits authority.Limits, scope ...string) authority.Grant {
	s.t.Helper()
	grant, err := s.Grant(s.t.Context(), "user1", authority.Grant{
		Agent: agent, User: "user1", Purpose: "refunds", Task: "ticket-7", Scope: scope, Limits: limits, Expires: s.now().Add(48 * time.Hour),
	})
	must(s.t, err)
	return grant
}

func (s *service) delegate(parent authority.Grant, scope ...string) authority.Grant {
	s.t.Helper()
	grant, err := s.Delegate(s.t.Context(), "", parent.ID, authority.Grant{Agent: "junior", Scope: scope})
	must(s.t, err)
	return grant
}

func readLedger(t failer, places config.Places) (records []*ledger.Record) {
	t.Helper()
	must(t, ledger.NewReader(places.State, ledger.Filter{}).Rest(func(r *ledger.Record) error {
		records = append(records, r)
		return nil
	}))
	return records
}

// wantStory compares the records of one action, each as kind:verdict or kind:status.
func (s *service) wantStory(id, want string) {
	s.t.Helper()
	var steps []string
	for _, r := range readLedger(s.t, s.places) {
		if r.Action == id {
			steps = append(steps, strings.TrimSuffix(fmt.Sprintf("%s:%s%s", r.Kind, r.Verdict, r.Status), ":"))
		}
	}
	if got := strings.Join(steps, " "); got != want {
		s.t.Fatalf("the story of %q is\n%s\nwant\n%s", id, got, want)
	}
}
