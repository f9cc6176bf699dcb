package verge_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/verge/verge"
)

type payment struct {
	Account int64       `json:"account"`
	Amount  json.Number `json:"amount"`
}

type account struct {
	Account int64 `json:"account"`
}

// world is a bank behind a guard, with a clock that a test can move.
type world struct {
	*verge.Guard
	t       testing.TB
	ctx     context.Context
	state   string
	pay     verge.Func[payment, string]
	balance verge.Func[account, int]
	// then, if set, runs once a payment is made, and gives its error.
	then  func(context.Context) error
	ahead atomic.Int64

	mu   sync.Mutex
	paid []payment
}

var alice = verge.Identity{User: "alice", Agent: "support", Session: "s1"}

func open(t testing.TB, options verge.Options) *world {
	t.Helper()
	if options.State == "" {
		options.State = t.TempDir()
	}
	w := &world{t: t, ctx: verge.WithIdentity(t.Context(), alice), state: options.State}
	options.Now = func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	var err error
	w.Guard, err = verge.Open(options)
	w.ok(err)
	t.Cleanup(func() { w.ok(w.Close()) })
	w.pay = define(w, w.payTool())
	w.balance = define(w, verge.Tool[account, int]{
		Name: "balance", Operations: []verge.Operation{{Effect: verge.Read, Target: "account/{account}"}},
		Run: func(context.Context, account) (int, error) { return 42, nil },
	})
	return w
}

func (w *world) payTool() verge.Tool[payment, string] {
	return verge.Tool[payment, string]{
		Name: "pay", Operations: []verge.Operation{{Effect: verge.External, Target: "account/{account}", Amount: "amount"}},
		Run: func(ctx context.Context, p payment) (string, error) {
			w.mu.Lock()
			w.paid = append(w.paid, p)
			receipt := fmt.Sprint("receipt ", len(w.paid))
			w.mu.Unlock()
			if w.then != nil {
				return receipt, w.then(ctx)
			}
			return receipt, nil
		},
	}
}

func define[In, Out any](w *world, tool verge.Tool[In, Out]) verge.Func[In, Out] {
	w.t.Helper()
	call, err := verge.Define(w.Guard, tool)
	w.ok(err)
	return call
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// is requires err to match each of the targets.
func (w *world) is(err error, targets ...error) {
	w.t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			w.t.Fatalf("got the error %v, want %q", err, target)
		}
	}
}

// stopped requires a call's error to match the targets, and none of the other kinds.
func (w *world) stopped(err error, targets ...error) verge.Error {
	w.t.Helper()
	w.is(err, targets...)
	for _, kind := range []error{verge.ErrDenied, verge.ErrPending, verge.ErrAbandoned, verge.ErrFailed, verge.ErrUnknown, verge.ErrIncomplete} {
		if errors.Is(err, kind) && !slices.Contains(targets, kind) {
			w.t.Fatalf("the error %v is also %q", err, kind)
		}
	}
	stop, ok := errors.AsType[*verge.Error](err)
	if !ok {
		w.t.Fatalf("the error %v is a %T", err, err)
	}
	return *stop
}

func (w *world) try(p payment) error {
	_, err := w.pay(w.ctx, p)
	return err
}

// pending requires a payment to wait, and returns the ID of its approval.
func (w *world) pending(p payment) string {
	w.t.Helper()
	return w.stopped(w.try(p), verge.ErrPending).Approval
}

func (w *world) approve(id string) {
	w.t.Helper()
	w.ok(w.Approve(w.ctx, id, verge.Answer{By: "bob"}))
}

func (w *world) wantPaid(want ...payment) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.paid, want) {
		w.t.Fatalf("the bank paid %v, want %v", w.paid, want)
	}
}

func (w *world) grant(scope ...string) string {
	w.t.Helper()
	id, err := w.Grant(w.ctx, verge.Grant{Agent: "support", User: "alice", Purpose: "refunds", Scope: scope, Expires: time.Now().Add(time.Hour)})
	w.ok(err)
	return id
}
