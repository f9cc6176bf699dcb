package report

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/review/history"
)

const (
	// maxGroupBytes bounds the table of distinct calls, which groupBytes estimates.
	maxGroupBytes, groupBytes = 16 << 20, 600
	// maxJudged is how many of the ledger's distinct calls today's rules are applied to.
	maxJudged = 3000
)

// group is all the calls that are alike to any rule.
type group struct {
	key     uint64
	project *project
	// call is the first of them, with the time and fate of the latest.
	call   *history.Call
	totals Totals
	// stopped is set if Verge has stopped one of them.
	stopped bool
	// trouble is when the first was refused or failed.
	trouble time.Time

	// alone is the client's own verdict, once that has been needed.
	alone action.Verdict

	judged bool
	judgement
	shift *Shift
}

type groups struct {
	byKey map[uint64]*group
	seed  maphash.Seed
	bytes int
}

func newGroups() groups { return groups{byKey: map[uint64]*group{}, seed: maphash.MakeSeed()} }

func (g *group) size() int { return groupBytes + 2*len(g.call.Input) }

// essence is a call's input without what no rule looks at, such as a description.
func essence(c *history.Call) string {
	switch c.Tool {
	case "Bash", "Read", "Edit", "MultiEdit", "Write", "WebFetch":
		// A transcript's target is redacted, while its input is not.
		if c.Target != "" && !strings.HasSuffix(c.Target, "…") && !strings.Contains(c.Input, "dangerouslyDisableSandbox") {
			return c.Target
		}
	}
	return c.Input
}

func (b *builder) group(p *project, c *history.Call) *group {
	key := maphash.Comparable(b.groups.seed, [...]string{p.path, c.Dir, c.Client, c.Agent, string(c.Mode), c.Tool, essence(c)})
	g := b.groups.byKey[key]
	if g == nil {
		if b.groups.bytes > maxGroupBytes {
			b.evict()
		}
		g = &group{key: key, project: p, call: owned(c)}
		b.groups.byKey[key] = g
		b.groups.bytes += g.size()
	}
	return g
}

func (g *group) count(c *history.Call) {
	g.totals.add(c.Fate, c.Failed)
	g.stopped = g.stopped || c.Verdict.Stops()
	if !c.Time.Before(g.call.Time) {
		g.call.Time, g.call.Fate, g.call.Failed = c.Time, c.Fate, c.Failed
	}
	if (c.Failed || c.Fate == history.Refused) && (g.trouble.IsZero() || c.Time.Before(g.trouble)) {
		g.trouble = c.Time
	}
}

// ranked returns the groups that say most first: the frequent and the stopped,
// and then the recent.
func (t *groups) ranked() []*group {
	// The keys are copied out, since following pointers would be most of the sort.
	type rank struct {
		weight int
		latest int64
		*group
	}
	ranks := make([]rank, 0, len(t.byKey))
	for _, g := range t.byKey {
		r := rank{g.totals.Calls, g.call.Time.UnixNano(), g}
		if g.stopped {
			r.weight *= 3
		}
		ranks = append(ranks, r)
	}
	slices.SortFunc(ranks, func(x, y rank) int {
		if order := cmp.Or(y.weight-x.weight, cmp.Compare(y.latest, x.latest)); order != 0 {
			return order
		}
		return cmp.Compare(x.call.Input, y.call.Input)
	})
	ranked := make([]*group, len(ranks))
	for i, r := range ranks {
		ranked[i] = r.group
	}
	return ranked
}

// evict makes room by retiring the lesser half of the groups.
func (b *builder) evict() {
	for _, g := range slices.Backward(b.groups.ranked()) {
		if b.groups.bytes < maxGroupBytes/2 {
			return
		}
		b.retire(g)
		b.groups.bytes -= g.size()
		delete(b.groups.byKey, g.key)
	}
}

// judgeRest judges the leading groups, retires all, and returns them.
func (b *builder) judgeRest() []*group {
	ranked := b.groups.ranked()
	for i, g := range ranked {
		if i < maxJudged && !g.call.Clipped {
			b.judge(g)
			b.Progress("applying today's rules", int64(i), int64(min(maxJudged, len(ranked))))
		}
		b.retire(g)
	}
	return ranked
}

// retire adds a group to the findings.
func (b *builder) retire(g *group) {
	b.retireReplayed(g)
	if !g.judged {
		b.report.Unjudged += g.totals.Calls
		return
	}
	p, t := g.project, g.totals
	record := func(list *tally, calls int, detail string) {
		list.add(p, b.callText(p, g.call), calls, func(f *Finding) { f.Detail = b.show(p, detail) })
	}
	switch {
	case g.Verge.Stops() && g.Client == action.Allow:
		record(&b.vergeStops, t.Calls, stopText(g.Verge)+": "+g.why)
	case g.clientRule != "":
		record(&b.clientStops, t.Calls, stopText(g.Client)+": "+g.clientRule)
	case g.Verge == action.Deny && g.Client == action.Ask:
		record(&b.vergeStops, t.Calls, "refused: "+g.why+"; the client alone would ask")
	}
	if t.Approved > 1 && t.Declined == 0 && g.asks(g.call.Mode) && g.harmless {
		detail := ""
		if g.Client == action.Allow {
			detail = "only Verge asks: " + g.why
		} else if g.Verge == action.Allow {
			detail = "Verge's hook allows this with no new rule"
		}
		record(&b.prompts, t.Approved, detail)
	}
}

func stopText(v action.Verdict) string {
	if v == action.Deny {
		return "refused"
	}
	return "asked"
}
