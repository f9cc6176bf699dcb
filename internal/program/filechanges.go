package program

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// filesKind returns the kind of what name leads to. A computed name is Special.
func filesKind(r *Run, name string) tree.Kind {
	if name = r.Abs(name); word.Known(name) {
		return r.World.Tree().Kind(name)
	}
	return tree.Special
}

// filesWrite reports that the command leaves text in a file. Unlike the role, it
// takes "-" for a name.
func filesWrite(r *Run, name, text string) {
	r.World.Touch(r.Dir, Use{Verb: action.Write, Path: name})
	r.World.Make(r.Dir, name, tree.Node{Kind: tree.File, Text: text})
}

func filesMakeFolders(r *Run) {
	for _, name := range r.Operands {
		if r.Has("-p", "-d") {
			filesMakeParents(r, name)
		}
		filesMakeFolder(r, name)
	}
}

func filesMakeFolder(r *Run, name string) {
	r.World.Touch(r.Dir, Use{Verb: action.Write, Path: name})
	if filesKind(r, name) == tree.Missing {
		r.World.Make(r.Dir, name, tree.Node{Kind: tree.Folder})
	}
}

// filesLongestPath is the kernel's limit on a path, past which nothing is made.
const filesLongestPath = 4096

func filesMakeParents(r *Run, name string) {
	name = strings.TrimRight(name, "/")
	for i := 1; i < min(len(name), filesLongestPath); i++ {
		if name[i] == '/' && filesKind(r, name[:i]) == tree.Missing {
			filesMakeFolder(r, name[:i])
		}
	}
}

// filesTouch keeps what is known of a file that exists.
func filesTouch(r *Run) {
	for _, name := range r.Operands {
		if filesKind(r, name) == tree.Missing && !r.Has("-c") {
			filesWrite(r, name, "")
		} else {
			r.World.Touch(r.Dir, Use{Verb: action.Write, Path: name})
		}
	}
}

func filesRemove(r *Run) {
	if r.Has("-r") || r.Open {
		r.Each(DeleteAll, r.Operands)
	} else {
		r.Each(Delete, r.Operands)
	}
}

func filesRemoveParents(r *Run) {
	if !r.Has("-p") {
		return
	}
	for _, name := range r.Operands {
		for dir := path.Dir(path.Clean(name)); dir != "." && dir != "/" && len(dir) < filesLongestPath; dir = path.Dir(dir) {
			r.Use(Delete, dir)
		}
	}
}

// filesChange describes chmod and its kin, which leave the content as it is.
func filesChange(r *Run) {
	names := r.From(1)
	if r.Has("--reference", "-r", "-w", "-x", "-X", "-s", "-t") || r.Strange != "" {
		names = r.Operands
	}
	for _, name := range names {
		r.World.Touch(r.Dir, Use{Verb: action.Write, Path: name, Tree: r.Has("-R")})
	}
}

func filesShred(r *Run) {
	if r.Has("-u", "--remove") {
		r.Each(Delete, r.Operands)
	}
}

func filesDd(r *Run) {
	for _, w := range r.Operands {
		key, value, _ := strings.Cut(w, "=")
		if strings.HasPrefix(value, "~/") { // Bash expands a tilde after what looks like an assignment
			value = r.World.Tree().Home + value[1:]
		}
		_, harmless := answers("bs ibs obs cbs count skip seek iseek oseek conv iflag oflag status", key)
		switch {
		case key == "if":
			r.Use(Read, value)
		case key == "of":
			r.Use(Write, value)
		case !word.Known(key) || strings.Contains(value, word.Many):
			r.Use(Edit, word.Any)
		case !harmless && key != w: // dd refuses a word without a sign
			r.Unclear(w)
		}
	}
}

// filesTemporary makes up the name that mktemp prints. Nothing has that name
// yet, so one such name is as good as another.
func filesTemporary(r *Run) {
	template, folder := r.Operand(0), r.Value("-p", "--tmpdir")
	if folder == "" && (template == "" || r.Has("-t", "-p", "--tmpdir")) {
		folder = cmp.Or(r.World.Variable("TMPDIR"), "/tmp")
	}
	if len(r.Operands) > 1 {
		r.Unclear(r.Operand(1))
	}
	if template = cmp.Or(template, "tmp.XXXXXXXXXX"); folder != "" {
		template = strings.TrimSuffix(folder, "/") + "/" + template
	}
	before, after := template+".", "" // BSD's -t takes a prefix
	if i := strings.LastIndex(template, "XXX"); i >= 0 {
		before, after = strings.TrimRight(template[:i], "X"), template[i+3:]
	}
	var name string
	for n := 0; n == 0 || !slices.Contains([]tree.Kind{tree.Missing, tree.Special}, filesKind(r, name)); n++ {
		name = before + word.MadeUp(n) + after + r.Value("--suffix")
	}
	switch {
	case r.Has("-u"):
	case r.Has("-d"):
		filesMakeFolder(r, name)
	default:
		filesWrite(r, name, "")
	}
	if r.Strange == "" && !r.Has("--help", "--version") {
		r.Stdout = name + "\n"
	}
}

// filesLateOptions handles the options that follow an operand, which may be taken for files.
func filesLateOptions(r *Run) {
	if at := slices.Index(r.Words[1:], r.Operand(0)); at >= 0 {
		for _, w := range r.Words[1+at:] {
			if strings.HasPrefix(w, "-") {
				r.World.Touch(r.Dir, Use{Verb: action.Read, Path: w, Guess: true})
			}
		}
	}
}

// filesLateValue handles the value of an option that follows an operand. BSD
// takes it for one more operand, which matters if there is such a file.
func filesLateValue(r *Run, option, value string) {
	if value == "" || !slices.Contains(r.Words, value) {
		return
	}
	if !word.Bounded(value) || word.Known(value) && filesKind(r, value) != tree.Missing {
		r.Unclear(option)
		r.UseThrough(Guess, value, option)
	}
}
