package ledger

import (
	"cmp"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/memjson"
	"github.com/verge/verge/internal/redact"
)

// Trail is a record's place in the life cycle of an action: whose it is, under
// what authority, and who took this step.
type Trail struct {
	// Action is the same in all records of one action, from its first decision to
	// its reconciliation. It is no record's ID. A hook call that needs no authority
	// has none, and its records are tied by Session and Call.
	Action  string `json:"action,omitempty"`
	User    string `json:"user,omitempty"`
	Task    string `json:"task,omitempty"`
	Purpose string `json:"purpose,omitempty"`
	// Chain holds the grant and its ancestors, nearest first. The ids are short,
	// since an agent may read the log and a whole id lends authority.
	Chain []string `json:"chain,omitempty"`

	Operation string `json:"operation,omitempty"`
	Amount    string `json:"amount,omitempty"`
	// Policy is the version of the rules that decided.
	Policy string `json:"policy,omitempty"`
	// Approval and Dispatch are ids in the authority store.
	Approval string `json:"approval,omitempty"`
	Dispatch string `json:"dispatch,omitempty"`
	Key      string `json:"idempotency_key,omitempty"`

	// By names who took the step. In an intent, it names those who approved.
	By      []string `json:"by,omitempty"`
	Comment string   `json:"comment,omitempty"`
	// Evidence holds what an approver filled in, as "field=value".
	Evidence []string `json:"evidence,omitempty"`
	// Scope, Limits and Expires are the terms of a grant or approval.
	Scope   []string `json:"scope,omitempty"`
	Limits  string   `json:"limits,omitempty"`
	Expires string   `json:"expires,omitempty"`

	// A receipt's text stays out of the ledger.
	ReceiptSHA256 string `json:"receipt_sha256,omitempty"`
	ReceiptBytes  int    `json:"receipt_bytes,omitzero"`
}

// maxListed is how many entries a record keeps of each list in a Trail.
const maxListed = 64

// Step returns the record of a step other than a decision. Call holds whatever
// is known.
func Step(kind Kind, call action.Call, project string, result Result) *Record {
	r := Outcome(call, project, result)
	r.Kind = kind
	return r
}

// Then returns the record of a later step of the call that r decided on, on the same
// trail and with no error to tell. It is [Step] without reading the input again.
func (r *Record) Then(kind Kind, status Status, took time.Duration) *Record {
	return &Record{
		Kind: kind, Status: status, DurationMS: int(took.Milliseconds()),
		Tool: r.Tool, Target: r.Target, Client: r.Client, Session: r.Session, Call: r.Call, Agent: r.Agent, Mode: r.Mode, Server: r.Server,
		Unattended: r.Unattended, Project: r.Project, Dir: r.Dir, Trail: r.Trail, InputSHA256: r.InputSHA256, InputBytes: r.InputBytes,
	}
}

// On puts the record on a trail, and returns it. A target replaces the one that
// was guessed from the input.
func (r *Record) On(t Trail, target string) *Record {
	clip := func(text string) string { return new(redact.Redactor).Clip(text, maxText) }
	t.User, t.Task, t.Key = cmp.Or(t.User, r.User), cmp.Or(t.Task, r.Task), cmp.Or(t.Key, r.Key)
	for _, text := range [...]*string{&t.User, &t.Task, &t.Purpose, &t.Operation, &t.Amount, &t.Key, &t.Comment, &t.Limits} {
		*text = clip(*text)
	}
	for _, list := range [...]*[]string{&t.By, &t.Evidence, &t.Scope} {
		var kept []string
		for _, text := range (*list)[:min(len(*list), maxListed)] {
			kept = append(kept, clip(text))
		}
		if len(*list) > maxListed {
			kept = append(kept, "…")
		}
		*list = kept
	}
	if r.Trail = t; target != "" {
		r.Target = clip(target)
	}
	return r
}

// WithReceipt adds the digest and size of what a tool returned, and returns the record.
func (r *Record) WithReceipt(receipt []byte) *Record {
	if len(receipt) > 0 {
		r.ReceiptSHA256, r.ReceiptBytes = digest(receipt), len(receipt)
	}
	return r
}

// durable reports whether the record must outlast a power cut.
func (r *Record) durable() bool {
	switch r.Kind {
	case KindIntent, KindApproval, KindGrant, KindRevocation, KindReconciliation, KindPrune:
		return true
	}
	return r.Verdict == action.Deny
}

func (o *object) trail(t *Trail) {
	texts := func(name string, list []string) {
		o.list(name, len(list), func(i int) { *o = memjson.AppendQuote(*o, list[i]) })
	}
	o.text("action", t.Action)
	o.text("user", t.User)
	o.text("task", t.Task)
	o.text("purpose", t.Purpose)
	texts("chain", t.Chain)
	o.text("operation", t.Operation)
	o.text("amount", t.Amount)
	o.text("policy", t.Policy)
	o.text("approval", t.Approval)
	o.text("dispatch", t.Dispatch)
	o.text("idempotency_key", t.Key)
	texts("by", t.By)
	o.text("comment", t.Comment)
	texts("evidence", t.Evidence)
	texts("scope", t.Scope)
	o.text("limits", t.Limits)
	o.text("expires", t.Expires)
	o.text("receipt_sha256", t.ReceiptSHA256)
	o.number("receipt_bytes", int64(t.ReceiptBytes))
}
