package reach

import (
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// touchMembers handles a path with one set in it, and reports whether it could.
func (r *Recorder) touchMembers(site Site, use program.Use) bool {
	if set := r.set(use.Path); set != nil && (word.Known(site.Dir) || set.selection != nil && set.from(site.Dir)) {
		r.touchSet(site, use, set)
		return true
	}
	placeholder, set := r.onlySet(use.Path)
	return set != nil && word.Known(site.Dir) && r.touchListed(site, use, set, placeholder)
}

func (r *Recorder) touchListed(site Site, use program.Use, set *ref, placeholder string) bool {
	names, ok := r.list(set)
	if !ok {
		return false
	}
	template := use.Path
	for _, name := range names {
		use.Path = strings.ReplaceAll(template, placeholder, name)
		r.touchPieces(site.possible(), use, set.split || template != placeholder)
		if !set.split || template == placeholder {
			continue
		}
		// A program adds its suffix to each word that the shell has made of the name.
		for _, piece := range r.pieces(site.Dir, name, true) {
			if piece != name {
				use.Path = strings.ReplaceAll(template, placeholder, piece)
				r.touchPieces(site.possible(), use, false)
			}
		}
	}
	return true
}

// touchSet records an effect on any of a set's members.
func (r *Recorder) touchSet(site Site, use program.Use, set *ref) {
	site = site.possible()
	if set.selection == nil || !set.from(site.Dir) {
		if !r.touchListed(site, use, set, use.Path) {
			r.touchComputed(site, use, word.Any)
		}
		return
	}
	sel, within := set.selection, site
	within.Dir = sel.Dir
	for _, root := range sel.Roots {
		r.Touch(within, program.Use{Verb: use.Verb, Access: use.Access, Through: use.Through, Guess: use.Guess, Stored: use.Stored, Path: Abs(sel.Dir, root)})
	}
	if use.Access != action.Content {
		return
	}
	if site.notable = true; use.Verb == action.Write {
		defer r.rewrite(sel)
	}
	for _, entry := range r.takeIn(within, use, sel, tree.Want{Links: !use.KeepLink, Odd: true}, nil) {
		if strings.HasPrefix(entry.Shown, "-") || set.split && strings.ContainsAny(entry.Shown, " \t\n\"'\\*?[") {
			piece := use
			piece.Path = word.Literal(entry.Shown)
			r.touchPieces(site, piece, set.split)
		}
	}
	if use.Tree {
		for _, folder := range r.foldersOf(set) {
			use.Path = folder
			r.Touch(site, use)
		}
	}
}

// touchPieces records an effect on each of a member's pieces.
func (r *Recorder) touchPieces(site Site, use program.Use, split bool) {
	for _, piece := range r.pieces(site.Dir, use.Path, split) {
		if use.Path = word.Literal(piece); strings.HasPrefix(piece, "-") {
			use.Path = word.Many // an option, which could name any path
		}
		r.Touch(site, use)
	}
}

// pieces returns a member and, with split, what the shell or xargs may break it
// into: a file named "a .env" hands cat the word ".env".
func (r *Recorder) pieces(dir, name string, split bool) []string {
	pieces := []string{name}
	if !split || !strings.ContainsAny(name, " \t\n\"'\\*?[") {
		return pieces
	}
	pieces = append(pieces, strings.Fields(strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(name))...)
	for _, piece := range pieces {
		if glob.HasWildcard(piece) {
			matches, err := r.View.Glob(dir, piece, tree.GlobOptions{})
			if pieces = append(pieces, matches...); err != nil {
				r.Fail(err.Error())
			}
		}
	}
	return pieces
}
