package tree

import (
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"github.com/verge/verge/internal/word"
)

// Make records that the command line puts node at the real path.
func (v *View) Make(resolved string, node Node) {
	if v.made == nil {
		v.made, v.order = map[string]Node{}, map[string]int{}
	}
	if v.listed[path.Dir(resolved)] && v.Node(resolved).Kind == Missing {
		v.links++
	}
	v.clock++
	v.made[resolved], v.order[resolved] = node, v.clock
	v.moved = v.moved || node.Kind == Folder && node.From != ""
	if node.Kind == Link || node.Kind == Folder && node.From != "" {
		v.links++
	}
}

// Remove records that the command line may delete the real path. The view keeps
// what is there, since the step may fail or be skipped.
func (v *View) Remove(resolved string) { v.removed = append(v.removed, resolved) }

// Removed reports whether the real path may have been deleted so far.
func (v *View) Removed(resolved string) bool {
	_ = v.spend(len(v.removed)) // the next listing reports it
	return slices.ContainsFunc(v.removed, func(gone string) bool { return Within(resolved, gone) })
}

// Replace records that a file or another folder may have taken the place of the
// folder at the real path. The view shows both.
func (v *View) Replace(resolved string, kind Kind) {
	if v.replaced == nil {
		v.replaced = map[string]Kind{}
	}
	if v.replaced[resolved] != File {
		v.replaced[resolved] = kind
		v.links++
	}
}

// Replaced reports whether the real path is, holds or lies in a folder that may
// have been replaced, so that there is no telling what a copy of it would be.
func (v *View) Replaced(resolved string) bool {
	_ = v.spend(len(v.replaced)) // the next listing reports it
	for name := range v.replaced {
		if Within(name, resolved) || Within(resolved, name) {
			return true
		}
	}
	return false
}

// Rewrite records that the command line may change the file at the real path, or
// any in that folder.
func (v *View) Rewrite(resolved string) {
	if v.rewritten == nil {
		v.rewritten = map[string]bool{}
	}
	if v.compared && !v.rewritten[resolved] {
		v.links++
	}
	v.rewritten[resolved] = true
}

// written reports whether the command line may have changed the file at the real path.
func (v *View) written(resolved string) bool {
	for name := resolved; len(v.rewritten) > 0 && name != "/"; name = path.Dir(name) {
		if v.rewritten[name] {
			return true
		}
	}
	_, made := v.Made(resolved)
	return made
}

// Changed reports whether the command line has made anything so far.
func (v *View) Changed() bool { return len(v.made) > 0 || v.Supposed != nil }

// Relinked reports whether the command line changes where paths lead, adds to a
// folder that it has listed, or changes a file after asking which have changed.
func (v *View) Relinked() bool { return v.links > 0 }

// ForgetContents drops what is known of the text of made files. They
// still exist, and links stay.
func (v *View) ForgetContents() {
	for name, node := range v.made {
		if node.Kind == File && v.onDisk(name).Kind == File {
			delete(v.made, name)
		} else if node.Kind == File {
			v.made[name] = Node{Kind: File}
		}
	}
}

// Either analyses n ways that one command can go. None of them sees the links and
// folders that another makes. Where they differ, a path could lead anywhere.
func (v *View) Either(n int, way func(i int)) {
	if n == 1 {
		way(0)
		return
	}
	before, aside := maps.Clone(v.made), map[string]Node{}
	for i := range n {
		way(i)
		_ = v.spend(len(v.made)) // the next listing reports it
		for name, node := range v.made {
			old, existed := before[name]
			if node.Kind == File || node == old {
				continue
			}
			if other, ok := aside[name]; ok && other != node {
				node = Node{Kind: Link, Link: word.Any}
			}
			if aside[name] = node; existed {
				v.made[name] = old
			} else {
				delete(v.made, name)
			}
		}
	}
	for name, node := range aside {
		when := v.order[name]
		v.Make(name, node)
		v.order[name] = when
	}
}

// Made returns what the command line has put at the real path, if anything.
func (v *View) Made(resolved string) (Node, bool) {
	if node, ok := v.made[resolved]; ok {
		return node, true
	}
	return v.Supposed.node(resolved)
}

// origin returns where a path below a moved or copied folder stands today. What
// arrived at the old place after the move has no part in it.
func (v *View) origin(resolved string) string {
	for before := v.clock + 1; v.moved; {
		dir := resolved
		for dir != "/" && (v.made[dir].Kind != Folder || v.made[dir].From == "" || v.order[dir] >= before) {
			dir = path.Dir(dir)
		}
		// After cp -r src/. . the folder src is still itself.
		if dir == "/" || Within(resolved, v.made[dir].From) && Within(v.made[dir].From, dir) {
			break
		}
		resolved, before = v.made[dir].From+resolved[len(dir):], v.order[dir]
	}
	return resolved
}

// Modified returns when the file at the absolute path name last changed. It reports
// false if there is none, or if the command line may have changed it.
func (v *View) Modified(name string) (time.Time, bool) {
	resolved := v.Real(name)
	if _, made := v.Made(resolved); made || v.IsBlind() || v.written(resolved) || v.Removed(resolved) {
		return time.Time{}, false
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime(), true
}
