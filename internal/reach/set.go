package reach

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// maxListed is the largest selection whose members are taken one by one, which
// is needed when a member is only part of a path.
const maxListed = 2000

// ref is what a reference placeholder stands for: a file's content, or some of
// the members of a set. Sets carry paths from find or git ls-files, through
// pipes and variables, to the program that opens them.
type ref struct {
	content *tree.Node
	// A set is a selection of paths, or else a list of lines.
	selection *tree.Selection
	lines     []string
	// exact is set when every member is there.
	exact bool
	// single is set for one member, and split once white space separates words.
	single, split bool
}

// from reports whether the members' names are valid from the folder dir.
func (s *ref) from(dir string) bool {
	return s.selection.Dir == dir || !slices.ContainsFunc(s.selection.Roots, func(root string) bool { return !strings.HasPrefix(root, "/") })
}

func (r *Recorder) refer(to ref) string {
	if len(r.refs) == word.MaxRefs {
		return word.Many
	}
	r.refs = append(r.refs, to)
	return word.Ref(len(r.refs) - 1)
}

// set returns the set that text stands for, or nil.
func (r *Recorder) set(text string) *ref {
	if i, ok := word.AsRef(text); ok && i < len(r.refs) && r.refs[i].content == nil {
		return &r.refs[i]
	}
	return nil
}

// Members returns a placeholder for the paths in a selection, one to a line.
func (r *Recorder) Members(sel *tree.Selection, exact bool) string {
	for _, root := range sel.Roots {
		if !word.Known(Abs(sel.Dir, root)) {
			return word.Any
		}
	}
	return r.refer(ref{selection: sel, exact: exact}) + "\n"
}

// Contents returns a placeholder for what the file at the absolute path holds now.
func (r *Recorder) Contents(name string) string {
	if !word.Known(name) {
		return word.Any
	}
	node, ok := r.Snapshot(name)
	switch {
	case !ok:
		return word.Any
	case node.From == "":
		return node.Text
	}
	return r.refer(ref{content: &node})
}

// Narrow returns some of the lines of text: those that keep accepts, or any of
// them if keep is nil.
func (r *Recorder) Narrow(text string, keep func(string) bool) string {
	var out strings.Builder
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		switch set := r.set(line); {
		case set != nil && set.selection != nil:
			out.WriteString(r.refer(ref{selection: narrowed(set.selection, keep), split: set.split}) + "\n")
		case set != nil:
			lines = append(lines, set.lines...)
		case word.Known(line):
			lines = append(lines, line)
		case strings.Contains(line, word.Download):
			return word.Download
		case line == word.Token || line == word.Name:
			out.WriteString(line + "\n")
		default:
			return word.Any
		}
	}
	if keep != nil {
		lines = slices.DeleteFunc(lines, func(line string) bool { return !keep(line) })
	}
	if len(lines) > 0 {
		out.WriteString(r.refer(ref{lines: lines}) + "\n")
	}
	return out.String()
}

func narrowed(sel *tree.Selection, keep func(string) bool) *tree.Selection {
	if keep == nil {
		return sel
	}
	return refiltered(sel, func(e tree.Entry) bool { return keep(e.Shown) })
}

func refiltered(sel *tree.Selection, keep func(tree.Entry) bool) *tree.Selection {
	fewer := *sel
	fewer.Filter = func(e tree.Entry) tree.Choice {
		choice := tree.Take | tree.Descend
		if sel.Filter != nil {
			choice = sel.Filter(e)
		}
		if choice&tree.Take != 0 && !keep(e) {
			choice &^= tree.Take
		}
		return choice
	}
	return &fewer
}

// Unfold replaces each placeholder for a file's content, or for a list of
// lines, with that text.
func (r *Recorder) Unfold(text string) string { return r.unfold(text, new(int)) }

func (r *Recorder) unfold(text string, size *int) string {
	return word.Replace(text, func(placeholder string) string {
		i, ok := word.AsRef(placeholder)
		switch {
		case !ok || i >= len(r.refs) || r.refs[i].selection != nil:
			return placeholder
		case r.refs[i].content == nil:
			return strings.Join(r.refs[i].lines, "\n")
		case *size > tree.MaxFile:
			return word.Any
		}
		content, ok := r.View.Content(*r.refs[i].content, tree.MaxFile)
		if *size += len(content) + 1024; !ok {
			return word.Any
		}
		return r.unfold(content, size)
	})
}

// Split returns text as it stands unquoted: each placeholder may now be several words.
func (r *Recorder) Split(text string) string {
	return word.Replace(text, func(placeholder string) string {
		if set := r.set(placeholder); set != nil {
			split := *set
			split.split = true
			return r.refer(split)
		}
		switch placeholder {
		case word.Token, word.Name, word.Setup:
			return placeholder
		case word.Download:
			return word.Many + word.Download
		}
		return word.Many
	})
}

// One returns a word for any one of the values that w, a word or a line, stands for.
func (r *Recorder) One(w string) string {
	return word.Replace(w, func(placeholder string) string {
		if set := r.set(placeholder); set != nil {
			one := *set
			one.single = true
			return r.refer(one)
		}
		if _, isRef := word.AsRef(placeholder); isRef || placeholder == word.Many {
			return word.Any
		}
		return placeholder
	})
}

// OneOf returns a word for any one of the values.
func (r *Recorder) OneOf(values []string) string {
	if !word.Known(strings.Join(values, "")) {
		return word.Any
	}
	return r.refer(ref{lines: values, single: true})
}

// Words splits text into arguments, at white space or else into lines.
func (r *Recorder) Words(text string, atSpace, each bool) []string {
	var words []string
	if atSpace {
		words = strings.Fields(r.Split(text))
	} else {
		words = strings.FieldsFunc(text, func(c rune) bool { return c == '\n' })
	}
	for i, w := range words {
		if each {
			words[i] = r.One(w)
		} else if r.set(w) == nil && !atSpace {
			words[i] = r.Split(w)
		}
	}
	return words
}

// Choices returns the values of a word that stands for lines of known text.
func (r *Recorder) Choices(w string) (values []string, single, ok bool) {
	set := r.set(w)
	if set == nil || set.selection != nil {
		return nil, false, false
	}
	if set.split {
		return strings.Fields(strings.Join(set.lines, " ")), set.single, true
	}
	return set.lines, set.single, true
}

// Several reports whether the word w stands for any number of arguments, and
// whether that number could be zero.
func (r *Recorder) Several(w string) (several, none bool) {
	set := r.set(w)
	if set == nil || set.single {
		return false, false
	}
	if !set.exact {
		return true, true
	}
	first, _ := r.View.Select(set.selection, tree.Want{All: 1}) // the sweep that follows reports an error
	return true, len(first) == 0
}

// Inert reports whether the placeholder stands for text that a shell would not
// take for code, were it pasted into a script.
func (r *Recorder) Inert(placeholder string) bool {
	set := r.set(placeholder)
	if set == nil {
		return placeholder == word.Token
	}
	names, ok := r.list(set)
	return ok && !slices.ContainsFunc(names, func(name string) bool { return strings.ContainsAny(name, "$`;&|<>\n'\"\\") })
}

// list returns the members of a set that is not too large.
func (r *Recorder) list(set *ref) ([]string, bool) {
	if set.selection == nil {
		return set.lines, true
	}
	entries, err := r.View.Select(set.selection, tree.Want{All: maxListed})
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = word.Literal(entry.Shown)
	}
	return names, err == nil && len(names) <= maxListed
}

// foldersOf returns the folders among a selection's members or, if there are
// many, its roots, which hold them all.
func (r *Recorder) foldersOf(set *ref) []string {
	isFolder := func(e tree.Entry) bool {
		return e.Kind == tree.Folder || e.Kind == tree.Link && r.View.Kind(e.Real) == tree.Folder
	}
	folders, ok := r.list(&ref{selection: refiltered(set.selection, isFolder)})
	if !ok {
		return set.selection.Roots
	}
	return folders
}

// Spread returns the paths that a set, as part of a longer path, stands for: one
// for each member in "{}.bak". It returns none for any other word.
func (r *Recorder) Spread(template string) []string {
	placeholder, set := r.onlySet(template)
	if set == nil || placeholder == template {
		return nil
	}
	names, ok := r.list(set)
	if !ok {
		return nil
	}
	var paths []string
	for _, name := range names {
		if word.Known(name) {
			paths = append(paths, strings.ReplaceAll(template, placeholder, name))
		}
	}
	return paths
}

// onlySet returns the set in text, if that is all that is computed about it.
func (r *Recorder) onlySet(text string) (placeholder string, set *ref) {
	at := word.Index(text)
	if at < 0 {
		return "", nil
	}
	placeholder = string([]rune(text[at:min(at+4, len(text))])[0])
	if !word.Known(strings.ReplaceAll(text, placeholder, "")) {
		return "", nil
	}
	return placeholder, r.set(placeholder)
}
