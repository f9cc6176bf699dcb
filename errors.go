package verge

import (
	"errors"
	"fmt"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
)

// What became of a call that returned an error. It matches exactly one of these.
var (
	// ErrDenied means that the call was refused, and did not run.
	ErrDenied error = gate.ErrDenied
	// ErrPending means that the call waits for approval. Send it again once it has that.
	ErrPending error = gate.ErrPending
	// ErrAbandoned means that the context ended before the call ran. It will not run later.
	ErrAbandoned error = gate.ErrAbandoned
	// ErrFailed means that the tool returned an error, and changed nothing.
	ErrFailed error = gate.ErrFailed
	// ErrUnknown means that the call may have happened. See [Guard.Reconcile].
	ErrUnknown error = gate.ErrUnknown
	// ErrIncomplete means that the call succeeded, but its result or record is
	// missing. Do not repeat it.
	ErrIncomplete error = gate.ErrIncomplete
)

// Why. An error matches these where they apply, and also a handler's own error.
var (
	// ErrInvalid is a fault in a policy, a tool, arguments or a grant.
	ErrInvalid error = authority.ErrInvalid
	// ErrNotFound means that no tool, grant, approval or dispatch has the name or ID.
	ErrNotFound error = authority.ErrNotFound
	ErrClosed   error = gate.ErrClosed
	// ErrUnavailable means that grants, approvals and budgets cannot be read or written.
	ErrUnavailable error = authority.ErrUnavailable
	// ErrUnrecorded means that the ledger cannot be written.
	ErrUnrecorded error = gate.ErrUnrecorded

	ErrRejected error = authority.ErrRejected
	ErrExpired  error = authority.ErrExpired
	ErrRevoked  error = authority.ErrRevoked
	// ErrBudget covers budgets and the limits of grants.
	ErrBudget     error = authority.ErrBudget
	ErrOutOfScope error = gate.ErrOutOfScope
	// ErrNotHolder means that the grant is for another agent, user or task.
	ErrNotHolder error = authority.ErrNotHolder
	// ErrWidens means that a delegated grant would exceed its parent.
	ErrWidens error = authority.ErrWidens

	// ErrUnknownOutcome is matched by a call that may have happened, and by its retries.
	ErrUnknownOutcome error = authority.ErrUnknownOutcome
	// ErrInFlight means that another caller's identical call has yet to end.
	ErrInFlight error = authority.ErrInFlight
	// ErrTooManyPending means that too many of the caller's approvals wait already.
	ErrTooManyPending error = authority.ErrTooManyPending
	// ErrKeyReused means that the idempotency key belongs to a different call.
	ErrKeyReused error = authority.ErrKeyReused
	// ErrNothingHappened is matched by the errors of [NothingHappened].
	ErrNothingHappened error = gate.ErrNotDone
)

// Why an answer was not taken.
var (
	ErrNotPending   error = authority.ErrNotPending
	ErrNotApprover  error = authority.ErrNotApprover
	ErrSelfApproval error = authority.ErrSelfApproval
	ErrAlreadyVoted error = authority.ErrAlreadyVoted
	ErrEvidence     error = authority.ErrEvidence
	// ErrSettled means that the dispatch to reconcile has an outcome already.
	ErrSettled error = authority.ErrSettled
)

// Error is the error of a call. Its text is meant for the agent.
type Error struct {
	// Call is the ID under which verge log tells the call's story. It is empty if the
	// call was too malformed to be decided.
	Call string
	// Approval is the ID of the approval concerned, and Dispatch that of the attempt
	// to run the tool, if there is one.
	Approval, Dispatch string

	err error
}

func newError(kind, cause error) *Error { return &Error{err: fmt.Errorf("Verge: %w: %w", kind, cause)} } //nolint:staticcheck // a name

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// Is counts arguments that the gate refused as invalid.
func (e *Error) Is(target error) bool { return target == ErrInvalid && errors.Is(e.err, gate.ErrInput) }

// NothingHappened marks a handler's error as proof that the call had no effect,
// as when a connection was refused. Its budget is given back, and it may be sent
// again. A timeout is no such proof.
func NothingHappened(err error) error {
	if err == nil {
		return ErrNothingHappened
	}
	return nothingHappened{err}
}

type nothingHappened struct{ error }

func (e nothingHappened) Unwrap() []error { return []error{ErrNothingHappened, e.error} }

// verdictOf returns a handler's error as the gate should take it. If it comes from a
// call that the handler made, it says what became of that one: the handler itself
// may have done something first.
func verdictOf(err error) error {
	inner, nested := errors.AsType[*Error](err)
	if !nested {
		return err
	}
	own, marked := errors.AsType[nothingHappened](err)
	if marked && errors.Is(own.error, inner) {
		return NothingHappened(passedOn{err})
	}
	return passedOn{err}
}

// passedOn is an error without its claim to say what became of a call.
type passedOn struct{ error }

func (e passedOn) Is(target error) bool {
	switch target {
	case ErrDenied, ErrPending, ErrAbandoned, ErrFailed, ErrUnknown, ErrIncomplete, ErrNothingHappened:
		return false
	}
	return errors.Is(e.error, target)
}

func (e passedOn) As(target any) bool { return errors.As(e.error, target) }
