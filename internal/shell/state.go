package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// maxStates is how many states go on side by side before they are joined.
const maxStates = 8

// state is one way that the shell can stand between two commands. It is
// immutable: a change makes a copy.
type state struct {
	dir, previousDir string
	dirStack         []string
	variables        []variable
	functions        []*function
	// name is $0, and params are $1 and on.
	name   string
	params []string
	globs  tree.GlobOptions
	// noGlob, nullGlob and exportAll are the shell options of those names.
	noGlob, nullGlob, exportAll bool
	// wild is set once code that could not be read has run in this shell.
	wild bool
	// lacks is a file that was found missing on every way to this state, or "".
	// It does not keep two states apart.
	lacks string
}

type variable struct {
	name string
	// values has one element for a scalar, and none for an unset variable.
	values          []string
	array, exported bool
	// opaque is set by an attribute, such as -n or -u, that changes what assignment does.
	opaque bool
}

type function struct {
	name string
	body *syntax.Stmt
	// home is the frame that the function was defined in.
	home frame
	// doubtful is set when the function may not be defined after all.
	doubtful bool
}

func (v variable) equal(w variable) bool {
	return v.name == w.name && v.array == w.array && v.exported == w.exported && v.opaque == w.opaque && slices.Equal(v.values, w.values)
}

func (s *state) find(name string) (int, bool) {
	return slices.BinarySearchFunc(s.variables, name, func(v variable, name string) int { return strings.Compare(v.name, name) })
}

func (s *state) variable(name string) (variable, bool) {
	if i, ok := s.find(name); ok {
		return s.variables[i], true
	}
	return variable{name: name}, false
}

func (s *state) with(change func(*state)) *state {
	changed := *s
	change(&changed)
	return &changed
}

func (s *state) put(v variable) *state {
	return s.with(func(s *state) {
		i, ok := s.find(v.name)
		if s.variables = slices.Clone(s.variables); ok {
			s.variables[i] = v
		} else {
			s.variables = slices.Insert(s.variables, i, v)
		}
	})
}

// set assigns a scalar, keeping the variable's attributes.
func (s *state) set(name, value string) *state {
	v, _ := s.variable(name)
	if v.opaque {
		value = word.Any
	}
	v.exported = v.exported || s.exportAll
	if v.array && len(v.values) > 1 {
		v.values = append([]string{value}, v.values[1:]...)
	} else {
		v.values = []string{value}
	}
	return s.put(v)
}

func (s *state) function(name string) *function {
	for _, fn := range slices.Backward(s.functions) {
		if fn.name == name {
			return fn
		}
	}
	return nil
}

// forget returns the state after unreadable code, which may have set anything.
func (s *state) forget() *state {
	return s.with(func(s *state) {
		s.variables, s.wild = slices.Clone(s.variables), true
		for i := range s.variables {
			s.variables[i].values = []string{word.Any}
		}
	})
}

func (s *state) equal(t *state) bool {
	return s == t || s.dir == t.dir && s.previousDir == t.previousDir && s.globs == t.globs && s.wild == t.wild &&
		s.noGlob == t.noGlob && s.nullGlob == t.nullGlob && s.exportAll == t.exportAll &&
		slices.Equal(s.dirStack, t.dirStack) && slices.Equal(s.params, t.params) &&
		slices.EqualFunc(s.functions, t.functions, func(f, g *function) bool { return f.body == g.body && f.doubtful == g.doubtful }) &&
		slices.EqualFunc(s.variables, t.variables, variable.equal)
}

// joinText returns a value that stands for both x and y.
func joinText(x, y string) string {
	isNumber := func(s string) bool { return s != "" && strings.Trim(s, "0123456789"+word.Token) == "" }
	switch {
	case x == y:
		return x
	case isNumber(x) && isNumber(y):
		return word.Token
	case strings.Contains(x+y, word.Download):
		return word.Download
	}
	return word.Any
}

// join returns one state that stands for both s and t.
func (s *state) join(t *state) *state {
	j := *s
	j.dir, j.previousDir, j.wild = joinText(s.dir, t.dir), joinText(s.previousDir, t.previousDir), s.wild || t.wild
	j.globs = tree.GlobOptions{Dots: s.globs.Dots || t.globs.Dots, Fold: s.globs.Fold || t.globs.Fold, Deep: s.globs.Deep || t.globs.Deep}
	j.noGlob, j.nullGlob, j.exportAll = s.noGlob && t.noGlob, s.nullGlob || t.nullGlob, s.exportAll || t.exportAll
	if s.lacks != t.lacks {
		j.lacks = ""
	}
	if !slices.Equal(s.dirStack, t.dirStack) {
		j.dirStack = []string{word.Any}
	}
	if !slices.Equal(s.params, t.params) {
		j.params = []string{word.Many}
	}
	joined := &j
	for _, either := range slices.Concat(s.variables, t.variables) {
		v, _ := s.variable(either.name)
		w, _ := t.variable(either.name)
		if v.equal(w) {
			continue
		}
		value := word.Any
		if v.array || w.array {
			value = word.Many
		} else if len(v.values) == 1 && len(w.values) == 1 {
			value = joinText(v.values[0], w.values[0])
		}
		joined = joined.put(variable{v.name, []string{value}, v.array || w.array, v.exported || w.exported, v.opaque || w.opaque})
	}
	joined.functions = nil
	for _, fn := range slices.Concat(s.functions, t.functions) {
		if slices.ContainsFunc(joined.functions, func(have *function) bool { return have.body == fn.body }) {
			continue
		}
		if !slices.Contains(s.functions, fn) || !slices.Contains(t.functions, fn) {
			fn = &function{fn.name, fn.body, fn.home, true}
		}
		joined.functions = append(joined.functions, fn)
	}
	return joined
}

// flow is the states after a command, by its exit status.
type flow struct{ ok, failed []*state }

func either(states ...*state) flow  { return flow{states, states} }
func succeed(states ...*state) flow { return flow{ok: states} }

func (f flow) all() []*state { return union(f.ok, f.failed) }

func (f flow) plus(g flow) flow { return flow{union(f.ok, g.ok), union(f.failed, g.failed)} }

func union(states, more []*state) []*state {
	if len(states) == 0 {
		return more
	}
	for _, s := range more {
		if at := slices.IndexFunc(states, s.equal); at < 0 {
			states = append(slices.Clip(states), s)
		} else if lacks := states[at].lacks; lacks != "" && lacks != s.lacks {
			states = slices.Clone(states)
			states[at] = states[at].with(func(s *state) { s.lacks = "" })
		}
	}
	if len(states) > maxStates {
		return []*state{joinAll(states)}
	}
	return states
}

func joinAll(states []*state) *state {
	joined := states[0]
	for _, s := range states[1:] {
		joined = joined.join(s)
	}
	return joined
}

// restore gives a variable the value that it has in before, or none.
func (s *state) restore(v variable, before *state) *state {
	if _, had := before.find(v.name); had {
		return s.put(v)
	}
	return s.with(func(s *state) {
		s.variables = slices.DeleteFunc(slices.Clone(s.variables), func(w variable) bool { return w.name == v.name })
	})
}
