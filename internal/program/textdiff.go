package program

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// textDiff reports what diff compares. Even without -r it opens the files that
// lie directly in two folders.
func textDiff(r *Run) {
	var files, folders []string
	for _, name := range slices.Concat(r.Operands, r.Values("--from-file", "--to-file")) {
		switch {
		case !word.Known(r.Abs(name)):
			r.Use(ReadAll, name)
			folders = append(folders, "") // it may be one
			files = append(files, name)
		case filesKind(r, name) == tree.Folder:
			folders = append(folders, name)
		default:
			r.Use(Read, name)
			files = append(files, name)
		}
	}
	whole := len(folders) > 1 || r.Has("-N", "--unidirectional-new-file")
	if folders = slices.DeleteFunc(folders, func(name string) bool { return name == "" }); len(folders) == 0 {
		return
	}
	if !whole {
		for _, name := range files {
			r.Use(Read, folders[0]+"/"+filesBase(name))
		}
		return
	}
	excluded, recursive := r.Values("-x"), r.Has("-r")
	filter := func(e tree.Entry) tree.Choice {
		matches := func(pattern string) bool { return word.Known(pattern) && glob.Match(pattern, e.Name) }
		if e.Depth > 0 && (slices.ContainsFunc(excluded, matches) || e.Kind == tree.Folder && !recursive) {
			return 0
		}
		return tree.Take | tree.Descend
	}
	r.World.Sweep(Sweep{
		Verb:      action.Read,
		Selection: &tree.Selection{Dir: r.Dir, Roots: folders, Follow: !r.Has("--no-dereference"), Filter: filter},
		Exclude:   func(name string, _ bool) string { return "--exclude=" + word.Quote(name) },
	})
}

// textPatch reports the files that a patch changes: the operand, or else those
// that its headers name.
func textPatch(r *Run) {
	role := Edit
	if r.Has("--dry-run", "-o") {
		role = Read
	}
	if len(r.Operands) > 0 {
		r.Use(Read, r.Operand(1))
		r.Use(role, r.Operand(0))
		return
	}
	r.Each(role, textPatchedFiles(r.World.Unfold(textInput(r, r.Values("-i"))), r.Value("-p")))
}

// textPatchedFiles returns the files that a patch's headers name, and word.Any
// for a part of the patch that is computed.
func textPatchedFiles(patch, strip string) (files []string) {
	for line := range strings.Lines(patch) {
		if word.Index(line) == 0 {
			files = append(files, word.Any)
		}
		line = strings.TrimSpace(line)
		var names []string
		switch mark, rest, _ := strings.Cut(line, " "); mark {
		case "---", "+++", "***", "Index:":
			name, _, _ := strings.Cut(strings.TrimSpace(rest), "\t")
			first, _, _ := strings.Cut(name, " ")
			if !strings.HasSuffix(name, "****") && !strings.HasSuffix(name, "----") { // the ranges of a context diff
				names = slices.Compact([]string{name, first})
			}
		case "diff":
			if pair, ok := strings.CutPrefix(rest, "--git "); ok {
				names = strings.Fields(pair)
			}
		}
		for _, name := range names {
			files = append(files, textPatched(name, strip))
		}
	}
	return files
}

// textPatched returns the file that a header's name means under -p strip.
func textPatched(name, strip string) string {
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = word.Literal(unquoted)
	}
	n, err := strconv.Atoi(strip)
	switch {
	case name == "/dev/null":
		return ""
	case strip == "":
		return path.Base(name)
	case err != nil:
		return word.Any
	}
	for ; n > 0 && name != ""; n-- {
		_, name, _ = strings.Cut(name, "/")
		name = strings.TrimLeft(name, "/")
	}
	return name
}
