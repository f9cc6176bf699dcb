package ledger

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/redact"
)

// Kind says what a record is about. Readers must expect kinds they do not know.
type Kind string

// The kinds of record.
const (
	KindDecision Kind = "decision"
	// KindApproval is a request put to people, or one person's answer.
	KindApproval Kind = "approval"
	// KindIntent says that a consequential call is about to leave.
	KindIntent Kind = "intent"
	// KindReceipt is what the tool answered, and KindOutcome what a client or an
	// observer saw happen.
	KindReceipt Kind = "receipt"
	KindOutcome Kind = "outcome"
	// KindReconciliation settles a call whose outcome nobody reported.
	KindReconciliation Kind = "reconciliation"
	KindGrant          Kind = "grant"
	KindRevocation     Kind = "revocation"
	KindEvent          Kind = "event"
)

// Kinds lists the kinds that this version writes.
func Kinds() []Kind {
	return []Kind{KindDecision, KindApproval, KindIntent, KindReceipt, KindOutcome, KindReconciliation, KindGrant, KindRevocation, KindEvent, KindPrune}
}

// Record is one line of the ledger. Build one with [Decided], [Outcome],
// [Event] or [Step], which clip and redact every text in it.
type Record struct {
	// These are filled in by Append.
	Version int       `json:"version"`
	Seq     uint64    `json:"seq"`
	Prev    string    `json:"prev"`
	Torn    string    `json:"torn,omitempty"`
	Time    time.Time `json:"time"`
	ID      string    `json:"id"`
	Hash    string    `json:"hash"`

	Kind    Kind           `json:"kind"`
	Verdict action.Verdict `json:"verdict,omitempty"`
	Tool    string         `json:"tool,omitempty"`
	// Target is the call in a line: its command, path or URL.
	Target string `json:"target,omitempty"`
	// Event says what happened, in a record of that kind.
	Event string `json:"event,omitempty"`

	Client string `json:"client,omitempty"`
	// Session and Call are the client's identifiers. They tie an outcome to its decision.
	Session    string      `json:"session,omitempty"`
	Call       string      `json:"call,omitempty"`
	Agent      string      `json:"agent,omitempty"`
	Mode       action.Mode `json:"mode,omitempty"`
	Server     string      `json:"server,omitempty"`
	Unattended bool        `json:"unattended,omitzero"`
	Project    string      `json:"project,omitempty"`
	// Dir is the working folder, when that is not Project.
	Dir string `json:"dir,omitempty"`

	Trail

	// Input is a summary of the call's input. InputSHA256 and InputBytes
	// describe the input exactly as it arrived.
	Input       jsontext.Value `json:"input,omitzero"`
	InputSHA256 string         `json:"input_sha256,omitempty"`
	InputBytes  int            `json:"input_bytes,omitzero"`

	Effects []action.Effect `json:"effects,omitempty"`
	Reasons []action.Reason `json:"reasons,omitempty"`
	// MoreEffects and MoreReasons count those left out.
	MoreEffects int `json:"more_effects,omitzero"`
	MoreReasons int `json:"more_reasons,omitzero"`

	// Status is how a call ended, or where an approval stands.
	Status     Status `json:"status,omitempty"`
	DurationMS int    `json:"duration_ms,omitzero"`
	Error      string `json:"error,omitempty"`

	// Pruned holds a [Pruned], in a record of that kind.
	Pruned jsontext.Value `json:"pruned,omitzero"`

	// Line is the record as stored, with any fields that this version does not
	// know. It is set in records that were read.
	Line jsontext.Value `json:"-"`
}

// Status says how a call ended.
type Status string

// The ways in which a call ends.
const (
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
	// Ran means that the client ran the call, and did not say how it ended.
	Ran Status = "ran"
	// Unknown means that the call may have happened, and Unobserved that nobody
	// reported on a call that the client was to run.
	Unknown    Status = "unknown"
	Unobserved Status = "unobserved"
)

// Result is how a call that ran turned out.
type Result struct {
	Status Status
	// Duration is zero when unknown.
	Duration time.Duration
	// Error says why the call failed. Only its first line is kept, because
	// clients follow that with the tool's output.
	Error string
}

// The limits keep a record below maxLine, even if every byte needs an escape.
const (
	maxName    = 200  // bytes of an identifier, an error or a step in a chain
	maxText    = 400  // bytes of a target, rule or message
	maxPath    = 4096 // bytes of the project's and the working folder's paths
	maxEffects = 24
	maxReasons = 12
	maxVia     = 6
)

// Decided returns the record of a decision on a call.
func Decided(call action.Call, project string, d action.Decision) *Record {
	var secrets redact.Redactor
	r := describe(KindDecision, call, project, &secrets)
	if d.Action != nil {
		for _, secret := range d.Action.Secrets {
			secrets.Learn(secret)
			secrets.Learn(strings.ToLower(secret)) // as it stands in a host's name
		}
	}
	r.explain(d, &secrets)
	return r
}

// Outcome returns the record of how a call turned out.
func Outcome(call action.Call, project string, result Result) *Record {
	var secrets redact.Redactor
	r := describe(KindOutcome, call, project, &secrets)
	r.Input = nil // the decision has it, and the digests show whether it changed
	r.Status = result.Status
	r.DurationMS = int(result.Duration.Milliseconds())
	first, _, _ := strings.Cut(strings.TrimSpace(result.Error), "\n")
	r.Error = secrets.Clip(first, maxName)
	return r
}

// Event returns the record of a decision on something other than a tool call,
// such as a change of configuration or hook input that cannot be read. Call
// holds whatever is known.
func Event(call action.Call, project, what string, d action.Decision) *Record {
	var secrets redact.Redactor
	r := describe(KindEvent, call, project, &secrets)
	r.Event = secrets.Clip(what, maxText)
	r.explain(d, &secrets)
	return r
}

func describe(kind Kind, call action.Call, project string, secrets *redact.Redactor) *Record {
	// Each of these has a redactor of its own, so that a command cannot blank
	// out its session or project by using it as a password.
	clip := func(text string, limit int) string { return new(redact.Redactor).Clip(text, limit) }
	r := &Record{
		Kind:       kind,
		Tool:       clip(call.Tool, maxName),
		Client:     clip(call.Client, maxName),
		Session:    clip(call.Session, maxName),
		Call:       clip(call.ID, maxName),
		Agent:      clip(call.Agent, maxName),
		Mode:       action.Mode(clip(string(call.Mode), maxName)),
		Server:     clip(call.Server, maxName),
		Unattended: call.Unattended,
		Project:    clip(project, maxPath),
		Trail:      Trail{User: clip(call.User, maxName), Task: clip(call.Task, maxName), Key: clip(call.IdempotencyKey, maxName)},
	}
	if call.Dir != project {
		r.Dir = clip(call.Dir, maxPath)
	}
	if len(call.Input) > 0 {
		r.InputSHA256, r.InputBytes = digest(call.Input), len(call.Input)
		r.Input, r.Target = summarize(call.Input, secrets)
	}
	return r
}

// explain adds the strictest reasons, and the effects, those of the kept
// reasons first when not all fit.
func (r *Record) explain(d action.Decision, secrets *redact.Redactor) {
	r.Verdict, r.Reasons = d.Verdict, strictest(d.Reasons)
	r.Effects = slices.Grow(r.Effects, min(len(d.Effects), maxEffects))
	for _, reason := range r.Reasons {
		if reason.Effect != nil && len(d.Effects) > maxEffects {
			r.Effects = append(r.Effects, clipEffect(reason.Effect, secrets))
		}
	}
	first := len(r.Effects)
	for i := range min(len(d.Effects), maxEffects) {
		effect := clipEffect(&d.Effects[i], secrets)
		same := func(e action.Effect) bool { return e.Verb == effect.Verb && e.Target == effect.Target }
		if len(r.Effects) < maxEffects && !slices.ContainsFunc(r.Effects[:first], same) {
			r.Effects = append(r.Effects, effect)
		}
	}
	for i := range r.Reasons {
		reason := &r.Reasons[i]
		if at := place(d.Effects, reason.Effect); at >= 0 && len(d.Effects) <= maxEffects {
			reason.Effect = &r.Effects[at]
		} else if reason.Effect != nil {
			reason.Effect = new(clipEffect(reason.Effect, secrets))
		}
		for _, text := range [...]*string{&reason.Rule, &reason.File, &reason.Message, &reason.Remedy} {
			*text = secrets.Clip(*text, maxText)
		}
	}
	r.MoreEffects, r.MoreReasons = len(d.Effects)-len(r.Effects), len(d.Reasons)-len(r.Reasons)
}

// place returns where e itself stands among the first effects, or -1.
func place(effects []action.Effect, e *action.Effect) int {
	for i := range min(len(effects), maxEffects) {
		if &effects[i] == e {
			return i
		}
	}
	return -1
}

// strictest returns at most maxReasons reasons, strictest first. A value that
// is no verdict counts as a denial.
func strictest(reasons []action.Reason) []action.Reason {
	kept := slices.Grow([]action.Reason(nil), min(len(reasons), maxReasons))
	for _, verdict := range [...]action.Verdict{action.Deny, action.Ask, action.Pass, action.Degrade, action.Allow} {
		for i := 0; i < len(reasons) && len(kept) < maxReasons; i++ {
			if v := reasons[i].Verdict; !v.Stricter(verdict) && !verdict.Stricter(v) {
				kept = append(kept, reasons[i])
			}
		}
	}
	return kept
}

func clipEffect(e *action.Effect, secrets *redact.Redactor) action.Effect {
	via := e.Via
	if len(via) > maxVia {
		via = slices.Concat(via[:2], []string{"…"}, via[len(via)-(maxVia-3):])
	}
	clipped := action.Effect{
		Verb:      e.Verb,
		Target:    secrets.Clip(e.Target, maxText),
		Certainty: e.Certainty,
		Real:      secrets.Clip(e.Real, maxText),
	}
	for _, step := range via {
		clipped.Via = append(clipped.Via, secrets.Clip(step, maxName))
	}
	return clipped
}
