package authority

import (
	"fmt"
	"time"
)

// Limits bounds a number of calls and the sum of their amounts. A zero Count or
// an empty Amount sets no bound.
type Limits struct {
	Count  int64  `json:"count,omitzero"`
	Amount Amount `json:"amount,omitzero"`
}

// Usage is what has been counted against [Limits].
type Usage struct {
	Count  int64  `json:"count"`
	Amount Amount `json:"amount,omitzero"`
}

// With returns the usage after one more call.
func (u Usage) With(amount Amount) Usage { return Usage{u.Count + 1, u.Amount.Add(amount)} }

// Without returns the usage after a call turns out not to have happened.
func (u Usage) Without(amount Amount) Usage { return Usage{u.Count - 1, u.Amount.Sub(amount)} }

func (l Limits) check() error {
	if l.Count < 0 {
		return fmt.Errorf("%w: the count %d is negative", ErrInvalid, l.Count)
	}
	return l.Amount.Check()
}

// admit reports whether one more call fits. The name is that of the limits' owner.
func (l Limits) admit(name string, used Usage, amount Amount) error {
	if l.Count > 0 && used.Count >= l.Count {
		return fmt.Errorf("%w: %s allows %d calls, and %d are used", ErrBudget, name, l.Count, used.Count)
	}
	if l.Amount == "" {
		return nil
	}
	if err := amount.Check(); err != nil {
		return err
	}
	if used.Amount.Add(amount).Exceeds(l.Amount) {
		return fmt.Errorf("%w: %s allows an amount of %s, %s is used, and this call needs %s",
			ErrBudget, name, l.Amount, decimal(used.Amount.rat()), decimal(amount.rat()))
	}
	return nil
}

// Budget limits the calls claimed within a sliding window.
type Budget struct {
	// Key says which calls count together. It should outlast a change of the limits
	// or of unrelated rules, since a new key starts from nothing.
	Key string
	// Name is how a refusal speaks of the budget. It defaults to Key.
	Name string
	Limits
	// Per is the window's length. A call counts until Per after its claim.
	Per time.Duration
}

// Admit returns [ErrBudget] unless one more call fits beside those in the window.
func (b Budget) Admit(used Usage, amount Amount) error {
	name := b.Name
	if name == "" {
		name = b.Key
	}
	return b.admit(fmt.Sprintf("the budget %s, per %s,", name, b.Per), used, amount)
}
