package action

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Action is a call in the exact form that is decided on, shown to an approver
// and dispatched.
type Action struct {
	Tool string `json:"tool"`
	// Operation is empty for a tool that has only one, or no description.
	Operation string `json:"operation,omitempty"`
	// Effect, and what follows down to Parties, come from the tool's description.
	// Effect is empty for a tool without one.
	Effect Verb   `json:"effect,omitempty"`
	Target string `json:"target,omitempty"`
	// Amount is an exact decimal in plain digits, such as "100" or "0.1". It is
	// empty when the operation has none.
	Amount      string   `json:"amount,omitempty"`
	Reversible  bool     `json:"reversible"`
	Sensitive   bool     `json:"sensitive,omitzero"`
	Environment string   `json:"environment,omitempty"`
	Parties     []string `json:"parties,omitempty"`
	// Secrets are the arguments with a secret's name that went into Target and
	// Parties. They are masked there, but effects and reasons can still hold them.
	Secrets []string `json:"-"`
	// Arguments is the validated input as canonical JSON: keys in order, no
	// spaces, and one spelling for each number, with every digit kept.
	Arguments jsontext.Value `json:"arguments,omitempty"`
	// Definition is the digest of the tool's description, and empty without one.
	Definition string `json:"definition,omitempty"`
	// Policy is the digest of the rules in force.
	Policy string `json:"policy,omitempty"`
}

// Needs is what policy demands of a call besides its verdict, and what the gate
// has to know of its kind.
type Needs struct {
	// Approvals has an entry for each matching ask rule that names approvers, a
	// quorum or evidence. Every one must be satisfied, and a client's own prompt
	// satisfies none.
	Approvals []Approval `json:"approvals,omitempty"`
	// Expires is the shortest lifetime that a matching rule gives an approval, or 0.
	Expires Span `json:"expires,omitzero"`
	// Grant is set when a rule requires a grant. Without one, policy denies.
	Grant bool `json:"grant,omitzero"`
	// Budgets are those that the call counts against.
	Budgets []Budget `json:"budgets,omitempty"`

	// Outbound is set when the call can carry data out: an external change, or a
	// connection.
	Outbound bool `json:"outbound,omitzero"`
	// Consequential is set unless the call is known to do nothing but read.
	Consequential bool `json:"consequential,omitzero"`
	// SensitiveRead is set for a sensitive operation, and for a read of a file that
	// the baseline takes for credentials or an env file.
	SensitiveRead bool `json:"sensitiveRead,omitzero"`
	// SafeRead is set for a described operation that only reads, nothing sensitive.
	SafeRead bool `json:"safeRead,omitzero"`
}

// Span is a length of time, which JSON shows as text such as "1h30m0s".
type Span time.Duration

func (s Span) String() string { return time.Duration(s).String() }

// MarshalText implements [encoding.TextMarshaler].
func (s Span) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Span) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	*s = Span(d)
	return err
}

// Authority reports whether a rule demands something that only stored state can give.
func (n Needs) Authority() bool { return n.Grant || len(n.Approvals) > 0 || len(n.Budgets) > 0 }

// Approval is what one ask rule demands.
type Approval struct {
	// Approvers are the people or groups who may approve. Without any, anyone may.
	Approvers []string `json:"approvers,omitempty"`
	// Quorum is how many different people must, and at least 1.
	Quorum int `json:"quorum"`
	// Evidence names the fields that an approver has to fill in.
	Evidence []string `json:"evidence,omitempty"`
}

// Budget limits the calls that match a rule within a sliding window.
type Budget struct {
	// Key says which calls count together. It outlasts a change of the limits or
	// of other rules.
	Key string `json:"key"`
	// Name speaks of the budget in a message.
	Name string `json:"name"`
	// Count and Amount, an exact decimal, are the limits. Zero and "" set none.
	Count  int64  `json:"count,omitzero"`
	Amount string `json:"amount,omitempty"`
	Per    Span   `json:"per"`
	Source Source `json:"source,omitzero"`
}
