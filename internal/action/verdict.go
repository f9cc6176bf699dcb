package action

import "strconv"

// Verdict is the answer to a call.
type Verdict string

// The verdicts, loosest first. Pass means that no rule speaks, so the client's
// mode decides. Degrade lets a call run without its write credential, because its
// authority cannot be validated; the gate says it, and no rule does.
const (
	Allow   Verdict = "allow"
	Degrade Verdict = "degrade"
	Pass    Verdict = "pass"
	Ask     Verdict = "ask"
	Deny    Verdict = "deny"
)

// Stricter reports whether v stops more than other does.
func (v Verdict) Stricter(other Verdict) bool { return v.rank() > other.rank() }

// Stops reports whether the call is kept from running unseen.
func (v Verdict) Stops() bool { return v.Stricter(Pass) }

// A value that is no verdict ranks with Deny, so that a slip cannot allow.
func (v Verdict) rank() int {
	switch v {
	case Allow:
		return 0
	case Degrade:
		return 1
	case Pass:
		return 2
	case Ask:
		return 3
	default:
		return 4
	}
}

// Source is a place in a file. Line and Column count from 1, and are 0 when
// unknown.
type Source struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
}

// String returns the place as file:line:column, without the unknown parts.
func (s Source) String() string {
	text := s.File
	if s.Line > 0 {
		text += ":" + strconv.Itoa(s.Line)
		if s.Column > 0 {
			text += ":" + strconv.Itoa(s.Column)
		}
	}
	return text
}

// Reason explains the verdict on one effect, or on the call as a whole.
type Reason struct {
	Verdict Verdict `json:"verdict"`
	// Effect is nil when the reason concerns the whole call, such as a policy
	// file that cannot be read.
	Effect *Effect `json:"effect,omitempty"`
	// Rule is the rule as written. It is empty when no rule spoke.
	Rule string `json:"rule,omitempty"`
	// File and Line say where Rule, or the fault, stands. A built-in rule has
	// no line, and its File is "baseline:NAME" or "verge".
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitzero"`
	// Message says why, in words: "a plain read inside the project".
	Message string `json:"message,omitempty"`
	// Remedy says what to do instead, when Verge knows.
	Remedy string `json:"remedy,omitempty"`
}

// Decision is a verdict with everything that led to it.
type Decision struct {
	Verdict Verdict  `json:"verdict"`
	Effects []Effect `json:"effects"`
	// Reasons has an entry for each effect and each fault, strictest first.
	Reasons []Reason `json:"reasons"`
	// Action is the call as it was decided on. It is set for a described tool, and
	// for any call that is dispatched, has a grant or needs authority, unless the
	// input was refused.
	Action *Action `json:"action,omitempty"`
	// Needs is what the call needs besides its verdict.
	Needs Needs `json:"needs,omitzero"`
}
