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

func runGrep(r *Run) {
	if r.Has("--help", "--version", "-V") {
		return
	}
	patterns, files := grepOperands(r)
	if strings.Contains(r.Program, "z") && slices.ContainsFunc(r.Words, func(w string) bool { return strings.HasPrefix(w, "--") && len(w) > 2 }) {
		r.Each(Guess, r.Words[1:]) // these scripts do not know which long options have a value
	}
	recursive := r.Has("-r", "-R") || r.Program == "rgrep" || slices.ContainsFunc(r.Values("-d"), func(how string) bool {
		return strings.HasPrefix(how, "rec") || !word.Known(how)
	})
	filter := grepFilter(r.Flags)
	names := word.Any
	if recursive && len(files) == 0 {
		files = []string{""}
	}
	opened := slices.DeleteFunc(slices.Clone(files), func(name string) bool {
		return name != "-" && len(filter.files) > 0 && r.Kind(name) == tree.File && !filter.takes(path.Base(name), name, true)
	})
	switch {
	case recursive:
		names = searchFiles(r, opened, tree.Selection{Follow: r.Has("-R", "-S"), Filter: filter.choose}, grepExclude)
	case len(files) > 0:
		r.Each(Read, opened)
		if r.Has("-l", "-L") {
			names = r.World.Narrow(strings.Join(files, "\n")+"\n", nil)
		}
	}
	syntax := searchBasic
	switch mode := r.Last("-E", "-P", "-F", "-G"); {
	case mode == "-F" || mode == "" && r.Program == "fgrep":
		syntax = searchFixed
	case mode == "-E" || mode == "-P" || mode == "" && r.Program == "egrep":
		syntax = searchExtended
	}
	switch {
	case r.Strange != "" || r.Open:
	case r.Has("-q"):
		r.Stdout = ""
	case r.Has("-l", "-L"):
		r.Stdout = names
	case recursive || len(files) > 1 || r.Has("-H") || strings.Contains(r.Program, "z") || r.Program == "zstdgrep":
	case r.Has("-c"):
		r.Stdout = word.Token + "\n"
	case len(files) == 0 || files[0] == "-":
		grepLines(r, r.Stdin, patterns, syntax)
	case word.Known(files[0]) && grepPrintsLines(r):
		grepLines(r, r.World.Contents(r.Dir, files[0]), patterns, syntax)
	}
}

// grepOperands separates the patterns from the paths, for grep and its kin.
func grepOperands(r *Run) (patterns, files []string) {
	if r.Has("-e", "-f") {
		return r.Values("-e"), r.Operands
	}
	return []string{r.Operand(0)}, r.From(1)
}

func grepExclude(name string, folder bool) string {
	if folder {
		return "--exclude-dir=" + word.Quote(glob.Escape(name))
	}
	return "--exclude=" + word.Quote(glob.Escape(name))
}

// grepPrintsLines reports whether every option only chooses among whole lines.
func grepPrintsLines(r *Run) bool {
	return !slices.ContainsFunc(r.Flags, func(f action.Flag) bool {
		_, chooses := answers("-E -F -G -P -e -f -i -v -w -x -m -s -a -h --line-buffered", f.Name)
		return !chooses && (f.Name != "--color" || f.Value != "never")
	})
}

// grepLines sets the output of a search that acts as a filter on text.
func grepLines(r *Run, text string, patterns []string, syntax searchSyntax) {
	if !grepPrintsLines(r) {
		return
	}
	var globs []string
	exact := !r.Has("-f", "-w", "-x", "-m", "-s")
	for _, pattern := range patterns {
		more, ok := searchGlobs(pattern, syntax)
		globs, exact = append(globs, more...), exact && ok
	}
	var keep func(string) bool
	if fold, invert := r.Has("-i"), r.Has("-v"); exact {
		keep = func(line string) bool { return searchAny(globs, line, fold) != invert }
	}
	r.Stdout = r.World.Narrow(text, keep)
}

// grepRules are the options that choose files, in the order given.
type grepRules struct {
	files   []action.Flag
	folders []string
}

func grepFilter(flags []action.Flag) grepRules {
	var rules grepRules
	for _, f := range flags {
		switch f.Name {
		case "--include", "--exclude", "--exclude-from":
			rules.files = append(rules.files, f)
		case "--exclude-dir":
			rules.folders = append(rules.folders, strings.TrimRight(f.Value, "/"))
		}
	}
	return rules
}

// takes reports whether a file is searched. The last option that matches decides.
// If none does, the file is searched unless the first option is an --include.
func (g grepRules) takes(name, shown string, operand bool) bool {
	for _, f := range slices.Backward(g.files) {
		switch f.Name {
		case "--include":
			// BSD grep tries the whole path, and GNU grep each ending of an operand.
			if !word.Known(f.Value) || glob.Match(f.Value, name) || glob.Match(f.Value, shown) || operand && glob.Match("*/"+f.Value, shown) {
				return true
			}
		case "--exclude":
			if glob.Match(f.Value, name) {
				return false
			}
		}
	}
	return len(g.files) == 0 || g.files[0].Name != "--include"
}

func (g grepRules) choose(e tree.Entry) tree.Choice {
	if e.Kind == tree.Folder && e.Name != "." && e.Name != ".." && !strings.HasSuffix(e.Shown, "/") && searchAny(g.folders, e.Name, false) ||
		e.Kind == tree.File && !g.takes(e.Name, e.Shown, e.Depth == 0) {
		return 0
	}
	return searchRegular(e)
}
