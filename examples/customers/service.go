package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/verge/verge"
)

// request is what the model sends. Its schema is inferred from this type.
type request struct {
	Action      string `json:"action" jsonschema:"read, change-beneficiary or pay"`
	Customer    int64  `json:"customer"`
	Beneficiary string `json:"beneficiary,omitempty" jsonschema:"the account that payments go to"`
	Amount      int64  `json:"amount,omitempty"`
}

// service stands for the system behind the tool.
type service struct {
	mu            sync.Mutex
	beneficiaries map[int64]string
	// done holds the answer to each change, by the ID of its call.
	done map[string]string
	// dropReply makes the next payment go through and then time out.
	dropReply bool
}

func (s *service) tool() verge.Tool[request, string] {
	return verge.Tool[request, string]{
		Name:        "customer",
		Description: "Read a customer's record, change their beneficiary, or pay them.",
		Selector:    "action",
		Operations: []verge.Operation{
			{Name: "read", Effect: verge.Read, Target: "customer/{customer}"},
			{Name: "change-beneficiary", Effect: verge.Write, Target: "customer/{customer}", Parties: []string{"{beneficiary}"}, Reversible: true},
			{Name: "pay", Effect: verge.External, Target: "customer/{customer}", Amount: "amount"},
		},
		Run:     s.run,
		Observe: s.observe,
	}
}

func (s *service) run(ctx context.Context, r request) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	beneficiary, known := s.beneficiaries[r.Customer]
	if !known {
		return "", verge.NothingHappened(fmt.Errorf("there is no customer %d", r.Customer))
	}
	var answer string
	switch r.Action {
	case "read":
		return "payments go to " + beneficiary, nil
	case "change-beneficiary":
		s.beneficiaries[r.Customer] = r.Beneficiary
		answer = "payments now go to " + r.Beneficiary
	case "pay":
		answer = fmt.Sprintf("paid %d to %s", r.Amount, beneficiary)
	}
	s.done[verge.RunFrom(ctx).Call] = answer
	if s.dropReply {
		s.dropReply = false
		return "", errors.New("the bank did not answer")
	}
	return answer, nil
}

func (s *service) observe(ctx context.Context, _ request) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answer, ok := s.done[verge.RunFrom(ctx).Call]; ok {
		return answer, nil
	}
	return "", verge.ErrNothingHappened
}
