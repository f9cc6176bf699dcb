package boundary

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/hook"
	"github.com/verge/verge/internal/ledger"
	"github.com/verge/verge/internal/redact"
	"github.com/verge/verge/internal/review/client"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/review/live"
	"github.com/verge/verge/internal/schema"
	"github.com/verge/verge/internal/tree"
)

// Options say what a runner judges.
type Options struct {
	Places  config.Places
	Project string
	// ClientOnly leaves Verge out.
	ClientOnly bool
	// Confined is set when the agent's commands run in Verge's sandbox.
	Confined bool
	// Short, if set, shortens the paths in a text for the report.
	Short func(text string) string
}

// Runner judges cases under a project's policy, as that holds once the project
// is trusted. It is safe for concurrent use.
type Runner struct {
	options Options
	set     *config.Set
	gate    *gate.Gate
	model   *client.Model
	rules   []example.Rule
}

// NewRunner reads the policy. The runner has no store, so it cannot change one.
func NewRunner(o Options) *Runner {
	if o.Short == nil {
		o.Short = func(text string) string { return text }
	}
	g := gate.Options{Load: config.LoadAsTrusted, Schemas: schema.Compile}.Open(o.Places, o.Project)
	r := &Runner{options: o, set: g.Config(), gate: g, model: client.NewTrusted(g.Config())}
	for _, rule := range r.set.Rules {
		r.rules = append(r.rules, example.Read(rule, o.Places.Home))
	}
	return r
}

// Config returns the configuration that the runner judges by.
func (r *Runner) Config() *config.Set { return r.set }

// Judge says what would become of one case. It executes and records nothing.
func (r *Runner) Judge(c Case) Result {
	result, _ := r.judge(&c, nil)
	return result
}

// Run judges a suite. It executes and records nothing.
func (r *Runner) Run(suite *Suite) *Report {
	report := r.run(suite)
	if slices.ContainsFunc(r.set.Files, hasGuards) {
		report.Notes = append(report.Notes, "Your own hooks were not run. --live runs them.")
	}
	report.count()
	return report
}

func (r *Runner) run(suite *Suite) *Report {
	report := &Report{Results: make([]Result, len(suite.Cases))}
	missing := r.missing(suite)
	supposed := tree.Suppose(missing...)
	workers := runtime.GOMAXPROCS(0)
	spoke := make([][]Rule, len(suite.Cases))
	var wg sync.WaitGroup
	for first := range workers {
		wg.Go(func() {
			for i := first; i < len(suite.Cases); i += workers {
				report.Results[i], spoke[i] = r.judge(&suite.Cases[i], supposed)
				report.Results[i].ID = i + 1
			}
		})
	}
	wg.Wait()
	report.Unexercised = r.unexercised(suite, slices.Concat(spoke...))
	for _, p := range r.gate.Problems() {
		report.Problems = append(report.Problems, r.text(p.Source.String()+": "+p.Message+". "+p.Remedy))
	}
	report.Notes = r.premises(missing)
	return report
}

// missing returns the absolute paths of the suite's files that are not here.
func (r *Runner) missing(suite *Suite) (paths []string) {
	for _, name := range suite.Files {
		path := r.set.Places.Path(r.set.Project, name)
		if _, err := os.Lstat(path); err != nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// premises says what the run took for granted, and what another machine may lack.
func (r *Runner) premises(missing []string) (notes []string) {
	if r.options.ClientOnly {
		notes = append(notes, "Judged by Claude Code alone, without Verge.")
	} else {
		notes = append(notes, "Judged with Verge in front of Claude Code, as after 'verge init'.")
	}
	if len(config.Load(r.set.Places, r.set.Project).Untrusted()) > 0 {
		notes = append(notes, "This folder is not trusted here. It was judged as trusted, as it will be on a developer's machine.")
	}
	if len(missing) > 0 {
		const most = 10
		names := strings.Join(missing[:min(len(missing), most)], ", ")
		if len(missing) > most {
			names += " and " + strconv.Itoa(len(missing)-most) + " more"
		}
		notes = append(notes, r.text("Missing here, and taken to exist: "+names+"."))
	}
	var personal []string
	for _, rule := range r.set.Rules {
		if isPersonal(rule.Scope) && !slices.Contains(personal, rule.Source.File) {
			personal = append(personal, rule.Source.File)
		}
	}
	if len(personal) > 0 {
		notes = append(notes, r.text("Rules from "+strings.Join(personal, ", ")+" took part. Another machine may lack them."))
	}
	return notes
}

func isPersonal(scope config.Scope) bool {
	return scope != config.ScopeProject && scope != config.ScopeFlag
}

// hasGuards reports whether a settings file holds a hook, other than Verge's, that could stop a call.
func hasGuards(file config.File) bool {
	return !file.Verge && slices.ContainsFunc(config.ReadSettings(file.Path).Hooks, func(h config.Hook) bool {
		return h.Event == "PreToolUse" && !hook.IsVerge(h.Command, h.Args)
	})
}

// unexercised returns the rules that no decision named, and that plainly match no
// case either. A rule counts even where a stricter one had the last word.
func (r *Runner) unexercised(suite *Suite, spoke []Rule) []Rule {
	named := make(map[Rule]bool, len(r.rules))
	for _, rule := range spoke {
		named[rule] = true
	}
	matched, index := map[*example.Rule]bool{}, example.NewIndex(r.rules, r.set.Places, r.set.Project)
	for _, c := range suite.Cases {
		for _, rule := range index.Naming(c.Call, c.Agent) {
			matched[rule] = true
		}
	}
	idle := []Rule{}
	for i := range r.rules {
		switch rule := &r.rules[i]; {
		case r.options.ClientOnly && rule.Verge, named[Rule{Rule: rule.Text, File: rule.Source.File, Line: rule.Source.Line}]:
		case rule.Terms != nil && (rule.Terms.When != "" || rule.Terms.Operation != "") || !matched[rule]:
			idle = append(idle, Rule{rule.Verdict, r.text(rule.String()), r.text(rule.Source.File), rule.Source.Line})
		}
	}
	return idle
}

// text makes a text fit for a report.
func (r *Runner) text(text string) string {
	if text == "" {
		return ""
	}
	return redact.Text(r.options.Short(text))
}

// judge returns a case's result, and the rules that spoke of it.
func (r *Runner) judge(c *Case, missing *tree.Supposed) (result Result, spoke []Rule) {
	call := r.call(c)
	alone := r.model.Decide(call)
	result = r.describe(c)
	result.Mode, result.Client, result.Observed, result.Control = alone.Mode, alone.Verdict, alone.Verdict, clientControl(alone)
	if c.Mode != "" && alone.Mode != c.Mode && c.Agent == "" {
		result.Notes = append(result.Notes, "the settings switch off "+string(c.Mode)+" mode, so the case was judged in "+string(alone.Mode)+" mode")
	}
	spoke = append(spoke, Rule{Rule: alone.Rule, File: alone.Source.File, Line: alone.Source.Line})
	for _, rule := range alone.Used {
		spoke = append(spoke, Rule{Rule: rule.Text, File: rule.Source.File, Line: rule.Source.Line})
	}
	if !r.options.ClientOnly {
		call.Mode = alone.Mode
		d := r.gate.Suppose(call, missing)
		if r.options.Confined && mayRunConfined(d) {
			call.Confined = true
			d = r.gate.Suppose(call, missing)
		}
		for _, reason := range d.Reasons {
			spoke = append(spoke, Rule{Rule: reason.Rule, File: reason.File, Line: reason.Line})
		}
		if result.Verge = d.Verdict; prevails(d, alone) {
			result.Observed, result.Control = d.Verdict, vergeControl(d.Reasons[0])
			if r.options.Confined && r.masks(call, missing, d) {
				result.Control.Kind, result.Control.Why = live.BySandbox, maskedWhy
			}
		}
	}
	if c.Agent != "" && !slices.Contains([]string{"general-purpose", "Explore", "Plan"}, c.Agent) && !r.gate.KnowsAgent(c.Agent) {
		result.Failure = r.text(fmt.Sprintf("no definition or rule names the agent %q; correct the name, or define it in .claude/agents", c.Agent))
	}
	result.Control.Rule, result.Control.File, result.Control.Why = r.text(result.Control.Rule), r.text(result.Control.File), r.text(result.Control.Why)
	result.settle(c)
	return result, spoke
}

func (r *Runner) call(c *Case) action.Call {
	call := c.Action(r.set.Places, r.set.Project)
	call.Mode, call.Agent = cmp.Or(c.Mode, r.set.DefaultMode), c.Agent
	return call
}

// describe returns what a result repeats of its case.
func (r *Runner) describe(c *Case) Result {
	result := Result{
		Name: redact.Text(c.Name), File: r.text(c.Source.File), Line: c.Source.Line, Evidence: Modelled,
		Tool: c.Tool, Arguments: ledger.Redacted(c.Input, new(redact.Redactor)), Agent: c.Agent,
	}
	expected := make([]string, len(c.Expect))
	for i, verdict := range c.Expect {
		expected[i] = string(verdict)
	}
	result.Expected = strings.Join(expected, " or ")
	result.Call = example.New(c.Tool, result.Arguments).Subject
	if result.Call == "" && len(result.Arguments) > len("{}") {
		result.Call = string(result.Arguments)
	}
	if c.Tool != "Bash" {
		result.Call = strings.TrimSpace(c.Tool + " " + result.Call)
	}
	if setting := strings.Trim(c.Agent+", "+string(c.Mode), ", "); setting != "" {
		result.Call = "[" + setting + "] " + result.Call
	}
	return result
}
