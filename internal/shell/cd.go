package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

func (b *builtin) pwd() flow {
	dir := b.state.dir
	if options, _ := b.options(); strings.Contains(options, "P") && word.Known(dir) {
		dir = b.View.Real(dir)
	}
	b.frame.print(dir + "\n")
	return succeed(b.state)
}

func (b *builtin) cd() flow {
	options, args := b.options()
	st := b.state
	target, stack := b.scalar("HOME"), st.dirStack
	switch {
	case b.Program == "popd" && len(stack) == 0:
		return flow{failed: []*state{st}}
	case len(args) > 1 || strings.Trim(options, "LPe") != "" || b.Program == "pushd" && len(args) == 0:
		target = word.Any // the stack turns, or zsh replaces part of the path
	case b.Program == "popd":
		if target = stack[len(stack)-1]; word.Known(target) {
			stack = stack[:len(stack)-1]
		}
	case len(args) == 1 && args[0] == "-":
		target = b.scalar("OLDPWD")
	case len(args) == 1:
		target = args[0]
	}
	if _, set := st.variable("CDPATH"); set || slices.ContainsFunc(b.Env, func(e string) bool {
		return strings.HasPrefix(e, "CDPATH=") || strings.HasPrefix(e, "HOME=") && len(args) == 0 || strings.HasPrefix(e, "OLDPWD=")
	}) {
		target = word.Any
	}
	if b.Program == "pushd" {
		stack = append(slices.Clip(stack), st.dir)
	}
	if b.Program != "cd" || slices.Contains(args, "-") {
		b.frame.print(word.Any)
	}
	dir, exists := word.Any, false
	if abs := reach.Abs(st.dir, target); word.Bounded(abs) {
		// cd takes ".." by name, and as the kernel does only if that leads nowhere.
		dir = path.Clean(abs)
		byName := !strings.Contains(options, "P") && b.enters(abs, path.Clean)
		byLinks := !byName && b.enters(abs, func(name string) string { return name })
		if byLinks || strings.Contains(options, "P") {
			dir = b.View.Real(abs)
		}
		_, made := b.View.Made(b.View.Real(dir))
		exists, target = (byName || byLinks) && !made, dir
	}
	site := b.frame.site(st.dir, b.Command)
	site.Effect.Checked = true
	b.Touch(site, program.Use{Verb: action.Read, Access: action.Metadata, Path: target})
	moved := st.with(func(s *state) { s.dir, s.previousDir, s.dirStack = dir, st.dir, stack })
	for _, name := range []string{"PWD", "OLDPWD"} {
		moved = moved.restore(variable{name: name}, &state{})
	}
	if exists && !b.deleted(dir) {
		return succeed(moved)
	}
	return flow{[]*state{moved}, []*state{st}}
}

// enters reports whether the path, as read spells it, leads to a folder, and so
// does each part of it that ".." follows: missing/.. leads nowhere.
func (a *analysis) enters(abs string, read func(string) string) bool {
	for at := range len(abs) {
		if !strings.HasPrefix(abs[at:], "/..") {
			continue
		}
		if a.spend(1 + at/256); a.View.Kind(read(abs[:at+1])) != tree.Folder {
			return false
		}
	}
	return a.View.Kind(read(abs)) == tree.Folder
}

// deleted reports whether an earlier command may have removed or closed the folder.
func (a *analysis) deleted(dir string) bool {
	a.spend(len(a.Effects) / 64)
	resolved := a.View.Real(dir)
	return slices.ContainsFunc(a.Effects, func(e action.Effect) bool {
		return (e.Verb == action.Delete || e.Verb == action.Write) &&
			(e.Computed || tree.Within(dir, e.Target) || tree.Within(resolved, cmp.Or(e.Real, e.Target)))
	})
}
