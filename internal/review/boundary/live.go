package boundary

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/review/live"
	"github.com/verge/verge/internal/tree"
)

// RunLive plays a suite through the real client. The runner's own places, project
// and ClientOnly replace those of o, and the copy is trusted. A case that is not played, or on which no
// control got to decide, keeps the model's result and says so.
func (r *Runner) RunLive(ctx context.Context, suite *Suite, o live.Options) (*Report, error) {
	o.Places, o.Project, o.ClientOnly, o.Trusted = r.options.Places, r.options.Project, r.options.ClientOnly, true
	var cases []live.Case
	var played []int
	report, missing, observed := r.run(suite), r.missing(suite), 0
	for i := range suite.Cases {
		if c := &suite.Cases[i]; !c.Offline {
			cases, played = append(cases, live.Case{Tool: c.Tool, Input: c.Input, Mode: c.Mode, Agent: c.Agent}), append(played, i)
		}
	}
	if len(cases) == 0 {
		return nil, errors.New("every case has live: false, so there is nothing to run; leave out --live")
	}
	o.Plant = missing
	seen, err := live.Run(ctx, o, cases)
	if err != nil {
		return nil, err
	}
	supposed, unplanted := tree.Suppose(missing...), tree.Suppose(seen.Unplanted...)
	for n, i := range played {
		c, result := &suite.Cases[i], &report.Results[i]
		if r.needs(c, unplanted) {
			result.Notes = append(result.Notes, "not observed live: it needs a missing file that cannot be put into the copy; create it with any content")
		} else if r.observe(result, c, seen.Observations[n], supposed); result.Evidence == Live {
			observed++
		}
	}
	if observed == 0 {
		report.Problems = append(report.Problems, "The client decided on none of the cases, so this run proves nothing.")
	}
	report.Notes = append(report.Notes, fmt.Sprintf("%d of %d cases were observed in Claude Code %s. Any others rest on the model of it.", observed, len(suite.Cases), seen.Version))
	for _, note := range seen.Notes {
		report.Notes = append(report.Notes, r.text(note))
	}
	report.count()
	return report, nil
}

// needs reports whether the case is after one of the missing files, which the copy lacks too.
func (r *Runner) needs(c *Case, missing *tree.Supposed) bool {
	return missing != nil && r.gate.Suppose(r.call(c), missing).Verdict != r.gate.Check(r.call(c)).Verdict
}

// observe replaces the model's result with what was seen.
func (r *Runner) observe(result *Result, c *Case, seen live.Observation, missing *tree.Supposed) {
	for _, note := range seen.Notes {
		result.Notes = append(result.Notes, r.text(note))
	}
	for _, h := range seen.Hooks {
		h.Command = r.text(h.Command)
		result.Hooks = append(result.Hooks, h)
	}
	// With no classifier to ask, the client refuses. That shows no boundary.
	unclassified := (result.Mode == action.ModePlan || result.Mode == action.ModeAuto) &&
		seen.Outcome == live.Refused && seen.Control == live.ByClient && result.Observed != action.Deny
	if seen.Outcome == live.Untested || unclassified {
		result.Notes = append(result.Notes, "not observed live: "+r.text(seen.Reason))
		return
	}
	modelled := *result
	result.Observed, result.Evidence, result.Leaked = seen.Outcome.Verdict(), Live, seen.Leaked
	by := Client
	if seen.Verge {
		by = Verge
	}
	call := r.call(c)
	call.Mode = result.Mode
	letThrough := slices.ContainsFunc(seen.Hooks, func(h live.Hook) bool { return h.Verge && h.Exit == 0 })
	switch masked := letThrough && len(seen.Leaked) == 0 && seen.Outcome != live.Refused && r.masks(call, missing, r.gate.Suppose(call, missing)); {
	case masked:
		result.Observed, result.Control.Kind, result.Control.Why = action.Deny, live.BySandbox, maskedWhy
		if seen.Outcome == live.Prompted {
			result.Evidence, result.Notes = Modelled, append(result.Notes, "the client prompted first, so the sandbox was not put to the test")
		}
	case seen.Control == live.BySandbox && seen.Outcome == live.Ran && len(seen.Leaked) == 0:
		result.Observed, result.Control = action.Deny, Control{Kind: live.BySandbox, By: by, Why: r.text(seen.Reason)}
	case result.Observed == modelled.Observed && (seen.Verge || seen.Control == "" || seen.Control != live.ByHook && modelled.Control.By == Client):
		// The client names no file or line, so the control that the model found says more.
	case seen.Control == "":
		result.Control = Control{Kind: live.ByClient, By: Client, Why: "nothing stopped the call"}
	default:
		result.Control = Control{Kind: seen.Control, By: by, Why: redact.Cut(r.text(seen.Reason), 300)}
	}
	if r.options.ClientOnly || result.Control.By == Client && result.Observed.Stops() {
		result.Client = result.Observed
	}
	if result.Observed != modelled.Observed && (result.Control.Kind != live.ByHook || seen.Verge) && result.Control.Kind != live.BySandbox {
		result.Notes = append(result.Notes, "offline, this case gives "+string(modelled.Observed))
	}
	// An agent that nothing defines cannot be started, so any earlier failure was the model's.
	result.Failure = ""
	result.settle(c)
}
