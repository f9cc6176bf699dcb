package authority

// Error is a kind of failure, for errors.Is. The errors that a [Store] returns
// wrap one of these and add the particulars.
type Error string

func (e Error) Error() string { return string(e) }

// Faults in what the caller passed.
const (
	ErrInvalid   Error = "invalid request"
	ErrNotFound  Error = "not found"
	ErrAmbiguous Error = "ambiguous id"
)

// Refusals that concern grants and budgets.
const (
	ErrRevoked   Error = "revoked"
	ErrExpired   Error = "expired"
	ErrNotHolder Error = "the grant is not for this caller"
	ErrWidens    Error = "a delegated grant can only narrow its parent"
	ErrTooDeep   Error = "too many delegations"
	// ErrBudget covers both a budget and a grant's limits.
	ErrBudget Error = "over budget"
)

// Refusals that concern approvals.
const (
	ErrRejected       Error = "rejected"
	ErrTooManyPending Error = "too many approvals are waiting"
	ErrNotPending     Error = "the request no longer waits for an answer"
	ErrNotApprover    Error = "not an approver of this request"
	ErrSelfApproval   Error = "nobody may approve their own request"
	ErrAlreadyVoted   Error = "already approved by this person"
	ErrEvidence       Error = "evidence is missing"
)

// Refusals that concern dispatches.
const (
	ErrUnknownOutcome Error = "the outcome of an identical call is unknown"
	ErrInFlight       Error = "the call is in flight"
	ErrKeyReused      Error = "the idempotency key belongs to a different call"
	ErrSettled        Error = "the outcome is already settled"
)

// ErrUnavailable means that the store could not answer, so that authority is
// neither confirmed nor refused. Where the cause is known, the error also wraps
// one of the four after it.
const (
	ErrUnavailable Error = "the authority store is unavailable"
	ErrNewer       Error = "a newer Verge wrote it"
	ErrCorrupt     Error = "it is damaged"
	ErrLocked      Error = "another process keeps it locked"
	ErrReadOnly    Error = "it cannot be written"
)
