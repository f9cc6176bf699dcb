package vergemcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verge/verge"
	"github.com/verge/verge/vergemcp"
)

type payment struct {
	Account int64 `json:"account"`
	Amount  int64 `json:"amount"`
}

const policy = `
tools:
  mcp__bank__pay: {effect: external, target: "account/{account}", amount: amount}
allow:
  - {rule: mcp__bank__pay, when: args.amount <= 100}
  - mcp__bank__other
deny:
  - {rule: mcp__bank__pay, when: args.amount > 1000, reason: Too much.}
  - Read(//**/secret.txt)
`

type bank struct {
	t       *testing.T
	guard   *verge.Guard
	server  *mcp.Server
	session *mcp.ClientSession
	// wire is the file that holds the client's traffic.
	wire string
	paid []payment
	fail error
}

// eachRevision runs a test with and without the protocol's handshake.
func eachRevision(t *testing.T, options vergemcp.Options, test func(*testing.T, *bank)) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			b := &bank{t: t, wire: filepath.Join(t.TempDir(), "wire")}
			var err error
			b.guard, err = verge.Open(verge.Options{State: t.TempDir(), Policy: policy})
			b.ok(err)
			defer b.guard.Close()
			b.server = mcp.NewServer(&mcp.Implementation{Name: "bank"}, &mcp.ServerOptions{PageSize: 1})
			options.Server = "bank"
			b.server.AddReceivingMiddleware(vergemcp.Middleware(b.guard, options))
			vergemcp.AddTool(b.server, &mcp.Tool{Name: "pay"}, b.pay)
			mcp.AddTool(b.server, &mcp.Tool{Name: "other"}, b.pay)

			near, far := mcp.NewInMemoryTransports()
			_, err = b.server.Connect(verge.WithIdentity(t.Context(), verge.Identity{User: "alice", Agent: "teller"}), far, nil)
			b.ok(err)
			wire, err := os.Create(b.wire)
			b.ok(err)
			defer wire.Close()
			client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept"}, nil
				},
			})
			b.session, err = client.Connect(t.Context(), &mcp.LoggingTransport{Transport: near, Writer: wire}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
			b.ok(err)
			defer b.session.Close()
			if got := b.session.InitializeResult().ProtocolVersion; got != revision {
				t.Fatalf("the revision is %s", got)
			}
			test(t, b)
		})
	}
}

func (b *bank) pay(_ context.Context, _ *mcp.CallToolRequest, p payment) (*mcp.CallToolResult, payment, error) {
	if !errors.Is(b.fail, verge.ErrNothingHappened) {
		b.paid = append(b.paid, p)
	}
	return nil, p, b.fail
}

func (b *bank) ok(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// call requires a result whose text holds want, which starts with "error: " for isError.
func (b *bank) call(tool, arguments string, meta mcp.Meta, want string) *mcp.CallToolResult {
	b.t.Helper()
	result, err := b.session.CallTool(b.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments), Meta: meta})
	b.ok(err)
	text := ""
	for _, content := range result.Content {
		text += content.(*mcp.TextContent).Text + "\n"
	}
	if want, isError := strings.CutPrefix(want, "error: "); result.IsError != isError || !strings.Contains(text, want) || isError && result.StructuredContent != nil {
		b.t.Fatalf("got %q with isError %t, want %q", text, result.IsError, want)
	}
	return result
}

func (b *bank) wantPaid(want ...payment) {
	b.t.Helper()
	if !slices.Equal(b.paid, want) {
		b.t.Fatalf("the bank paid %v, want %v", b.paid, want)
	}
}

func TestVerdicts(t *testing.T) {
	eachRevision(t, vergemcp.Options{}, func(t *testing.T, b *bank) {
		b.call("pay", `{"account":1,"amount":5e1}`, nil, `"amount":50`)
		b.call("pay", `{"account":1,"amount":5000}`, nil, "error: Too much.")
		b.call("pay", `{"account":1,"amount":"5000"}`, nil, "error: amount")
		b.call("pay", `{"account":1,"amount":5,"AMOUNT":5000}`, nil, "error: AMOUNT")
		if _, err := b.session.CallTool(t.Context(), &mcp.CallToolParams{Name: "missing"}); err == nil || !strings.Contains(err.Error(), "unknown tool") {
			t.Errorf("a missing tool gave %v", err)
		}
		// A tool that comes later is guarded from its first call.
		mcp.AddTool(b.server, &mcp.Tool{Name: "late"}, b.pay)
		b.call("late", `{"account":1,"amount":5}`, nil, "error: approval")
		b.wantPaid(payment{1, 50})
	})
}

func TestPathRulesHoldForAToolThatNothingDescribes(t *testing.T) {
	eachRevision(t, vergemcp.Options{}, func(_ *testing.T, b *bank) {
		mcp.AddTool(b.server, &mcp.Tool{Name: "other"}, func(_ context.Context, _ *mcp.CallToolRequest, in map[string]string) (*mcp.CallToolResult, any, error) {
			return nil, in, nil
		})
		b.call("other", `{"path":"notes.txt"}`, nil, "notes.txt")
		b.call("other", `{"path":"secret.txt"}`, nil, "error: Read(//**/secret.txt)")
	})
}

func TestLargeIntegersKeepTheirDigits(t *testing.T) {
	eachRevision(t, vergemcp.Options{}, func(t *testing.T, b *bank) {
		const arguments = `{"account":1234567890123456789,"amount":500}`
		key := mcp.Meta{vergemcp.MetaIdempotencyKey: "k1"}
		id := b.call("pay", arguments, key, "error: approval").Meta[vergemcp.MetaApproval]
		waiting, err := b.guard.Approvals(t.Context())
		if err != nil || len(waiting) != 1 || waiting[0].ID != id || waiting[0].Target != "account/1234567890123456789" || waiting[0].User != "alice" {
			t.Fatalf("waiting: %+v, %v", waiting, err)
		}
		b.ok(b.guard.Approve(t.Context(), waiting[0].ID, verge.Answer{By: "bob"}))
		b.call("pay", `{"account":1234567890123456788,"amount":500}`, nil, "error: approval")
		b.call("pay", arguments, key, arguments)
		b.call("pay", arguments, key, arguments) // from the saved result
		b.wantPaid(payment{1234567890123456789, 500})

		wire, err := os.ReadFile(b.wire)
		if b.ok(err); strings.Count(string(wire), `"structuredContent":`+arguments) != 2 {
			t.Errorf("the client read:\n%s", wire)
		}
	})
}

func TestAHandlerThatWouldRoundIsNotRun(t *testing.T) {
	eachRevision(t, vergemcp.Options{}, func(_ *testing.T, b *bank) {
		b.call("other", `{"account":9007199254740993,"amount":5}`, nil, "error: vergemcp.AddTool")
		b.call("other", `{"account":9007199254740992,"amount":5}`, nil, "9007199254740992")
		b.wantPaid(payment{9007199254740992, 5})
	})
}

func TestErrorsOfHandlers(t *testing.T) {
	eachRevision(t, vergemcp.Options{}, func(t *testing.T, b *bank) {
		const arguments = `{"account":1,"amount":5}`
		b.fail = verge.NothingHappened(errors.New("the bank is closed"))
		b.call("pay", arguments, nil, "error: the bank is closed")
		b.fail = errors.New("timed out")
		dispatch, _ := b.call("pay", arguments, nil, "error: timed out\nVerge: the call may or may not").Meta[vergemcp.MetaDispatch].(string)
		b.fail = nil
		b.call("pay", arguments, nil, "error: unknown")
		b.wantPaid(payment{1, 5})
		b.ok(b.guard.Reconcile(t.Context(), dispatch, verge.Finding{By: "bob"}))
		b.call("pay", arguments, nil, arguments)
	})
}

func TestObserver(t *testing.T) {
	found := func(context.Context, json.RawMessage) (*mcp.CallToolResult, error) { //nolint:unparam // an observer has this form
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "on the statement"}}}, nil
	}
	options := vergemcp.Options{Observers: map[string]func(context.Context, json.RawMessage) (*mcp.CallToolResult, error){"pay": found}}
	eachRevision(t, options, func(_ *testing.T, b *bank) {
		b.fail = errors.New("timed out")
		b.call("pay", `{"account":1,"amount":5}`, nil, "error: timed out")
		b.call("pay", `{"account":1,"amount":5}`, nil, "on the statement")
		b.wantPaid(payment{1, 5})
	})
}

func TestAskingForInputIsNoOutcome(t *testing.T) {
	eachRevision(t, vergemcp.Options{}, func(_ *testing.T, b *bank) {
		vergemcp.AddTool(b.server, &mcp.Tool{Name: "pay"}, func(ctx context.Context, req *mcp.CallToolRequest, p payment) (*mcp.CallToolResult, payment, error) {
			if req.Params.InputResponses == nil {
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": &mcp.ElicitParams{Message: "Sure?"}}}, p, nil
			}
			return b.pay(ctx, req, p)
		})
		b.call("pay", `{"account":1,"amount":5}`, mcp.Meta{vergemcp.MetaIdempotencyKey: "k1"}, `"amount":5`)
		b.wantPaid(payment{1, 5})
	})
}

func TestAnUnidentifiedCallerIsRefused(t *testing.T) {
	options := vergemcp.Options{Identify: func(context.Context, *mcp.CallToolRequest) (verge.Identity, error) {
		return verge.Identity{}, errors.New("no token")
	}}
	eachRevision(t, options, func(_ *testing.T, b *bank) {
		b.call("pay", `{"account":1,"amount":5}`, nil, "error: no token")
		b.wantPaid()
	})
}

// An HTTP handler may build a server for each request.
func TestServersShareAGuard(t *testing.T) {
	guard, err := verge.Open(verge.Options{State: t.TempDir(), Policy: policy})
	banks := []*bank{{t: t}, {t: t}}
	banks[0].ok(err)
	defer guard.Close()
	for _, b := range banks {
		server := mcp.NewServer(&mcp.Implementation{Name: "bank"}, nil)
		server.AddReceivingMiddleware(vergemcp.Middleware(guard, vergemcp.Options{Server: "bank"}))
		vergemcp.AddTool(server, &mcp.Tool{Name: "pay"}, b.pay)
		near, far := mcp.NewInMemoryTransports()
		_, err = server.Connect(t.Context(), far, nil)
		b.ok(err)
		b.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
		b.ok(err)
		defer b.session.Close()
	}
	for _, b := range slices.Concat(banks, banks) {
		b.call("pay", `{"account":1,"amount":5}`, nil, "5")
	}
	banks[0].wantPaid(payment{1, 5}, payment{1, 5})
}
