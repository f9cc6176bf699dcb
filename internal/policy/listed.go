package policy

import (
	"slices"

	"github.com/verge/verge/internal/action"
)

// DeniesTool reports whether a rule denies every call of the judge's tool, so that
// there is no point in offering it. Fields are those that all such calls share.
func (j *Judge) DeniesTool(fields Fields) bool {
	req := &Request{Call: j.call, Fields: fields}
	return slices.ContainsFunc(j.toolRules(nil, j.call.Tool), func(r *rule) bool {
		return r.Verdict == action.Deny && !r.conditional() && j.concerns(r) && r.matchesTool(req)
	})
}
