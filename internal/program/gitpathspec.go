package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// gitPathspec is one of the patterns by which git's subcommands choose files.
type gitPathspec struct {
	// root is the part before any wildcard, as a path from the working folder.
	root string
	// pattern is the whole as an absolute glob pattern.
	pattern string
	// wild is set when it is more than a path, and segments when a wildcard
	// stops at a slash.
	wild, segments, fold, exclude bool
}

func gitParsePathspec(r *Run, text string) gitPathspec {
	var p gitPathspec
	magic := ""
	if rest, ok := strings.CutPrefix(text, ":("); ok {
		magic, text, _ = strings.Cut(rest, ")")
	} else if rest, ok := strings.CutPrefix(text, ":"); ok {
		text = strings.TrimLeft(rest, "/!^")
		magic = strings.NewReplacer("/", "top,", "!", "exclude,", "^", "exclude,").Replace(rest[:len(rest)-len(text)])
		text = strings.TrimPrefix(text, ":")
	}
	has := func(name string) bool { return magic != "" && slices.Contains(strings.Split(magic, ","), name) }
	p.exclude, p.segments = has("exclude"), has("glob") || r.Has("--glob-pathspecs")
	p.fold = has("icase") || r.Has("--icase-pathspecs")
	if p.exclude && (strings.Contains(magic, "attr:") || r.Has("--literal-pathspecs", "--noglob-pathspecs")) {
		text = word.Any // it cannot be relied on to leave anything out
	}
	dir := r.Dir
	if p.root = text; has("top") {
		dir = gitTop(r)
		p.root = tree.Abs(dir, text)
	}
	// A path that exists is taken as it stands: app/[id]/page.js.
	if p.wild = p.fold || !has("literal") && glob.HasWildcard(text) && (strings.Contains(text, "*") || r.Kind(p.root) == tree.Missing); p.wild {
		start := len(p.root) - len(text)
		if at := strings.IndexAny(text, `*?[\`); at >= 0 && !p.fold {
			start += at
		}
		p.root = p.root[:strings.LastIndexByte(p.root[:start], '/')+1]
	} else {
		text = glob.Escape(text)
	}
	if !p.exclude {
		text = word.Fill(text, "*")
	}
	p.pattern = path.Clean(tree.Abs(glob.Escape(dir), text))
	return p
}

// matches reports whether the pathspec names an absolute path or a folder above it.
func (p gitPathspec) matches(name string) bool {
	if p.segments {
		return glob.Compile("", p.pattern, p.fold).Covers(name)
	}
	return searchAny([]string{p.pattern}, name, p.fold) || (!p.wild || !p.exclude) && searchAny([]string{p.pattern + "/*"}, name, p.fold)
}

// gitChoice is the files that a list of pathspecs chooses.
type gitChoice struct {
	// named are the paths of single files, and sel is the rest, or nil.
	named []string
	sel   *tree.Selection
	// excluded holds the pathspecs that leave files out.
	excluded []gitPathspec
}

// gitChoose applies pathspecs to the files of base. Without any, it takes the folder whole.
func gitChoose(r *Run, pathspecs []string, whole string, base tree.Selection, links bool) gitChoice {
	if r.Has("--pathspec-from-file") {
		pathspecs = append(slices.Clone(pathspecs), word.Any)
	}
	var c gitChoice
	var wanted, swept []gitPathspec
	for _, text := range pathspecs {
		if p := gitParsePathspec(r, text); p.exclude {
			c.excluded = append(c.excluded, p)
		} else {
			wanted = append(wanted, p)
		}
	}
	for _, p := range wanted {
		switch {
		case p.wild || p.root == "" || gitIsFolder(r, p.root):
			if swept = append(swept, p); !slices.Contains(base.Roots, p.root) {
				base.Roots = append(base.Roots, p.root)
			}
		case !gitMatchAny(c.excluded, path.Clean(r.Abs(p.root))):
			c.named = append(c.named, p.root)
		}
	}
	if len(wanted) == 0 {
		base.Roots = []string{whole}
	}
	if len(base.Roots) == 0 {
		return c
	}
	excluded := c.excluded
	base.Dir, base.KeepRootLink = r.Dir, true
	base.Filter = func(e tree.Entry) tree.Choice {
		switch {
		case e.Kind == tree.Folder:
			return tree.Descend
		case e.Kind == tree.Link && !links, gitMatchAny(excluded, e.Path), len(swept) > 0 && !gitMatchAny(swept, e.Path):
			return 0
		}
		return tree.Take
	}
	c.sel = &base
	return c
}

func gitMatchAny(pathspecs []gitPathspec, name string) bool {
	return slices.ContainsFunc(pathspecs, func(p gitPathspec) bool { return p.matches(name) })
}

// report gives the chosen files an effect.
func (c gitChoice) report(r *Run, verb action.Verb, stored bool) {
	for _, name := range c.named {
		if !word.Known(name) {
			// It may be a folder.
			r.World.Touch(r.Dir, Use{Verb: verb, Path: name, Tree: true, KeepLink: true, Stored: stored})
			continue
		}
		gitTouch(r, verb, name, stored)
		if verb == action.Write {
			r.World.Make(r.Dir, name, tree.Node{Kind: tree.File, Text: word.Any})
		}
	}
	if c.sel == nil {
		return
	}
	r.World.Sweep(Sweep{Verb: verb, Selection: c.sel, Stored: stored, Exclude: func(name string, folder bool) string {
		// The short form leaves out only the one in the working folder.
		if r.Kind(name) != tree.Missing && c.onlyHere(r, name) {
			return word.Quote(":!" + glob.Escape(name))
		}
		if name = glob.Escape(name); folder {
			name += "/*"
		}
		return word.Quote(":/!*" + name)
	}})
}

// onlyHere reports whether all chosen paths with this name in them are the one in the working folder, or below it.
func (c gitChoice) onlyHere(r *Run, name string) bool {
	here := path.Clean(r.Abs(name))
	found, err := r.World.Tree().Select(c.sel, tree.Want{Patterns: []*glob.Pattern{glob.Compile("/", "**/"+glob.Escape(name), true)}})
	return err == nil && !slices.ContainsFunc(found, func(e tree.Entry) bool { return !tree.Within(e.Path, here) })
}

// names returns the paths as git prints them, for use as arguments.
func (c gitChoice) names(r *Run) string {
	text := ""
	if len(c.named) > 0 {
		text = r.World.Narrow(strings.Join(c.named, "\n")+"\n", nil)
	}
	if c.sel != nil {
		text += r.World.Members(c.sel, false)
	}
	return text
}

// gitOperands separates revisions from pathspecs. Without "--", git takes a word
// for a path only if it exists or looks like a pattern.
func gitOperands(r *Run, from int) (revisions, pathspecs []string) {
	if r.Separator >= from {
		return r.Operands[from:r.Separator], r.Operands[r.Separator:]
	}
	for _, w := range r.From(from) {
		_, member := word.AsRef(w)
		_, object := gitObjectPath(w)
		magic := len(w) > 1 && w[0] == ':' && strings.IndexByte("!^(", w[1]) >= 0 || w == ":/" || strings.HasPrefix(w, ":/!*")
		switch {
		case !magic && strings.HasPrefix(w, ":/"): // a path from the top, or a search for a commit
			pathspecs = append(pathspecs, ":/")
		case member || magic || !object && !strings.Contains(w, "{") && glob.HasWildcard(w) || gitExists(r, w):
			pathspecs = append(pathspecs, w)
		default:
			revisions = append(revisions, w)
		}
	}
	return revisions, pathspecs
}

// gitObjectPath returns the path in REV:PATH, :PATH or :STAGE:PATH.
func gitObjectPath(object string) (string, bool) {
	if strings.HasPrefix(object, ":/") { // a search of commit messages
		return "", false
	}
	if len(object) > 2 && object[0] == ':' && object[1] >= '0' && object[1] <= '3' && object[2] == ':' {
		return object[3:], true
	}
	depth := 0
	for i := range len(object) {
		switch c := object[i]; {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ':' && depth == 0:
			return object[i+1:], true
		}
	}
	return "", false
}

// gitReadObject reports the read of an object that is named by its path, and
// whether it is. A folder is read whole.
func gitReadObject(r *Run, object string) bool {
	name, ok := gitObjectPath(object)
	if !ok {
		return false
	}
	if first, second, ok := strings.Cut(name, ".."); ok && strings.Count(second, ":") == 1 { // a range of two objects
		gitReadObject(r, strings.TrimPrefix(second, "."))
		name = first
	}
	magic := ":(literal,top)"
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		magic = ":(literal)"
	}
	gitChoose(r, []string{magic + name}, "", tree.Selection{Git: tree.Tracked}, false).report(r, action.Read, true)
	return true
}

// gitKind returns the kind of a path itself, since git does not follow a link.
func gitKind(r *Run, name string) tree.Kind {
	if name = r.Abs(name); !word.Known(name) {
		return tree.Missing
	}
	place, _ := r.World.Tree().Resolve(name, false) // a loop is Missing
	return place.Kind
}

func gitExists(r *Run, name string) bool { return gitKind(r, name) != tree.Missing }

func gitIsFolder(r *Run, name string) bool { return gitKind(r, name) == tree.Folder }
