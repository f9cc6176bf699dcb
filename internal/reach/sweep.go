package reach

import (
	"cmp"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// maxPerRule is how many differently named files are reported against one rule.
const maxPerRule = 40

// Sweep records an effect on each root of a selection, and a possible one on
// each guarded file that the selection takes in.
func (r *Recorder) Sweep(site Site, s program.Sweep) {
	use := program.Use{Verb: s.Verb, Stored: s.Stored, Through: s.Through, KeepLink: s.Selection.KeepRootLink}
	sel := *s.Selection
	sel.Roots, site.Dir = nil, sel.Dir
	for _, root := range s.Selection.Roots {
		use.Path = root
		abs := Abs(sel.Dir, root)
		switch set := r.set(root); {
		case set != nil && set.selection != nil && set.from(sel.Dir):
			r.touchSet(site, use, set)
			sel.Roots = append(sel.Roots, r.foldersOf(set)...)
		case !word.Known(abs) || !word.Known(r.View.Real(abs)):
			whole := use
			whole.Tree = true
			r.Touch(site, whole)
		case root != "-":
			if root == "" {
				use.Path = "."
			}
			at := len(r.Effects)
			r.Touch(site, use)
			if at < len(r.Effects) && (sel.Filter == nil || s.Whole) && sel.Git == tree.AnyState {
				r.Effects[at].Tree = r.Effects[at].Folder
			}
			if abs != tree.Abs(sel.Dir, root) {
				root = abs
			}
			sel.Roots = append(sel.Roots, root)
		}
	}
	r.takeIn(site, use, &sel, tree.Want{}, s.Exclude)
	if s.Verb == action.Write {
		r.rewrite(&sel)
	}
}

// rewrite records that a selection's files may change or, if there are many, all
// below its roots.
func (r *Recorder) rewrite(sel *tree.Selection) {
	entries, _ := r.View.Select(sel, tree.Want{All: maxListed}) // takeIn reports an error
	if len(entries) > maxListed {
		for _, root := range sel.Roots {
			r.View.Rewrite(r.View.Real(tree.Abs(sel.Dir, root)))
		}
		return
	}
	for _, entry := range entries {
		if entry.Kind == tree.Link {
			r.View.Rewrite(r.View.Real(entry.Real))
		}
		if entry.Kind != tree.Folder {
			r.View.Rewrite(entry.Real)
		}
	}
}

// takeIn records the guarded members of a selection, and the links among them
// that lead out of the project. It returns the members that it looked at.
func (r *Recorder) takeIn(site Site, use program.Use, sel *tree.Selection, want tree.Want, exclude func(string, bool) string) []tree.Entry {
	want.Patterns = r.Guard.Patterns(use.Verb)
	entries, err := r.View.Select(sel, want)
	if err != nil {
		r.Fail("the call selects " + err.Error())
	}
	type group struct {
		rule int
		name string
	}
	reported, counts := map[group]bool{}, map[int]int{}
	for _, entry := range entries {
		e := site.possible().effect(use)
		e.Target, e.Folder = entry.Path, entry.Kind == tree.Folder
		resolved := entry.Real
		if entry.Kind == tree.Link && want.Links {
			resolved = r.View.Real(resolved)
		} else if use.Verb == action.Read && (entry.Kind == tree.Link || e.Folder) {
			continue
		}
		if resolved != e.Target {
			e.Real = resolved
		}
		// rm removes the link itself, and sed -i puts a file in its place.
		if link := cmp.Or(entry.Followed, entry.Real); use.Verb != action.Read && link != resolved && link != e.Target {
			own := e
			if own.Real, own.Folder = link, false; r.guarded(&own) {
				r.Emit(own)
			}
		}
		rule, _ := r.Guard.Rule(&e)
		if rule == 0 && (e.Real == "" || r.inProject(&e) || r.withinRoots(resolved, sel)) {
			continue
		}
		// Leave out the topmost guarded name, if the walk went through it.
		name, folder := entry.Name, e.Folder
		if names := strings.Split(entry.Path, "/"); slices.Contains(names[max(len(names)-max(entry.Depth, 1), 0):len(names)-1], entry.Hit) {
			name, folder = entry.Hit, true
		}
		if reported[group{rule, name}] && rule != 0 {
			continue
		}
		reported[group{rule, name}] = true
		if counts[rule]++; counts[rule] > maxPerRule {
			if rule != 0 || counts[rule] > maxPerRule+1 {
				continue
			}
			e.Target, e.Real, e.Computed, e.Certainty = word.Any, "", true, action.Unknown
		}
		if exclude != nil && entry.Depth > 0 && e.Origin != action.Inner {
			e.Remedy = exclude(name, folder)
		}
		r.Emit(e)
	}
	return entries
}

func (r *Recorder) withinRoots(resolved string, sel *tree.Selection) bool {
	return slices.ContainsFunc(sel.Roots, func(root string) bool {
		return tree.Within(resolved, r.View.Real(tree.Abs(sel.Dir, root)))
	})
}
