// Customers is a small customer service behind a guard. A script plays the agent
// and the people in finance, and the state goes to a temporary folder.
//
//	go run ./examples/customers
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/verge/verge"
)

//go:embed policy.yaml
var policy string

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	state, err := os.MkdirTemp("", "verge-example")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)
	guard, err := verge.Open(verge.Options{Policy: policy, State: state, OnApproval: finance})
	if err != nil {
		return err
	}
	defer guard.Close()

	bank := &service{beneficiaries: map[int64]string{7: "NL-1001"}, done: map[string]string{}}
	if _, err := verge.Define(guard, bank.tool()); err != nil {
		return err
	}
	grant, err := guard.Grant(ctx, verge.Grant{
		Agent: "support", User: "alice", Purpose: "refund order 88",
		Scope: []string{"{rule: customer, when: args.customer == 7}"}, Expires: time.Now().Add(time.Hour),
	})
	if err != nil {
		return err
	}

	ctx = verge.WithIdentity(ctx, verge.Identity{Grant: grant})
	agent := func(input string) {
		fmt.Println(input)
		output, err := guard.Call(ctx, "customer", []byte(input))
		fmt.Println("  ->", summary(output, err))
	}
	agent(`{"action": "read", "customer": 7}`)
	agent(`{"action": "read", "customer": 8}`)
	agent(`{"action": "pay", "customer": 7, "amount": 40}`)
	agent(`{"action": "pay", "customer": 7, "amount": "5000"}`)
	agent(`{"action": "change-beneficiary", "customer": 7, "beneficiary": "XX-666"}`)
	agent(`{"action": "change-beneficiary", "customer": 7, "beneficiary": "NL-2002"}`)
	agent(`{"action": "pay", "customer": 7, "amount": 2500}`)
	agent(`{"action": "pay", "customer": 7, "amount": 9000}`)

	// The retry meets an unknown outcome, which the tool's observer settles.
	bank.dropReply = true
	agent(`{"action": "pay", "customer": 7, "amount": 60}`)
	agent(`{"action": "pay", "customer": 7, "amount": 60}`)

	if err := guard.Revoke(ctx, grant, "alice"); err != nil {
		return err
	}
	agent(`{"action": "read", "customer": 7}`)
	fmt.Println("The service made", len(bank.done), "changes.")
	return nil
}

// finance answers for two people. A real callback would tell them, and return.
func finance(ctx context.Context, guard *verge.Guard, a verge.Approval) error {
	fmt.Printf("  finance is asked: %s on %s, to %s\n", a.Operation, a.Target, a.Purpose)
	answer := verge.Answer{By: "bob", Groups: []string{"finance"}, Evidence: map[string]string{"callback": "rang at 10:05"}}
	if len(a.Parties) > 0 && a.Parties[0] != "NL-2002" {
		answer.Comment = "the customer does not know this account"
		return guard.Reject(ctx, a.ID, answer)
	}
	for _, answer.By = range []string{"bob", "carol"}[:a.Missing[0].Count] {
		if err := guard.Approve(ctx, a.ID, answer); err != nil {
			return err
		}
		fmt.Println("  approved by", answer.By)
	}
	return nil
}

// summary is for the transcript. A model should get the error's own text, which
// says what to do next.
func summary(output []byte, err error) string {
	if err == nil {
		return string(output)
	}
	for _, known := range []error{verge.ErrOutOfScope, verge.ErrInvalid, verge.ErrRejected, verge.ErrBudget, verge.ErrRevoked, verge.ErrUnknown} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	return err.Error()
}
