package tool

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/tool/known"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// maxMoved bounds the files whose new names are looked at when a folder moves.
const maxMoved = 100_000

// pathAs records what a role does to a path.
func (c *serverCall) pathAs(name string, role known.Role) {
	site := c.site()
	site.Dir = c.startedIn()
	if role == known.Mirror {
		c.Recorder.Touch(site, program.Use{Verb: action.Read, Path: path.Join(c.Config.Project, word.Literal(name)), Guess: true})
		return
	}
	for _, place := range c.places(name) {
		use := program.Use{Verb: action.Read, Path: place}
		switch role {
		case known.List:
			use.Access = action.Names
		case known.Stat:
			use.Access = action.Metadata
		case known.Read:
			use.Tree = c.tool.Effect == action.External // a page can be given a folder
		case known.Move:
			// Under its new name, what the source holds is free of the rules on the old one.
			use.Tree = true
			c.Recorder.Touch(site, use)
			use.Verb = action.Delete
		case known.Moved:
			use.Verb = action.Write
			c.arrive(place)
		default:
			if c.effect == action.Read && c.tool.Effect != action.Read {
				continue // a dry run
			} else if use.Verb = action.Write; c.effect == action.Read {
				c.effect = action.Write
			}
		}
		c.Recorder.Touch(site, use)
	}
}

// arrive records the guarded files that a moved folder would make at its destination.
func (c *serverCall) arrive(destination string) {
	for argument, role := range c.server.Roles(c.tool) {
		if role != known.Move {
			continue
		}
		view := c.Recorder.View
		for _, source := range c.places(c.Fields.Text(argument)) {
			source = view.Real(source)
			entries, err := view.Select(&tree.Selection{Dir: "/", Roots: []string{source}}, tree.Want{All: maxMoved})
			if err != nil || len(entries) > maxMoved {
				c.Recorder.Fail(fmt.Sprintf("the call moves more than the limit of %d files", maxMoved))
				return
			}
			rules := map[int]bool{0: true}
			for _, entry := range entries {
				e := action.Effect{Verb: action.Write, Target: view.Real(destination) + strings.TrimPrefix(entry.Path, source), Certainty: action.Certain}
				if id, _ := c.Recorder.Guard.Rule(&e); !rules[id] {
					rules[id] = true
					c.Recorder.Emit(e)
				}
			}
		}
	}
}

func (c *serverCall) startedIn() string { return cmp.Or(c.upstream.Dir, c.Config.Project) }

// absolute returns a path as Node's path.resolve does, which drops ".." before any
// link is followed.
func (c *serverCall) absolute(base, name string) string {
	return path.Clean(tree.Abs(base, c.path(name)))
}

// places returns each absolute path that the server may take a path to mean.
func (c *serverCall) places(name string) []string {
	var places []string
	if whole := c.path(name); path.IsAbs(whole) {
		places = append(places, path.Clean(whole))
		// Only Node is known to drop ".." first.
		if c.server.Paths != known.FromAllowed {
			places = append(places, whole)
		}
	} else {
		for _, base := range c.bases(name) {
			if places = append(places, c.absolute(base, name)); c.server.Paths != known.FromAllowed {
				places = append(places, tree.Abs(base, whole))
			}
		}
	}
	if c.evidence != known.ByLaunch {
		places = append(places, c.outsideContainer(name)...)
	}
	if c.server.Paths == known.FromAllowed {
		for _, place := range places {
			places = append(places, c.equivalent(place))
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// bases returns the folders that a relative path may start from.
func (c *serverCall) bases(name string) []string {
	var bases []string
	for _, root := range c.upstream.Roots {
		if file, ok := action.FilePath(root); ok {
			root = file
		}
		// A root is known to the server by its real name, from which ".." leads elsewhere.
		root = c.absolute(c.startedIn(), root)
		bases = append(bases, root, c.Recorder.View.Real(root))
	}
	switch {
	case c.server.Paths != known.FromAllowed:
		bases = append(bases, c.startedIn())
	case c.evidence == known.ByLaunch:
		bases = append(bases, c.allowedBase(name)...)
	default:
		// Which words of an unknown command name the server's folders is a guess.
		c.partial = c.partial || len(bases) == 0
		bases = append(append(bases, c.startedIn()), c.folders(c.upstream.Command)...)
	}
	slices.Sort(bases)
	return slices.Compact(bases)
}

// folders returns the words that name a folder, each as written and then without links.
func (c *serverCall) folders(words []string) (folders []string) {
	for _, w := range words {
		if dir := c.absolute(c.startedIn(), w); c.Recorder.View.Kind(dir) == tree.Folder {
			folders = append(folders, dir, c.Recorder.View.Real(dir))
		}
	}
	return folders
}

// allowedBase returns the launch argument that a relative path starts from, if there is one.
func (c *serverCall) allowedBase(name string) []string {
	allowed := c.folders(c.launch)
	for _, base := range allowed {
		if slices.ContainsFunc(allowed, func(dir string) bool { return tree.Within(c.absolute(base, name), dir) }) {
			return []string{base}
		}
	}
	return allowed[:min(len(allowed), 1)]
}

// outsideContainer returns the files of this machine that a path in a container may be.
func (c *serverCall) outsideContainer(name string) (places []string) {
	for _, m := range known.Mounts(c.upstream.Command) {
		// A relative path starts at the mount, or at a folder that holds the mounts.
		for _, base := range []string{m.Inside, path.Dir(m.Inside)} {
			if inside := c.absolute(base, name); tree.Within(inside, m.Inside) {
				places = append(places, path.Join(c.absolute(c.startedIn(), m.Outside), strings.TrimPrefix(inside, m.Inside)))
			}
		}
	}
	return places
}

// equivalent returns the path that the filesystem server opens in place of one that is
// missing: it takes an entry whose name is the same in Unicode's composed form.
func (c *serverCall) equivalent(name string) string {
	view, dir := c.Recorder.View, "/"
	if view.Kind(name) != tree.Missing {
		return name
	}
	for rest := name[1:]; rest != ""; {
		base, below, _ := strings.Cut(rest, "/")
		if view.Kind(path.Join(dir, base)) == tree.Missing {
			children, err := view.List(view.Real(dir))
			if err != nil {
				c.Recorder.Fail("the call selects " + err.Error())
			}
			composed := norm.NFC.String(base)
			i := slices.IndexFunc(children, func(child tree.Child) bool { return norm.NFC.String(child.Name) == composed })
			if i < 0 {
				return path.Join(dir, rest)
			}
			base = children[i].Name
		}
		dir, rest = path.Join(dir, base), below
	}
	return dir
}
