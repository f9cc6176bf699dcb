// Package wire holds what an enrolled machine and the team server say to each other.
// The paths carry the version.
package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/gate"
)

// The machine's routes. All are POST. Enrol takes an enrolment token, and the rest the machine's own.
const (
	PathEnrol      = "/v1/machine/enrol"
	PathLeave      = "/v1/machine/leave"
	PathPolicy     = "/v1/machine/policy"
	PathEvidence   = "/v1/machine/evidence"
	PathCheckpoint = "/v1/machine/checkpoint"
	PathAuthority  = "/v1/machine/authority"
)

// Codes of errors that a machine acts on.
const (
	CodeOutdated = "policy_outdated"
	CodeGap      = "evidence_gap"
	CodeFork     = "evidence_fork"
)

// Build describes the Verge on a machine.
type Build struct {
	Platform string `json:"platform,omitzero"`
	Version  string `json:"version,omitzero"`
}

// Enrol asks for a machine's own token.
type Enrol struct {
	Name string `json:"name"`
	Build
}

// Enrolled answers [Enrol].
type Enrolled struct {
	Machine string `json:"machine"`
	User    string `json:"user"`
	Token   string `json:"token"`
	// PolicyKey is the Ed25519 key that verifies [Policy].
	PolicyKey []byte `json:"policy_key"`
}

// Fetch asks for the organisation's policy.
type Fetch struct {
	// Nonce is signed with the answer, so that an earlier answer cannot pass for a fresh one.
	Nonce string `json:"nonce"`
	// Have is the [Digest] of the text that the machine holds, which is then not sent again.
	Have string `json:"have,omitzero"`
	// Seen is the highest serial that the machine has had, from any replica.
	Seen int64 `json:"seen,omitzero"`
	Build
}

// Policy answers [Fetch].
type Policy struct {
	// Serial is 0 until the server has a policy.
	Serial int64 `json:"serial"`
	// MaxAge is how many seconds the machine may rely on this answer.
	MaxAge    int64  `json:"max_age_s"`
	Digest    string `json:"sha256"`
	Text      []byte `json:"text,omitempty"`
	Signature []byte `json:"signature"`
}

// Digest sums up a policy's text.
func Digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// Statement returns what the signature covers.
func (p Policy) Statement(machine, nonce string) []byte {
	return fmt.Appendf(nil, "verge-policy/1\n%q\n%q\n%d\n%d\n%q\n", machine, nonce, p.Serial, p.MaxAge, p.Digest)
}

// Shipment holds lines of the ledger, byte for byte. An empty one only asks for the [Cursor].
type Shipment struct {
	Lines []byte `json:"lines,omitempty"`
}

// Cursor names the last record that the server has stored for good.
type Cursor struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash,omitzero"`
}

// Checkpoint is a signed checkpoint of the ledger, and the key that verifies it.
type Checkpoint struct {
	Note string `json:"note"`
	Key  string `json:"key"`
}

// Method names a method of [gate.TeamStore].
type Method string

// The methods. Approve and Reject are not among them.
const (
	Confirm    Method = "confirm"
	Submit     Method = "submit"
	Issue      Method = "issue"
	Chain      Method = "chain"
	Grant      Method = "grant"
	Grants     Method = "grants"
	Revoke     Method = "revoke"
	Approval   Method = "approval"
	Approvals  Method = "approvals"
	Dispatch   Method = "dispatch"
	Dispatches Method = "dispatches"
	Finish     Method = "finish"
	Reconcile  Method = "reconcile"
	Resolve    Method = "resolve"
)

// Question is one call of the store. It has no time, and no user that counts: the
// server goes by its own clock and by the token.
type Question struct {
	Method Method `json:"method"`
	// Serial is that of the policy under which the call was decided.
	Serial   int64          `json:"serial,omitzero"`
	Petition *gate.Petition `json:"petition,omitzero"`
	Claim    *Claim         `json:"claim,omitzero"`

	ID      string             `json:"id,omitzero"`
	Kind    authority.Kind     `json:"kind,omitzero"`
	All     bool               `json:"all,omitzero"`
	Grant   *authority.Grant   `json:"grant,omitzero"`
	Outcome *authority.Outcome `json:"outcome,omitzero"`
	Filter  Filter             `json:"filter,omitzero"`
}

// Filter is an [authority.Filter].
type Filter struct {
	State   authority.State `json:"state,omitzero"`
	Session string          `json:"session,omitzero"`
	Call    string          `json:"call,omitzero"`
	Record  string          `json:"record,omitzero"`
}

// Answer holds whichever results the method has. A refusal is an answer too, since
// it may come with the approval or dispatch that is in the way.
type Answer struct {
	Refusal    *Refusal             `json:"refusal,omitzero"`
	Status     authority.Status     `json:"status,omitzero"`
	Asked      bool                 `json:"asked,omitzero"`
	ID         string               `json:"id,omitzero"`
	Grants     []authority.Grant    `json:"grants,omitempty"`
	Approvals  []authority.Approval `json:"approvals,omitempty"`
	Dispatches []authority.Dispatch `json:"dispatches,omitempty"`
	// Capped is set when Approvals was taken from only the team's latest [authority.MaxHistory].
	Capped bool `json:"capped,omitzero"`
}

// Refusal is an error of the store. Kinds holds the text of each [authority.Error] in it.
type Refusal struct {
	Kinds   []authority.Error `json:"kinds,omitempty"`
	Message string            `json:"message"`
}

var refusals = [...]authority.Error{
	authority.ErrInvalid, authority.ErrNotFound, authority.ErrAmbiguous, authority.ErrRevoked, authority.ErrExpired, authority.ErrNotHolder,
	authority.ErrWidens, authority.ErrTooDeep, authority.ErrBudget, authority.ErrRejected, authority.ErrTooManyPending,
	authority.ErrUnknownOutcome, authority.ErrInFlight, authority.ErrKeyReused, authority.ErrSettled,
}

// RefusalOf returns nil unless the error refuses what was asked. Any other is the server's own trouble.
func RefusalOf(err error) *Refusal {
	if err == nil || errors.Is(err, authority.ErrUnavailable) {
		return nil
	}
	r := Refusal{Message: err.Error()}
	for _, kind := range refusals {
		if errors.Is(err, kind) {
			r.Kinds = append(r.Kinds, kind)
		}
	}
	if r.Kinds == nil && !errors.Is(err, gate.ErrDenied) {
		return nil
	}
	return &r
}

func (r *Refusal) Error() string { return r.Message }

func (r *Refusal) Unwrap() (kinds []error) {
	for _, kind := range r.Kinds {
		kinds = append(kinds, kind)
	}
	return kinds
}

// Claim is an [authority.Claim], with its durations in milliseconds.
type Claim struct {
	Request    authority.Request `json:"request"`
	Ask        *authority.Ask    `json:"ask,omitzero"`
	Lifetime   int64             `json:"lifetime_ms,omitzero"`
	Budgets    []Budget          `json:"budgets,omitempty"`
	Key        string            `json:"idempotency_key,omitzero"`
	Unobserved bool              `json:"unobserved,omitzero"`
	Lease      int64             `json:"lease_ms,omitzero"`
	Session    string            `json:"session,omitzero"`
	Call       string            `json:"call,omitzero"`
	Record     string            `json:"record,omitzero"`
}

// Budget is an [authority.Budget].
type Budget struct {
	Key  string `json:"key"`
	Name string `json:"name"`
	authority.Limits
	Per int64 `json:"per_ms"`
}

// ClaimOf returns a claim as it is sent.
func ClaimOf(c authority.Claim) *Claim {
	sent := &Claim{Request: c.Request, Ask: c.Ask, Key: c.Key, Unobserved: c.Unobserved, Lease: c.Lease.Milliseconds(), Session: c.Session, Call: c.Call, Record: c.Record}
	if c.Ask != nil {
		sent.Lifetime = c.Ask.Lifetime.Milliseconds()
	}
	for _, b := range c.Budgets {
		sent.Budgets = append(sent.Budgets, Budget{b.Key, b.Name, b.Limits, b.Per.Milliseconds()})
	}
	return sent
}

// Claim returns the claim that was sent.
func (c *Claim) Claim() authority.Claim {
	claim := authority.Claim{Request: c.Request, Key: c.Key, Unobserved: c.Unobserved, Lease: span(c.Lease), Session: c.Session, Call: c.Call, Record: c.Record}
	if c.Ask != nil {
		claim.Ask = new(*c.Ask)
		claim.Ask.Lifetime = span(c.Lifetime)
	}
	for _, b := range c.Budgets {
		claim.Budgets = append(claim.Budgets, authority.Budget{Key: b.Key, Name: b.Name, Limits: b.Limits, Per: span(b.Per)})
	}
	return claim
}

// span keeps a duration between nothing and a century, where it cannot overflow.
func span(ms int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(max(ms, 0), century.Milliseconds())) * time.Millisecond
}
