package verge_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/verge/verge"
)

type Refund struct {
	Order  int64 `json:"order"`
	Amount int64 `json:"amount"`
}

var refundTool = verge.Tool[Refund, string]{
	Name:       "refund",
	Operations: []verge.Operation{{Effect: verge.External, Target: "order/{order}", Amount: "amount"}},
	Run: func(_ context.Context, r Refund) (string, error) {
		return fmt.Sprintf("refunded %d of order %d", r.Amount, r.Order), nil
	},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Example() {
	state := must(os.MkdirTemp("", "verge")) // leave State out to share the command's
	defer os.RemoveAll(state)
	guard := must(verge.Open(verge.Options{State: state, Policy: `allow: [{rule: refund, when: args.amount <= 100}]`}))
	defer guard.Close()
	refund := must(verge.Define(guard, refundTool))

	ctx := verge.WithIdentity(context.Background(), verge.Identity{User: "alice", Agent: "support"})
	fmt.Println(refund(ctx, Refund{Order: 88, Amount: 40}))

	_, err := refund(ctx, Refund{Order: 88, Amount: 900})
	if stop, ok := errors.AsType[*verge.Error](err); ok && errors.Is(err, verge.ErrPending) {
		fmt.Println("approving:", guard.Approve(ctx, stop.Approval, verge.Answer{By: "bob"}))
		fmt.Println(refund(ctx, Refund{Order: 88, Amount: 900}))
	}
	// Output:
	// refunded 40 of order 88 <nil>
	// approving: <nil>
	// refunded 900 of order 88 <nil>
}

func ExampleGuard_Call() {
	state := must(os.MkdirTemp("", "verge"))
	defer os.RemoveAll(state)
	guard := must(verge.Open(verge.Options{State: state, AllowedTools: []string{"refund"}}))
	defer guard.Close()
	must(verge.Define(guard, refundTool))

	// Offer guard.Tools() to a model, and pass on what it asks for.
	output, err := guard.Call(context.Background(), guard.Tools()[0].Name, []byte(`{"order": 1234567890123456789, "amount": 4e1}`))
	fmt.Println(string(output), err)
	// Output: "refunded 40 of order 1234567890123456789" <nil>
}

func ExampleGuard_Delegate() {
	state := must(os.MkdirTemp("", "verge"))
	defer os.RemoveAll(state)
	guard := must(verge.Open(verge.Options{State: state, Policy: `allow: [{rule: refund, grant: required}]`}))
	defer guard.Close()
	refund := must(verge.Define(guard, refundTool))

	ctx := context.Background()
	lead := must(guard.Grant(ctx, verge.Grant{Agent: "lead", User: "alice", Scope: []string{"refund"}, Expires: time.Now().Add(time.Hour)}))
	worker := must(guard.Delegate(ctx, lead, verge.Grant{Agent: "worker", Amount: "50"}))

	ctx = verge.WithIdentity(ctx, verge.Identity{Grant: worker})
	fmt.Println(refund(ctx, Refund{Order: 1, Amount: 40}))
	_, err := refund(ctx, Refund{Order: 2, Amount: 40})
	fmt.Println("over its limit:", errors.Is(err, verge.ErrBudget))
	// Output:
	// refunded 40 of order 1 <nil>
	// over its limit: true
}

func ExampleGuard_Events() {
	state := must(os.MkdirTemp("", "verge"))
	defer os.RemoveAll(state)
	guard := must(verge.Open(verge.Options{State: state, AllowedTools: []string{"refund"}}))
	refund := must(verge.Define(guard, refundTool))

	events := guard.Events(context.Background())
	go func() {
		defer guard.Close()
		must(refund(context.Background(), Refund{Order: 88, Amount: 40}))
	}()
	for event := range events {
		fmt.Printf("%s %s [%s]\n", event.Kind, event.Tool, event.Output)
	}
	// Output:
	// call refund []
	// result refund ["refunded 40 of order 88"]
}
