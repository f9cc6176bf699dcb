package program

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// filesMostListed is the longest listing that is worked out name by name.
const filesMostListed = 256

// filesList works out what ls prints, when that is bare names.
func filesList(r *Run) {
	for _, pattern := range r.Values("-I") {
		if strings.Contains(pattern, "/") {
			r.Use(List, pattern) // no name matches it, and to BSD it is an operand
		}
	}
	if !r.Only("-1 -d -A -t -r -S") {
		return
	}
	names, exact := r.Operands, r.Only("-1 -d -A")
	if len(names) == 0 {
		names = []string{"."}
	}
	if len(names) == 1 && !r.Has("-d") && filesKind(r, names[0]) == tree.Folder {
		view := r.World.Tree()
		children, err := view.List(view.Real(r.Abs(names[0])))
		if err != nil || len(children) > filesMostListed {
			return
		}
		names = nil
		for _, child := range children {
			if r.Has("-A") || !strings.HasPrefix(child.Name, ".") {
				names = append(names, word.Literal(child.Name))
			}
		}
	} else {
		for _, name := range names {
			kind := filesKind(r, name)
			if !r.Has("-d") && (kind == tree.Folder || kind == tree.Special) {
				return
			}
			exact = exact && kind != tree.Missing
		}
	}
	if len(names) == 0 {
		return // an earlier command may be about to fill the folder
	}
	if r.Stdout = strings.Join(slices.Sorted(slices.Values(names)), "\n") + "\n"; !exact {
		r.Stdout = r.World.Narrow(r.Stdout, nil)
	}
}

func filesStat(r *Run) {
	if _, number := answers("%s %Y %a %u %i", r.Value("-c")); number && len(r.Operands) == 1 {
		r.Stdout = word.Token + "\n"
	}
}

func filesType(r *Run) {
	if r.Has("-f") {
		r.UseThrough(Read, word.Any, "-f")
	}
}

// filesTree refuses clusters such as -Io, since tree takes each letter's value
// from the next word and not from the rest of the cluster.
func filesTree(r *Run) {
	for _, name := range r.Operands {
		if r.Has("--gitignore") && filesKind(r, name) != tree.Folder {
			r.Use(Read, name) // it takes a file for a list of patterns
		}
	}
	for _, w := range r.Words[1:] {
		i := strings.IndexAny(w, "LIPo")
		if i > 0 && w[0] == '-' && w[1] != '-' && i < len(w)-1 && (w[i] != 'L' || !textIsNumber(w[i+1:])) {
			r.Unclear(w)
		}
	}
}

// filesPrintEach sets the output to one line for each name, if all are known.
func filesPrintEach(r *Run, names []string, line func(name string) string) {
	var b strings.Builder
	for _, name := range names {
		if name == "" || !word.Bounded(name) {
			return
		}
		b.WriteString(line(name) + "\n")
	}
	r.Stdout = b.String()
}

func filesRealPath(r *Run) {
	if r.Only("-f -e -m -q") && (r.Program == "realpath" || r.Has("-f", "-e", "-m")) && word.Known(r.Dir) {
		filesPrintEach(r, r.Operands, func(name string) string { return r.World.Tree().Real(r.Abs(name)) })
	}
}

func filesBasename(r *Run) {
	names, suffix := r.Operands, r.Value("-s")
	if !r.Has("-a", "-s") && len(names) == 2 {
		names, suffix = names[:1], names[1]
	}
	if r.Only("-a -s") && word.Known(suffix) {
		filesPrintEach(r, names, func(name string) string {
			if name = path.Base(name); name == suffix {
				return name
			}
			return strings.TrimSuffix(name, suffix)
		})
	}
	filesHarmlessWords(r)
}

func filesDirname(r *Run) {
	if r.Only("") {
		filesPrintEach(r, r.Operands, func(name string) string {
			// Not path.Dir, which would remove ".." without regard to links.
			dir, _ := path.Split(strings.TrimRight(name, "/"))
			switch dir = strings.TrimRight(dir, "/"); {
			case dir != "":
				return dir
			case name[0] == '/':
				return "/"
			}
			return "."
		})
	}
	filesHarmlessWords(r)
}

// filesHarmlessWords keeps a program plain whatever its computed words turn out
// to be. It is for programs with no option or operand that has an effect.
func filesHarmlessWords(r *Run) {
	if r.Open && !r.Loose && len(r.Env) == 0 {
		r.Plain = true
	}
}
