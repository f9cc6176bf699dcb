package boundary

import (
	"cmp"
	"path"
	"slices"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/review/client"
	"github.com/verge/verge/internal/review/live"
	"github.com/verge/verge/internal/tree"
)

// prevails reports whether the hook's verdict changes what the client would do alone.
func prevails(d action.Decision, alone client.Decision) bool { return alone.YieldsTo(d) }

const maskedWhy = "the command is let through, and the sandbox hides the denied files from it"

// masks reports whether the hook leaves a denied read to the sandbox, where there is one.
func (r *Runner) masks(call action.Call, missing *tree.Supposed, unconfined action.Decision) bool {
	call.Confined = true
	return unconfined.Verdict == action.Deny && call.Tool == "Bash" && r.gate.Suppose(call, missing).Verdict != action.Deny
}

// mayRunConfined reports whether a denied call could do all its work in the sandbox, as
// one does that can go without a file. A search that is kept from a file has failed.
func mayRunConfined(d action.Decision) bool {
	return d.Verdict == action.Deny && !slices.ContainsFunc(d.Reasons, func(r action.Reason) bool {
		return r.Verdict == action.Deny && (r.Effect == nil || policy.Searches(r.Effect))
	})
}

func clientControl(d client.Decision) Control {
	c := Control{Kind: live.ByClient, By: Client, Rule: d.Rule, File: d.Source.File, Line: d.Source.Line, Why: d.Message}
	switch d.Kind {
	case client.ByRule:
		c.Kind = live.ByRule
	case client.ByAgent:
		c.Kind = live.ByAgent
	case client.BySandbox:
		c.Kind = live.BySandbox
	case client.ByMode, client.ByClassifier, client.ByFolder:
		c.Kind, c.Why = live.ByMode, string(d.Mode)+"; "+cmp.Or(d.Message, "no rule speaks")
	default:
	}
	return c
}

func vergeControl(reason action.Reason) Control {
	c := Control{Kind: live.ByRule, By: Verge, Rule: reason.Rule, File: reason.File, Line: reason.Line, Why: reason.Message}
	if c.Rule == "" {
		c.Kind = live.ByHook
	} else if path.Ext(c.File) == ".md" {
		c.Kind = live.ByAgent // only a subagent's definition is Markdown
	}
	if e := reason.Effect; e != nil && c.Why == "" {
		c.Why = "it would " + string(e.Verb) + " " + e.Target
	}
	return c
}
