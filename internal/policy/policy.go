// Package policy gives rules their meaning, and decides.
//
// [Compile] pools the rules of a configuration with the baseline and with the
// rules that protect Verge itself. [Judge.Decide] is pure: it takes a call's
// effects and returns a verdict with reasons, and touches no file or clock.
//
// Deny beats ask beats allow, whatever the source or order, and the strictest
// effect decides the call. Matching is generous for deny and ask, and strict for
// allow, because an allow removes a prompt and so has to be a proof.
package policy

import (
	"slices"
	"strings"
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/program"
)

// Policy is a compiled set of rules. It is safe for concurrent use.
type Policy struct {
	set     *config.Set
	catalog *program.Catalog
	// real returns an absolute path without links. Rules name paths as people do,
	// and effects reach them as the kernel does.
	real     func(string) string
	problems []config.Problem
	notes    []config.Problem

	rules []*rule
	// The rules in force, by what they speak of. Most command rules name one
	// program, and are found by it, so a decision hardly grows with the policy.
	tools, paths, hosts, externals, lines []*rule
	byName, byProgram                     map[string][]*rule
	anyProgram                            []*rule
	// restrictsShell is the first of the user's rules that unreadable code could break.
	restrictsShell []*rule

	// A rule on one operation of a named tool is in both of these, and not in byName.
	byOperation   map[toolOperation][]*rule
	withOperation map[string][]*rule
	// The path rules against reads, those against changes, and those that allow.
	readIndex, changeIndex, allowIndex func() glob.Index[*rule]
	// termed holds the rules with terms that are on neither tools nor paths.
	termed      []*rule
	termedPaths bool

	described map[string]*description
	untrusted map[ownTool]*description
	schemas   Schemas
	budgets   []budget
	degraded  *Scope
	version   func() string

	candidates sync.Map // program name -> *programRules
	workDirs   func() []string
	tempDirs   func() []string
}

// Compile returns the policy of a configuration. Binary is Verge's own
// executable, and resolve follows symbolic links.
func Compile(set *config.Set, binary string, resolve func(string) string) *Policy {
	p := &Policy{set: set, catalog: &program.Catalog{}, problems: slices.Clip(set.Problems), notes: slices.Clip(set.Notes)}
	p.byName, p.byProgram = map[string][]*rule{}, make(map[string][]*rule, 16)
	p.workDirs = sync.OnceValue(func() []string { return p.realPaths(append([]string{set.Project}, set.Directories...)) })
	p.tempDirs = sync.OnceValue(func() []string { return p.realPaths([]string{"/tmp", "/var/folders"}) })
	// Patterns are compiled at first use, by any goroutine, and resolve may keep a cache.
	var resolving sync.Mutex
	p.real = func(name string) string {
		resolving.Lock()
		defer resolving.Unlock()
		return resolve(name)
	}
	p.byOperation, p.withOperation = map[toolOperation][]*rule{}, map[string][]*rule{}
	p.readIndex = p.indexPaths(func(r *rule) bool { return r.against(action.Read) })
	p.changeIndex = p.indexPaths(func(r *rule) bool { return r.against(action.Write) })
	p.allowIndex = p.indexPaths(func(r *rule) bool { return r.Verdict == action.Allow })
	p.version = sync.OnceValue(p.digestRules)
	p.describePrograms()
	p.describeTools()
	p.addBudgets()
	p.addDegraded()

	written := make([]rule, len(set.Rules))
	for i, source := range set.Rules {
		written[i] = parseRule(source)
		p.add(&written[i])
	}
	p.addBaseline()
	p.addSelfProtection(binary)
	return p
}

func (p *Policy) realPaths(names []string) []string {
	for i, name := range names {
		names[i] = p.real(name)
	}
	return names
}

func (p *Policy) add(r *rule) {
	p.rules = append(p.rules, r)
	r.id = len(p.rules)
	if r.Ignored != "" {
		return
	}
	if r.class == written && r.Verdict.Stops() && !r.negated && (r.kind == onCommand || r.kind == onPath || r.kind == onLine) {
		p.restrictsShell = append(p.restrictsShell, r)
	}
	if r.Terms != nil && r.kind == onPath {
		p.termedPaths = true
	} else if r.Terms != nil && r.kind != onTool {
		p.termed = append(p.termed, r)
	}
	switch r.kind {
	case onTool:
		switch name := strings.ToLower(r.tool); {
		case strings.Contains(name, "*"):
			p.tools = append(p.tools, r)
		case r.operation() == "":
			p.byName[name] = append(p.byName[name], r)
		default:
			p.checkOperation(r)
			key := toolOperation{name, r.operation()}
			p.byOperation[key], p.withOperation[name] = append(p.byOperation[key], r), append(p.withOperation[name], r)
		}
	case onPath:
		if r.negated {
			p.except(r)
		} else {
			p.paths = append(p.paths, r)
		}
	case onHost:
		p.hosts = append(p.hosts, r)
	case onExternal:
		p.externals = append(p.externals, r)
	case onLine:
		p.lines = append(p.lines, r)
	case onCommand:
		if key := programKey(r.argument); key == "" {
			p.anyProgram = append(p.anyProgram, r)
		} else {
			p.byProgram[key] = append(p.byProgram[key], r)
		}
	}
}

// except cuts a "!" rule out of the earlier rules of its own list, so that one
// file cannot loosen another.
func (p *Policy) except(exception *rule) {
	for _, r := range slices.Backward(p.paths) {
		if r.Source.File != exception.Source.File {
			break
		}
		if r.Verdict == exception.Verdict && r.edits == exception.edits && r.Agent == exception.Agent {
			r.exceptions = append(r.exceptions, exception)
		}
	}
}

// describePrograms adds the programs that policy files describe.
func (p *Policy) describePrograms() {
	for _, described := range p.set.Programs {
		// A description can drop effects as well as add them, so it needs trust.
		if !described.Trusted {
			continue
		}
		if err := p.catalog.Add(specOf(described)); err != nil {
			p.problems = append(p.problems, config.Problem{Source: described.Source, Message: err.Error(), Remedy: "Mend or remove this description."})
		}
	}
}

func specOf(described config.Program) program.Spec {
	spec := program.Spec{Name: described.Name, Flags: described.Flags, Args: described.Args, Plain: described.Plain, External: described.External}
	if slices.Contains(strings.Fields(spec.Args), string(program.Command)) {
		spec.Style = program.Ordered
	}
	for _, sub := range described.Subcommands {
		spec.Subs, spec.Style = append(spec.Subs, specOf(sub)), spec.Style|program.Inherited
	}
	return spec
}

// Catalog returns the programs that Verge knows under this policy.
func (p *Policy) Catalog() *program.Catalog { return p.catalog }

// Problems returns the faults that stop every call until they are mended.
func (p *Policy) Problems() []config.Problem { return p.problems }

// Notes returns the faults that change no verdict.
func (p *Policy) Notes() []config.Problem { return p.notes }

// Rules returns every rule, built-in ones too, with the reason why any is not in force.
func (p *Policy) Rules() []config.Rule {
	rules := make([]config.Rule, len(p.rules))
	for i, r := range p.rules {
		rules[i] = r.Rule
	}
	return rules
}

func (r *rule) reason(verdict action.Verdict, e *action.Effect, message string) action.Reason {
	if r.Reason != "" && message != "" {
		message += ". "
	}
	return action.Reason{Verdict: verdict, Effect: e, Rule: r.Text, File: r.Source.File, Line: r.Source.Line, Message: message + r.Reason}
}
