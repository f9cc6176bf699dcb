package program

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

func runFd(r *Run) {
	if r.Has("-h", "-V") {
		return
	}
	roots := slices.Concat(r.From(1), r.Values("--search-path"))
	if len(roots) == 0 {
		roots = []string{""}
	}
	if r.Has("-a") {
		for i, root := range roots {
			roots[i] = r.Abs(root)
		}
	}
	level := 0
	if r.Has("-u") {
		level = 2
	} else if r.Has("-I") {
		level = 1
	}
	sel := ripgrepIgnoring(r, ".fdignore", level)
	sel.Filter = fdFilter(r)
	members := searchList(r, roots, &sel, false)
	if !r.Has("-x", "-X", "-l", "--format", "--path-separator") && r.Strange == "" {
		r.Stdout = members
	}
	// The parts of a path are names that Verge does not work out.
	parts := strings.NewReplacer("{/}", word.Name, "{//}", word.Name, "{.}", word.Name, "{/.}", word.Name)
	for _, g := range r.given {
		if g.Roles != string(Rest) || len(g.values) == 0 {
			continue
		}
		command := make([]string, len(g.values))
		for i, w := range g.values {
			command[i] = parts.Replace(w)
		}
		if slices.Equal(command, g.values) && !strings.Contains(strings.Join(command, " "), "{}") {
			command = append(command, "{}")
		}
		findStart(r, command, members, r.Dir, g.Name() == "-X")
	}
}

// fdFilter applies the tests that can be decided from a name, generously as to letter case.
func fdFilter(r *Run) func(tree.Entry) tree.Choice {
	pattern := r.Operand(0)
	var names []string
	switch {
	case r.Has("-p") || pattern == "":
	case r.Last("-g", "--regex") == "-g":
		if !strings.Contains(pattern, "/") {
			names, _ = searchBraces(pattern)
		}
	case r.Has("-F"):
		names, _ = searchGlobs(pattern, searchFixed)
	default:
		names, _ = searchGlobs(pattern, searchExtended)
	}
	if !word.Known(pattern) {
		names = nil
	}
	var endings []string
	for _, extension := range r.Values("-e") {
		endings = append(endings, "*."+word.Fill(strings.TrimLeft(extension, "."), "*"))
	}
	var excluded ripgrepGlobs
	for _, pattern := range r.Values("-E") {
		if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") { // which folder anchors the others depends on the version
			excluded.add("!"+pattern, false)
		}
	}
	kinds := fdKinds(r.Values("-t"))
	depth := searchDepth(r.Value("-d", "--exact-depth"))
	return func(e tree.Entry) tree.Choice {
		_, refused := excluded.decide(e)
		switch {
		case e.Depth == 0:
			return tree.Descend
		case refused || e.Depth > depth:
			return 0
		case names != nil && !searchAny(names, e.Name, true), endings != nil && !searchAny(endings, e.Name, true),
			kinds != nil && !slices.Contains(kinds, e.Kind):
			return tree.Descend
		}
		return tree.Take | tree.Descend
	}
}

// fdKinds returns the kinds that the values of --type allow, or nil for all.
func fdKinds(types []string) []tree.Kind {
	var kinds []tree.Kind
	for _, name := range types {
		switch name {
		case "f", "file":
			kinds = append(kinds, tree.File)
		case "d", "dir", "directory":
			kinds = append(kinds, tree.Folder)
		case "l", "symlink":
			kinds = append(kinds, tree.Link)
		default:
			return nil
		}
	}
	return kinds
}
