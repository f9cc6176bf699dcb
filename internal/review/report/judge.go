package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/review/client"
	"github.com/verge/verge/internal/review/history"
)

// maxShifts bounds the list of a replay's changes. Its counts take in the rest.
const maxShifts = 10_000

// judgement is what one policy says of a call.
type judgement struct {
	Verdicts
	// why is the ground of the verdict with Verge, and clientWhy that of the client's.
	why, clientWhy string
	// clientRule is set when a deny or ask rule makes the client stop the call.
	clientRule string
	// harmless is unset for a call that a rule stops, or that changes something outside.
	harmless bool
	// passed is set if Verge leaves the call to the client.
	passed  bool
	reasons []history.Reason
}

// asks reports whether a person is prompted, with Verge or without.
func (j *judgement) asks(mode action.Mode) bool {
	return mode != action.ModeAuto && (j.Client == action.Ask || j.Verge == action.Ask)
}

// confines reports whether a call runs in the sandbox.
func (r *rules) confines(c *history.Call) bool {
	return r.confined && c.Client == "claude" && c.Tool == "Bash"
}

func (r *rules) judge(c *history.Call, used func(rule string)) judgement {
	call := c.Action()
	call.Confined = r.confines(c)
	d := r.gate.Check(call)
	// A gateway or a program has no client behind it that would stop anything.
	alone := client.Decision{Verdict: action.Allow}
	if c.Client == "claude" {
		alone = r.client.Decide(call)
	}
	j := judgement{Verdicts: Verdicts{d.Verdict, alone.Verdict}, harmless: true, passed: d.Verdict == action.Pass}
	j.clientWhy = ground(alone.Rule, alone.Source, alone.Message)
	if alone.Verdict.Stops() && (alone.Kind == client.ByRule || alone.Kind == client.ByAgent || alone.Kind == client.BySetting) {
		j.clientRule, j.harmless = j.clientWhy, false
	}
	if first := d.Reasons[0]; d.Verdict == action.Pass || j.clientRule != "" && alone.Verdict.Stricter(d.Verdict) {
		j.Verge, j.why = alone.Verdict, j.clientWhy
	} else {
		j.why = ground(first.Rule, action.Source{File: first.File, Line: first.Line}, first.Message)
	}
	for _, rule := range alone.Used {
		used(rule.Text)
	}
	for _, reason := range d.Reasons {
		kept := history.Reason{Verdict: reason.Verdict, Rule: reason.Rule}
		if e := reason.Effect; e != nil {
			kept.Verb, kept.Target, kept.Certainty = e.Verb, cmp.Or(e.Real, e.Target), e.Certainty
		}
		if reason.Verdict == action.Allow && reason.Rule != "" {
			used(reason.Rule)
		}
		j.harmless = j.harmless && kept.Verb != action.External && (!reason.Verdict.Stops() || reason.Rule == "")
		j.reasons = append(j.reasons, kept)
	}
	return j
}

// ground names a rule with its place, or else gives the message.
func ground(rule string, at action.Source, message string) string {
	switch at.Column = 0; {
	case rule == "":
		return message
	case at.Line > 0:
		return rule + " at " + at.String()
	case strings.HasPrefix(at.File, "baseline:"):
		return rule + " in Verge's baseline"
	}
	return rule
}

// judge applies today's rules to a group, and any proposed ones.
func (b *builder) judge(g *group) {
	if g.judged {
		return
	}
	p := g.project
	g.judged, g.judgement = true, p.today.judge(g.call, p.use)
	if p.proposed == nil {
		return
	}
	after := p.proposed.judge(g.call, func(string) {})
	if after.Verdicts == g.Verdicts {
		return
	}
	shift := Shift{Call: b.callText(p, g.call), Project: p.path, Before: g.Verdicts, After: after.Verdicts, Why: b.show(p, after.why)}
	if shift.Before.Verge == shift.After.Verge {
		shift.Why = b.show(p, after.clientWhy)
	}
	move := shift.Move()
	shift.Stricter = move[1].Stricter(move[0])
	g.shift = &shift
}

// wentUnasked reports whether the client let a call run that Verge had left to it. The
// ledger takes that for a prompt, but the client sees less than Verge: its rule for
// git push also covers a remote in a folder outside the project.
//
// Only today's rules are known. They speak for the past if Verge still allows the
// call in no more respects than it did then, which a rule added since would change.
func (b *builder) wentUnasked(g *group, c *history.Call) bool {
	if c.Clipped {
		return false
	}
	if g.alone == "" {
		// A long history is spared most of this. Calls whose commands all had a rule are
		// the likely ones, so the others cannot use up their share.
		spent := &b.reconsidered.ruled
		if slices.ContainsFunc(c.Reasons, func(r history.Reason) bool { return r.Verdict == action.Pass && r.Verb == action.Execute }) {
			spent = &b.reconsidered.others
		}
		if *spent++; *spent > maxJudged {
			return false
		}
		g.alone = g.project.today.client.Decide(g.call.Action()).Verdict
	}
	if g.alone != action.Allow {
		return false
	}
	b.judge(g)
	return !slices.ContainsFunc(c.Reasons, func(then history.Reason) bool {
		return then.Verdict == action.Pass && slices.ContainsFunc(g.reasons, func(now history.Reason) bool {
			return now.Verdict == action.Allow && now.Verb == then.Verb && now.Target == then.Target
		})
	}) && g.passed
}

func (b *builder) retireReplayed(g *group) {
	r, calls := b.report.Replay, g.totals.Calls
	switch {
	case r == nil:
		return
	case !g.judged:
		r.Skipped += calls
		return
	}
	if r.Calls += calls; g.shift == nil {
		return
	}
	if g.shift.Stricter {
		r.Stricter += calls
	} else {
		r.Looser += calls
	}
	if b.shifts[*g.shift] += calls; len(b.shifts) > 2*maxShifts {
		for _, shift := range b.rankedShifts()[maxShifts:] {
			delete(b.shifts, shift)
		}
	}
}

func (b *builder) rankedShifts() []Shift {
	return slices.SortedFunc(maps.Keys(b.shifts), func(x, y Shift) int {
		return cmp.Or(b.shifts[y]-b.shifts[x], cmp.Compare(x.Call, y.Call), cmp.Compare(x.Project, y.Project), cmp.Compare(x.Before.Verge, y.Before.Verge))
	})
}

func (b *builder) finishReplay() {
	for _, shift := range b.rankedShifts()[:min(len(b.shifts), maxShifts)] {
		shift.Calls = b.shifts[shift]
		b.report.Replay.Shifts = append(b.report.Replay.Shifts, shift)
	}
}
