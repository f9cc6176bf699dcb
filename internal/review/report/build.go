package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/review/history"
	"github.com/verge/verge/internal/review/propose"
)

// builder gathers a report, call by call.
type builder struct {
	Options
	report   Report
	projects map[string]*project
	sessions map[string]*session
	tools    map[string]*Tool
	groups   groups
	// reconsidered counts the distinct calls whose presumed prompt came up for a check.
	reconsidered struct{ ruled, others int }
	// These gather findings.
	prompts, scope, detours, bypass, clientStops, vergeStops tally
	shifts                                                   map[Shift]int
}

// Build reads the history that the options select, and reports on it.
func Build(o Options) (*Report, error) {
	if o.Shorten == nil {
		o.Shorten = func(_, text string) string { return text }
	}
	if o.Progress == nil {
		o.Progress = func(string, int64, int64) {}
	}
	b := &builder{
		Options: o, report: Report{Version: 1, Project: redact.Text(o.Project)}, groups: newGroups(),
		projects: map[string]*project{}, sessions: map[string]*session{}, tools: map[string]*Tool{}, shifts: map[Shift]int{},
	}
	if o.Policy != "" {
		if err := b.startReplay(); err != nil {
			return nil, err
		}
	}
	readings, err := o.Source.Read(b.add)
	if err != nil {
		return nil, err
	}
	b.finish(readings)
	for _, p := range b.projects {
		err = errors.Join(err, p.close())
	}
	return &b.report, err
}

func (b *builder) startReplay() error {
	set := config.Load(b.Source.Places, cmp.Or(b.Project, b.Source.Places.Home))
	proposed, replaced, problems := set.Proposing(b.Policy, b.Replace)
	r := b.openRules(proposed)
	for _, problem := range r.gate.Problems() {
		if problem.Source.File == b.Policy && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	if len(problems) == 0 {
		problems = slips(b.Policy)
	}
	errs := []error{r.gate.Close()}
	for _, problem := range problems {
		errs = append(errs, fmt.Errorf("--policy: %s: %s. %s", problem.Source, redact.Text(problem.Message), problem.Remedy))
	}
	b.report.Replay = &Replay{Policy: b.Shorten(set.Project, b.Policy), Replaces: b.Shorten(set.Project, replaced)}
	return errors.Join(errs...)
}

// slips finds misspelt keys on the way to a file's rules. The client reads past
// them, so a replay would find that the rules change nothing.
func slips(path string) (problems []config.Problem) {
	check := func(key string, value config.Value, valid ...string) {
		if near, alike := config.Nearest(key, valid); alike && near != key {
			problems = append(problems, config.Problem{Source: value.Source(), Message: fmt.Sprintf("unknown key %q; the nearest valid key is %q", key, near), Remedy: "Correct the key."})
		}
	}
	config.ReadDocument(path).Names("the file", func(key string, value config.Value) {
		if check(key, value, "permissions"); key == "permissions" {
			value.Names(key, func(key string, value config.Value) { check(key, value, "allow", "ask", "deny") })
		}
	})
	return problems
}

func (b *builder) add(c *history.Call) {
	p := b.project(c.Project)
	p.watchHooks(b, c)
	if c.Repeat {
		return
	}
	g := b.group(p, c)
	if !c.Clipped && (c.Verdict == "" || p.proposed != nil) {
		b.judge(g)
	}
	if c.Verdict == "" && g.judged {
		c.Reasons = g.reasons
	}
	if c.Fate == history.Ran && c.Client == "claude" && g.judged && g.asks(c.Mode) {
		c.Fate = history.Approved
	}
	if c.Presumed && b.wentUnasked(g, c) {
		if c.Fate == history.Declined {
			c.Fate = history.Abandoned
		} else {
			c.Fate = history.Allowed
		}
	}
	g.count(c)
	p.note(c, g)

	tool := b.tools[c.Tool]
	if tool == nil {
		tool = &Tool{Name: strings.Clone(redact.Text(c.Tool))}
		b.tools[strings.Clone(c.Tool)] = tool
	}
	tool.add(c.Fate, c.Failed)
	b.report.Totals.add(c.Fate, c.Failed)
	if b.report.First.IsZero() || c.Time.Before(b.report.First) {
		b.report.First = c.Time
	}
	if c.Time.After(b.report.Last) {
		b.report.Last = c.Time
	}
	s := b.sessions[c.Session]
	if s == nil {
		s = new(session)
		b.sessions[strings.Clone(c.Session)] = s
	}
	b.watchScope(p, c)
	b.watchDetours(p, s, c, g.key)
	b.watchBypass(p, c)
}

func (b *builder) finish(readings []history.Reading) {
	r := &b.report
	r.Read, r.Sessions = readings, len(b.sessions)
	for _, reading := range readings {
		r.Damaged += reading.Damaged
		for _, change := range reading.Changes {
			if p := b.projects[change.Project]; p != nil {
				p.changes = append(p.changes, change)
			}
		}
	}
	projects := slices.SortedFunc(maps.Values(b.projects), func(x, y *project) int { return cmp.Compare(x.path, y.path) })
	r.Projects = len(projects)

	// Proposing and judging share nothing, and take about as long as each other.
	proposed := make(chan []Proposals)
	go func() { proposed <- proposals(projects) }()
	groups := b.judgeRest()
	regressions := b.compareChanges(projects, groups)
	b.fillSeries(projects)
	for _, tool := range b.tools {
		r.Tools = append(r.Tools, *tool)
	}
	slices.SortFunc(r.Tools, func(x, y Tool) int { return cmp.Or(y.Calls-x.Calls, cmp.Compare(x.Name, y.Name)) })
	r.ClientStops, r.VergeStops = b.clientStops.list(), b.vergeStops.list()
	r.Signs = []Sign{
		{"tune-prompts", "tight", "Prompts that are always approved", "prompt", "Tired people switch to bypass mode. Allow the harmless ones with the proposed rules.", b.prompts.list()},
		{"tune-regression", "tight", "More refusals or failures after a policy change", "change", "Narrow the new rule, and try the next one first with verge report --policy FILE.", regressions},
		{"tune-workaround", "loose", "A refusal, then another route to the same target", "call", "Protect the target itself, with a Read or Edit deny that Verge's hook and sandbox enforce.", b.detours.list()},
		{"tune-scope", "loose", "Edits and connections outside the task's scope", "call", "Narrow the paths and domains that are allowed, or run the task under a grant.", b.scope.list()},
		{"tune-bypass", "loose", "Use of bypass mode", "call", `Remove the prompts that drive people to it, then set disableBypassPermissionsMode to "disable".`, b.bypass.list()},
		{"tune-idle-hook", "loose", "Hooks that never block", "hook", "If it is meant as a guard, give it a case that it must refuse, and run verge test --live.", b.idleHooks(projects)},
		{"tune-unused", "loose", "Allows that no call used", "rule", "Each is risk without use. Remove it.", b.unusedAllows(projects)},
	}
	b.finishReplay()
	b.Progress("proposing rules", 0, 0)
	r.Proposals = <-proposed
}

func proposals(projects []*project) (all []Proposals) {
	for _, p := range projects {
		if p.proposer == nil {
			continue
		}
		plan := p.proposer.Propose()
		plan.Proposals = slices.DeleteFunc(plan.Proposals, func(p propose.Proposal) bool { return redact.Text(p.Rule) != p.Rule })
		if len(plan.Proposals) > 0 {
			all = append(all, Proposals{Project: p.path, File: propose.DefaultFile(p.path), Plan: plan})
		}
	}
	return all
}
