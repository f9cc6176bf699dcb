package verge_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/verge/verge"
)

const oneThousand = "allow: [pay]\nbudgets: [{rule: pay, amount: 1000, per: 24h}]"

func TestModesAndLists(t *testing.T) {
	both := []string{"balance", "pay"}
	for name, c := range map[string]struct {
		options           verge.Options
		read, secret, pay error
	}{
		"strict":     {verge.Options{}, verge.ErrPending, verge.ErrPending, verge.ErrPending},
		"permissive": {verge.Options{Mode: verge.Permissive}, nil, verge.ErrPending, verge.ErrPending},
		"allowed":    {verge.Options{AllowedTools: both}, nil, verge.ErrPending, nil},
		"disallowed": {verge.Options{Mode: verge.Permissive, AllowedTools: both, DisallowedTools: both}, verge.ErrDenied, verge.ErrPending, verge.ErrDenied},
		"asked":      {verge.Options{Mode: verge.Permissive, AllowedTools: both, Policy: "ask: [balance, pay]"}, verge.ErrPending, verge.ErrPending, verge.ErrPending},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t, c.options)
			w.is(w.try(payment{1, "5"}), c.pay)
			_, err := w.balance(w.ctx, account{1})
			w.is(err, c.read)
			_, err = define(w, verge.Tool[account, int]{Name: "pin", Operations: []verge.Operation{{Effect: verge.Read, Sensitive: true}}, Run: w.balance})(w.ctx, account{1})
			w.is(err, c.secret)
			_, err = define(w, verge.Tool[account, int]{Name: "undescribed", Run: w.balance})(w.ctx, account{1})
			w.is(err, verge.ErrPending)
		})
	}
}

func TestHandlerGetsTheDecidedArguments(t *testing.T) {
	var shown json.RawMessage
	w := open(t, verge.Options{OnApproval: func(ctx context.Context, g *verge.Guard, a verge.Approval) error {
		shown = a.Arguments
		return g.Approve(ctx, a.ID, verge.Answer{By: "bob"})
	}})
	define(w, verge.Tool[map[string]any, map[string]any]{Name: "echo", Run: func(_ context.Context, in map[string]any) (map[string]any, error) { return in, nil }})
	got, err := w.Call(w.ctx, "echo", []byte(` {"id": 1234567890123456789, "amount": 1.50e2, "name": "\u0041"}`))
	if want := `{"amount":150,"id":1234567890123456789,"name":"A"}`; err != nil || string(got) != want || string(shown) != want {
		t.Errorf("the approver saw %s and the handler %s (%v), want %s", shown, got, err, want)
	}
}

func TestBadArgumentsReachNobody(t *testing.T) {
	// The second policy describes the tool itself, and the schema from Go still holds.
	for _, policy := range []string{"", "tools: {pay: {effect: external}}"} {
		w := open(t, verge.Options{Policy: policy})
		for _, input := range []string{
			``, `[]`, `{"account":1`, `{"account":1}`, `{"account":1,"amount":"5000"}`, `{"account":1.5,"amount":5}`,
			`{"account":1,"amount":5,"amount":5000}`, `{"account":1,"amount":5,"Amount":5000}`, `{"account":1,"amount":5,"rush":true}`,
		} {
			_, err := w.Call(w.ctx, "pay", []byte(input))
			w.stopped(err, verge.ErrDenied, verge.ErrInvalid)
		}
		_, err := w.Call(w.ctx, "Pay", []byte(`{"account":1,"amount":5}`))
		w.stopped(err, verge.ErrDenied, verge.ErrNotFound)
		w.stopped(w.try(payment{1, "five"}), verge.ErrDenied, verge.ErrInvalid)
		if waiting, err := w.Approvals(w.ctx); err != nil || len(waiting) > 0 {
			t.Errorf("waiting: %v, %v", waiting, err)
		}
		w.wantPaid()
	}
}

func TestFaultsOfSetUp(t *testing.T) {
	for want, options := range map[string]verge.Options{
		"Options.Policy:1:1": {Policy: "alow: [pay]"},
		"missing.yaml":       {PolicyFiles: []string{"missing.yaml"}},
		"mode":               {Mode: 7},
	} {
		options.State = t.TempDir()
		if _, err := verge.Open(options); !errors.Is(err, verge.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	w := open(t, verge.Options{AllowedTools: []string{"pay"}})
	for i, damage := range []func(*verge.Tool[payment, string]){
		func(tool *verge.Tool[payment, string]) { tool.Name = "" },
		func(tool *verge.Tool[payment, string]) { tool.Run = nil },
		func(tool *verge.Tool[payment, string]) { tool.Schema = []byte(`{"type":`) },
		func(tool *verge.Tool[payment, string]) { tool.Operations[0].Effect = "spend" },
		func(tool *verge.Tool[payment, string]) { tool.Operations = append(tool.Operations, tool.Operations...) },
	} {
		tool := w.payTool()
		damage(&tool)
		if _, err := verge.Define(w.Guard, tool); !errors.Is(err, verge.ErrInvalid) {
			t.Errorf("fault %d: got %v", i, err)
		}
	}
	w.ok(w.try(payment{1, "5"}))
	w.ok(w.Close())
	w.stopped(w.try(payment{1, "5"}), verge.ErrDenied, verge.ErrClosed)
}

func TestPolicyFilesAreFollowedAndNoOthersRead(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Mkdir(".verge", 0o700), os.WriteFile(filepath.Join(".verge", "policy.yaml"), []byte("deny: [pay]"), 0o600),
		os.WriteFile("bank.yaml", []byte("allow: [pay]"), 0o600)); err != nil {
		t.Fatal(err)
	}
	w := open(t, verge.Options{PolicyFiles: []string{"bank.yaml"}})
	w.ok(w.try(payment{1, "5"}))
	for _, text := range []string{"deny: [pay]", "allow: [pay"} {
		w.ok(os.WriteFile("bank.yaml", []byte(text), 0o600))
		w.stopped(w.try(payment{1, "5"}), verge.ErrDenied)
	}
	w.wantPaid(payment{1, "5"})
}

func TestIdempotencyKey(t *testing.T) {
	w, p := open(t, verge.Options{AllowedTools: []string{"pay", "log"}}), payment{1, "5"}
	log := define(w, verge.Tool[account, bool]{Name: "log", Run: func(context.Context, account) (bool, error) { return true, nil }})
	w.then = func(ctx context.Context) error {
		if run := verge.RunFrom(ctx); run.IdempotencyKey != "k1" {
			t.Errorf("the handler's run is %+v", run)
		}
		_, err := log(ctx, account{1}) // must not take the key for its own
		return err
	}
	w.ctx = verge.WithIdempotencyKey(w.ctx, "k1")
	for range 2 {
		if receipt, err := w.pay(w.ctx, p); err != nil || receipt != "receipt 1" {
			t.Fatal(receipt, err)
		}
	}
	w.stopped(w.try(payment{2, "5"}), verge.ErrDenied, verge.ErrKeyReused)
	w.wantPaid(p)
}

func TestAnErrorLeavesTheOutcomeUnknown(t *testing.T) {
	w, p := open(t, verge.Options{Policy: oneThousand}), payment{1, "900"}
	w.then = func(context.Context) error { return os.ErrDeadlineExceeded }
	first := w.stopped(w.try(p), verge.ErrUnknown, verge.ErrUnknownOutcome, os.ErrDeadlineExceeded)
	w.then = nil
	w.stopped(w.try(p), verge.ErrDenied, verge.ErrUnknownOutcome)
	w.stopped(w.try(payment{2, "900"}), verge.ErrDenied, verge.ErrBudget)
	w.wantPaid(p)
	if unsettled, err := w.Unsettled(w.ctx); err != nil || len(unsettled) != 1 || unsettled[0].ID != first.Dispatch || unsettled[0].Call != first.Call {
		t.Fatalf("unsettled: %+v, %v", unsettled, err)
	}
	w.ok(w.Reconcile(w.ctx, first.Dispatch, verge.Finding{By: "bob", Detail: "not on the statement"}))
	w.ok(w.try(p))
}

func TestReconciledResultAnswersARepeat(t *testing.T) {
	w, p := open(t, verge.Options{AllowedTools: []string{"pay"}}), payment{1, "5"}
	w.then = func(context.Context) error { panic("lost the line") }
	settle := func(key string, result json.RawMessage) (string, error) {
		w.ctx = verge.WithIdempotencyKey(w.ctx, key)
		w.ok(w.Reconcile(w.ctx, w.stopped(w.try(p), verge.ErrUnknown).Dispatch, verge.Finding{By: "bob", Happened: true, Result: result}))
		return w.pay(w.ctx, p)
	}
	if receipt, err := settle("k1", []byte(`"by hand"`)); err != nil || receipt != "by hand" {
		t.Fatal(receipt, err)
	}
	_, err := settle("k2", nil)
	w.stopped(err, verge.ErrIncomplete)
	w.wantPaid(p, p)
}

func TestNothingHappened(t *testing.T) {
	w, p := open(t, verge.Options{Policy: oneThousand + "\ntools: {lookup: {effect: read}}", Mode: verge.Permissive}), payment{1, "900"}
	errRefused := errors.New("connection refused")
	lookup := define(w, verge.Tool[account, int]{Name: "lookup", Run: func(context.Context, account) (int, error) { return 0, verge.NothingHappened(errRefused) }})
	inner := func(ctx context.Context) error { _, err := lookup(ctx, account{1}); return err }

	w.then = func(context.Context) error { return fmt.Errorf("dialling: %w", verge.NothingHappened(errRefused)) }
	w.stopped(w.try(p), verge.ErrFailed, verge.ErrNothingHappened, errRefused)
	w.then = func(ctx context.Context) error { return verge.NothingHappened(inner(ctx)) }
	w.stopped(w.try(p), verge.ErrFailed, verge.ErrNothingHappened, errRefused)
	// That an inner call did nothing says nothing of the payment before it.
	w.then = inner
	w.stopped(w.try(p), verge.ErrUnknown, errRefused)
}

func TestASuccessWithoutAResultIsNoFailure(t *testing.T) {
	w := open(t, verge.Options{AllowedTools: []string{"odd"}})
	_, err := define(w, verge.Tool[account, any]{Name: "odd", Run: func(context.Context, account) (any, error) { return func() {}, nil }})(w.ctx, account{1})
	w.stopped(err, verge.ErrIncomplete)
}

func TestObserverSettlesARetry(t *testing.T) {
	for name, c := range map[string]struct {
		found, want error
		receipt     string
		payments    int
	}{
		"it happened":    {nil, nil, "found", 1},
		"it did not":     {verge.ErrNothingHappened, nil, "receipt 2", 2},
		"it cannot tell": {os.ErrDeadlineExceeded, verge.ErrUnknownOutcome, "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w, p := open(t, verge.Options{AllowedTools: []string{"pay"}}), payment{1234567890123456789, "5"}
			var observed []string
			tool := w.payTool()
			tool.Observe = func(ctx context.Context, got payment) (string, error) {
				if observed = append(observed, verge.RunFrom(ctx).Call); got != p {
					t.Errorf("the observer got %v", got)
				}
				return "found", c.found
			}
			define(w, tool)
			w.then = func(context.Context) error { return os.ErrDeadlineExceeded }
			first := w.stopped(w.try(p), verge.ErrUnknown)
			w.then = nil
			receipt, err := w.pay(w.ctx, p)
			if w.is(err, c.want); receipt != c.receipt || len(w.paid) != c.payments || observed[0] != first.Call {
				t.Errorf("got %q after %d payments, and observed %q", receipt, len(w.paid), observed)
			}
		})
	}
}

func TestConcurrentUse(t *testing.T) {
	w := open(t, verge.Options{Policy: oneThousand, Mode: verge.Permissive})
	var all sync.WaitGroup
	for i := range int64(16) {
		all.Go(func() {
			if err := w.try(payment{i, "100"}); err != nil && !errors.Is(err, verge.ErrBudget) {
				t.Error(err)
			}
		})
		all.Go(func() {
			read, err := verge.Define(w.Guard, verge.Tool[account, int]{Name: fmt.Sprint("read", i), Operations: []verge.Operation{{Effect: verge.Read}}, Run: w.balance})
			if err == nil {
				_, err = read(w.ctx, account{i})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	if all.Wait(); len(w.paid) != 10 || len(w.Tools()) != 18 {
		t.Errorf("%d payments and %d tools", len(w.paid), len(w.Tools()))
	}
}

func TestNothingRunsUnrecorded(t *testing.T) {
	w := open(t, verge.Options{AllowedTools: []string{"pay", "balance"}})
	w.ok(os.Mkdir(filepath.Join(w.state, "ledger.jsonl"), 0o700))
	w.stopped(w.try(payment{1, "5"}), verge.ErrDenied, verge.ErrUnrecorded)
	_, err := w.balance(w.ctx, account{1})
	w.stopped(err, verge.ErrDenied, verge.ErrUnrecorded)
	w.wantPaid()
}

func TestCloseWaitsForACall(t *testing.T) {
	w := open(t, verge.Options{AllowedTools: []string{"pay"}})
	events, closed := w.Events(w.ctx), make(chan error)
	w.then = func(ctx context.Context) error {
		go func() { closed <- w.Close() }()
		for {
			if _, err := w.Call(ctx, "missing", nil); errors.Is(err, verge.ErrClosed) {
				return nil
			}
			time.Sleep(time.Millisecond)
		}
	}
	w.ok(w.try(payment{1, "5"}))
	w.ok(<-closed)
	if all := slices.Collect(events); string(all[len(all)-1].Output) != `"receipt 1"` {
		t.Errorf("the last event is %+v", all[len(all)-1])
	}
}

func TestStrictAsksAboutToolsNamedLikeAClients(t *testing.T) {
	type arguments = map[string]string
	for name, in := range map[string]arguments{"Read": {"file_path": "go.mod"}, "Glob": {"pattern": "*.mod"}, "Bash": {"command": "cat go.mod"}} {
		for _, allowed := range [][]string{nil, {name}} {
			w := open(t, verge.Options{AllowedTools: allowed})
			_, err := define(w, verge.Tool[arguments, bool]{
				Name: name, Operations: []verge.Operation{{Effect: verge.Read, Target: "./go.mod"}},
				Run: func(context.Context, arguments) (bool, error) { return true, nil },
			})(w.ctx, in)
			if allowed == nil {
				w.is(err, verge.ErrPending)
			} else {
				w.ok(err)
			}
		}
	}
}
