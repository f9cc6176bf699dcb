package policy

import (
	"slices"
	"strings"
	"sync"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
)

// indexPaths returns the index of some path rules, which are all known by its first use.
func (p *Policy) indexPaths(include func(*rule) bool) func() glob.Index[*rule] {
	return sync.OnceValue(func() glob.Index[*rule] {
		return glob.NewIndex(slices.DeleteFunc(slices.Clone(p.paths), func(r *rule) bool { return !include(r) }), p.namesOf)
	})
}

// namesOf returns, for each of a rule's patterns, the names that every path it covers must hold.
func (p *Policy) namesOf(r *rule) (names [][]string) {
	if name := p.lastName(r); name != "" {
		return [][]string{{name}}
	}
	patterns := slices.Concat(p.pathOf(r).patterns, r.path.beyond)
	// A relative rule is also matched from wherever the call stands.
	for _, text := range r.path.relative {
		patterns = append(patterns, glob.Compile("", text, true))
	}
	for _, pattern := range patterns {
		names = append(names, pattern.Names())
	}
	return names
}

// lastName returns the name that a built-in rule ends in, if every path that it covers
// must hold that. Each call meets over a hundred such rules, and compiles only those
// that it finds by this name.
func (p *Policy) lastName(r *rule) string {
	if r.class != baseline && r.class != protective {
		return ""
	}
	name := r.argument[strings.LastIndexByte(r.argument, '/')+1:]
	if name == r.argument || strings.ContainsAny(name, "*?[]") || strings.ContainsAny(r.argument, `{\`) {
		return ""
	}
	if r.class == protective {
		// It also covers what a link there leads to, which may have another name.
		whole := r.argument[1:]
		if r.argument[0] == '~' {
			whole = p.set.Places.Home + whole
		}
		if !strings.HasSuffix(p.real(whole), "/"+name) {
			return ""
		}
	}
	return strings.ToLower(name)
}

func inOrder(rules []*rule) []*rule {
	slices.SortFunc(rules, func(a, b *rule) int { return a.id - b.id })
	return slices.Compact(rules)
}

// stopsAt returns the deny and ask rules that could speak against an effect on a path.
func (p *Policy) stopsAt(e *action.Effect) []*rule {
	index := p.changeIndex
	if e.Verb == action.Read {
		index = p.readIndex
	}
	if e.Computed {
		return index().All
	}
	return index().Path(e.Target, e.Real)
}

// toolOperation is the key of the rules on one operation of one tool.
type toolOperation struct{ tool, operation string }

// toolRules appends the rules that could name the call's tool.
func (j *Judge) toolRules(rules []*rule, name string) []*rule {
	name = strings.ToLower(name)
	rules = append(append(rules, j.byName[name]...), j.tools...)
	if name == "monitor" {
		rules = append(rules, j.byName["bash"]...)
	}
	if j.Describes(j.call.Tool) && j.invoked().err == nil {
		return append(rules, j.byOperation[toolOperation{name, j.invoked().Operation.Name}]...)
	}
	return append(rules, j.withOperation[name]...)
}
