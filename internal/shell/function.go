package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/word"
)

func (a *analysis) define(decl *syntax.FuncDecl, st *state, f frame) *state {
	fn := &function{body: decl.Body, home: f}
	if decl.Name != nil {
		fn.name = decl.Name.Value
	}
	// The shell calls these by itself, and zsh runs a function without a name at once.
	hooks := []string{"", "command_not_found_handle", "command_not_found_handler", "chpwd", "precmd", "preexec", "periodic", "zshexit"}
	if slices.Contains(hooks, fn.name) || strings.HasPrefix(fn.name, "TRAP") {
		a.unknown(f, "the function "+fn.name)
		a.call(fn, []string{word.Many}, st, f.maybe())
	}
	return st.with(func(s *state) {
		s.functions = append(slices.DeleteFunc(slices.Clone(s.functions), func(old *function) bool { return old.name == fn.name }), fn)
	})
}

// call analyses a function's body in the caller's shell.
func (a *analysis) call(fn *function, args []string, st *state, f frame) flow {
	key := "function " + fn.name + " " + strings.Join(args, " ")
	if slices.Contains(a.running, key) {
		a.computed(f, "the recursive function "+fn.name)
		return either(st.forget())
	}
	a.running = append(a.running, key)
	defer func() { a.running = a.running[:len(a.running)-1] }()

	var returned []*state
	f = f.deeper()
	f.source, f.function, f.inner = fn.home.source, &returned, f.inner || fn.home.inner
	result := a.stmt(fn.body, []*state{st.with(func(s *state) { s.params = args })}, f).plus(either(returned...))
	locals := localNames(fn.body)
	leave := func(states []*state) (after []*state) {
		for _, s := range states {
			s = s.with(func(s *state) { s.params = st.params })
			// Whether "local" ran is not tracked, so a name that it hides may have either value.
			restored := s
			for _, name := range locals {
				old, _ := st.variable(name)
				restored = restored.restore(old, st)
			}
			after = union(after, []*state{restored.join(s)})
		}
		return after
	}
	return flow{leave(result.ok), leave(result.failed)}
}

func localNames(body *syntax.Stmt) (names []string) {
	syntax.Walk(body, func(node syntax.Node) bool {
		if decl, ok := node.(*syntax.DeclClause); ok && decl.Variant.Value != "export" && decl.Variant.Value != "readonly" {
			for _, arg := range decl.Args {
				if arg.Name != nil {
					names = append(names, arg.Name.Value)
				}
			}
		}
		return true
	})
	return names
}
