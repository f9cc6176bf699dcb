// Package client models Claude Code alone: what it would do with a call if Verge
// were not there. Reports use it to tell "the client stops this" from "only Verge
// stops this".
//
// The model shares Verge's rule parser and patterns, and then does what the client
// does, gaps included: it matches text, and looks at the paths of a fixed list of
// programs. It runs nothing, and knows nothing of hooks. No verdict of Verge's
// depends on it.
package client

import (
	"cmp"
	"slices"
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/tree"
)

// Kind is the sort of control that settles a call.
type Kind string

// The controls.
const (
	ByRule       Kind = "rule"
	BySetting    Kind = "setting"     // a switch such as blockReadsOutsideWorkingDirectories
	ByAgent      Kind = "agent"       // a subagent's tools or disallowedTools
	ByMode       Kind = "mode"        // no rule speaks, so the mode decides
	ByReadOnly   Kind = "read-only"   // the client takes the call for harmless
	ByFolder     Kind = "working-dir" // a path lies outside the working folders
	BySafety     Kind = "safety"      // a built-in check, which no allow rule lifts
	ByUnchecked  Kind = "unchecked"   // the client cannot analyse a command, so only an allow of all Bash lifts the prompt
	BySandbox    Kind = "sandbox"     // autoAllowBashIfSandboxed
	ByClassifier Kind = "classifier"  // auto mode's model decides, so the ask is a guess
	ByInput      Kind = "input"       // the input is not one that the tool takes
)

// Decision is what the client would do, and the control responsible.
type Decision struct {
	// Verdict is allow, ask or deny.
	Verdict action.Verdict `json:"verdict"`
	Kind    Kind           `json:"kind"`
	// Rule is the rule or setting as written, and Source its place. Both are empty
	// when none is responsible.
	Rule   string        `json:"rule,omitempty"`
	Source action.Source `json:"source,omitzero"`
	// Mode is the mode that the call was judged in.
	Mode action.Mode `json:"mode"`
	// Message says why, in words.
	Message string `json:"message,omitempty"`
	// Used holds every allow rule that covers a part of the call.
	Used []*config.Rule `json:"-"`
	// Uncovered holds the commands of a shell call that lack only an allow rule,
	// in the form that such a rule is matched against.
	Uncovered []string `json:"-"`

	// firm is set for a prompt that bypass mode shows too.
	firm bool
}

// Model is Claude Code under one configuration. It is safe for concurrent use. It
// remembers links, subagents and skills as it first finds them.
type Model struct {
	set  *config.Set
	view config.ClientView
	// rules holds all the rules, by their places.
	rules map[action.Source][]*policy.Literal
	// The rules in force, by what they speak of.
	calls, commands, reads, edits lists
	// roots are the project's path and its real path, and folders those of every working folder.
	roots, folders []string
	unsandboxed    list

	disk   tree.Still
	links  memo[string]
	agents memo[*agent]
	grants memo[bool]
}

// list is rules in the order in which the client tries them.
type list = glob.Index[*policy.Literal]

// lists holds rules by verdict.
type lists struct{ deny, ask, allow list }

func newLists(rules []*policy.Literal, names func(*policy.Literal) [][]string) lists {
	having := func(verdict action.Verdict) list {
		return glob.NewIndex(slices.DeleteFunc(slices.Clone(rules), func(r *policy.Literal) bool { return r.Verdict != verdict }), names)
	}
	return lists{having(action.Deny), having(action.Ask), having(action.Allow)}
}

// commandWords returns the words that a command must hold to match a rule.
func commandWords(r *policy.Literal) [][]string {
	if meetsRebuilt(r) {
		return [][]string{nil}
	}
	return [][]string{glob.Words(r.Command())}
}

// New returns the model of a client that trusts the project only if its own records say so.
func New(set *config.Set) *Model { return newModel(set, set.ClientView(set.ClientTrusts())) }

// NewTrusted returns the model of a client in which the project has been trusted,
// as suits a CI job or the replay of someone's history.
func NewTrusted(set *config.Set) *Model { return newModel(set, set.ClientView(true)) }

// With returns a model that has more rules, such as proposed ones. A rule without
// Root and Base starts from the project.
func (m *Model) With(rules ...config.Rule) *Model {
	view := m.view
	view.Rules = view.Rules[:len(view.Rules):len(view.Rules)]
	for _, r := range rules {
		r.Root, r.Base = cmp.Or(r.Root, m.set.Project), cmp.Or(r.Base, m.set.Project)
		view.Rules = append(view.Rules, r)
	}
	return newModel(m.set, view)
}

func newModel(set *config.Set, view config.ClientView) *Model {
	m := &Model{set: set, view: view, rules: make(map[action.Source][]*policy.Literal, len(view.Rules))}
	var calls, commands, reads, edits []*policy.Literal
	for _, r := range policy.Literals(set, view.Rules, m.real) {
		m.rules[r.Source] = append(m.rules[r.Source], r)
		switch onPath, changes := r.OnPath(); {
		case r.Ignored != "":
		case r.Command() != "":
			commands = append(commands, r)
		case onPath && changes:
			edits = append(edits, r)
		case onPath:
			reads = append(reads, r)
		default:
			calls = append(calls, r)
		}
	}
	m.calls, m.commands = newLists(calls, nil), newLists(commands, commandWords)
	m.reads, m.edits = newLists(reads, (*policy.Literal).PathNames), newLists(edits, (*policy.Literal).PathNames)
	for _, dir := range append([]string{set.Project}, view.Directories...) {
		m.folders = append(m.folders, dir, m.real(dir))
	}
	m.roots = m.folders[:2]
	var excluded []config.Rule
	for _, pattern := range view.Unsandboxed {
		excluded = append(excluded, config.Rule{Verdict: action.Allow, Text: "Bash(" + pattern + ")"})
	}
	m.unsandboxed = glob.NewIndex(policy.Literals(set, excluded, m.real), commandWords)
	return m
}

// Honours reports whether the client acts on one of the set's rules, and if not, why.
func (m *Model) Honours(rule config.Rule) (ok bool, whyNot string) {
	for _, r := range m.rules[rule.Source] {
		if r.Text == rule.Text && r.Verdict == rule.Verdict {
			return r.Ignored == "", r.Ignored
		}
	}
	return false, "it is not in Claude Code's settings"
}

// Decide returns what the client would do with a call. An empty Mode is that of
// the settings, and an empty Dir the project.
func (m *Model) Decide(call action.Call) Decision {
	q := query{Model: m, tool: call.Tool, dir: cmp.Or(call.Dir, m.set.Project), mode: cmp.Or(call.Mode, m.view.Mode, action.ModeDefault)}
	if q.tool == "Task" {
		q.tool = "Agent"
	}
	if q.mode == action.ModeBypass && m.view.NoBypass != nil || q.mode == action.ModeAuto && m.view.NoAuto != nil {
		q.mode = action.ModeDefault
	}
	d, refused := q.asAgent(call.Agent)
	if !refused {
		d = q.settle(q.decide(call.Input), call.Unattended)
	}
	d.Mode = q.mode
	return d
}

// query is one call on its way to a verdict.
type query struct {
	*Model
	tool, dir string
	mode      action.Mode
	fields    policy.Fields
}

// settle gives the mode its say on a prompt.
func (q *query) settle(d Decision, unattended bool) Decision {
	switch {
	case d.Verdict != action.Ask:
	case q.mode == action.ModeBypass && !d.firm:
		return Decision{Verdict: action.Allow, Kind: ByMode, Message: "this mode skips the prompt", Used: d.Used}
	case q.mode == action.ModeAuto && !d.firm:
		d.Kind, d.Message = ByClassifier, "the client's classifier decides"
	case q.mode == action.ModeDontAsk || unattended:
		d.Verdict, d.Message = action.Deny, cmp.Or(d.Message, "a rule asks")+", and nobody can be asked"
	}
	return d
}

func byRule(r *policy.Literal) Decision {
	d := Decision{Verdict: r.Verdict, Kind: ByRule, Rule: r.Text, Source: r.Source, firm: true}
	if r.Verdict == action.Allow {
		d.Used = []*config.Rule{&r.Rule}
	}
	return d
}

func allow(kind Kind, why string) Decision {
	return Decision{Verdict: action.Allow, Kind: kind, Message: why}
}

func ask(kind Kind, why string) Decision {
	return Decision{Verdict: action.Ask, Kind: kind, Message: why}
}

// real returns an absolute path without links.
func (m *Model) real(name string) string {
	return m.links.get(name, func() string {
		view := tree.New(m.set.Places.Home)
		view.Still = &m.disk
		return view.Real(name)
	})
}

// memo remembers answers from the disk. It starts afresh when full, so that a
// long replay stays within bounds.
type memo[T any] struct {
	mu    sync.RWMutex
	known map[string]T
}

func (m *memo[T]) get(key string, find func() T) T {
	const most = 1 << 15
	m.mu.RLock()
	value, ok := m.known[key]
	m.mu.RUnlock()
	if ok {
		return value
	}
	value = find()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil || len(m.known) == most {
		m.known = map[string]T{}
	}
	m.known[key] = value
	return value
}
