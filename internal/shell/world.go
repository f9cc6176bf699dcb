package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// world is the [program.World] of one command.
type world struct {
	*analysis
	run     *program.Run
	state   *state
	frame   frame
	emptied []string
}

func (w *world) Tree() *tree.View { return w.View }
func (w *world) Project() string  { return w.Recorder.Project }

func (w *world) Variable(name string) string {
	if v, ok := w.state.variable(name); ok && len(v.values) > 0 {
		return v.values[0]
	}
	if name == "HOME" {
		return w.View.Home
	}
	return ""
}

// site returns the site of the command's own paths.
func (w *world) site(dir string) reach.Site {
	site := w.frame.site(dir, w.run.Command)
	site.Effect.Checked = w.frame.parent == nil && ClientChecksOperands(w.run.Program)
	return site
}

// ClientChecksOperands reports whether Claude Code itself prompts when the
// program's operands lie outside the working folders. It knows of folders added
// to a session, which a hook cannot see, so it is left to decide on those.
func ClientChecksOperands(name string) bool {
	return slices.Contains([]string{
		"cat", "head", "tail", "ls", "wc", "grep", "rg", "find", "sed", "awk", "sort", "uniq", "cut", "nl", "jq", "diff",
		"stat", "file", "strings", "od", "hexdump", "base64", "mkdir", "touch", "rm", "rmdir", "cp", "mv",
		"tac", "rev", "cmp", "comm", "paste", "column", "fold", "fmt", "expand", "unexpand", "pr", "numfmt", "tsort",
		"sha256sum", "sha1sum", "md5sum", "tee",
	}, name)
}

func (w *world) Emit(e action.Effect) {
	shared := w.frame.effect()
	e.Via, e.Command = shared.Via, w.run.Command
	if e.Verb == action.Execute {
		e.Target = clip(e.Target)
	}
	if w.frame.possible && e.Certainty == action.Certain {
		e.Certainty = action.Possible
	}
	if w.frame.inner {
		e.Origin, e.Computed = action.Inner, e.Computed && w.frame.embedded
	}
	w.Recorder.Emit(e)
}

func (w *world) Touch(dir string, use program.Use) {
	w.spend(1)
	if use.Runs {
		w.Runs(dir, use.Path)
	}
	site := w.site(dir)
	w.Recorder.Touch(site, use)
	if abs := reach.Abs(dir, use.Path); use.Verb == action.Delete && word.Known(abs) {
		place, _ := w.View.Resolve(abs, false) // Touch has reported a loop
		w.View.Remove(place.Real)
	}
	if parent := path.Dir(path.Clean(reach.Abs(dir, use.Path))); use.Verb == action.Delete && use.Tree && slices.Contains(w.emptied, parent) {
		// Deleting dir/* is as good as deleting dir.
		w.emptied = slices.DeleteFunc(slices.Clone(w.emptied), func(d string) bool { return d == parent })
		e := site.Effect
		e.Verb, e.Target, e.Certainty, e.Folder, e.Tree = action.Delete, parent, action.Possible, true, true
		w.Recorder.Emit(e)
	}
}

func (w *world) Sweep(s program.Sweep) {
	w.spend(10)
	w.Recorder.Sweep(w.site(s.Selection.Dir), s)
}

func (w *world) Text(dir, name string) (string, bool) { return w.load(dir, name, false) }

func (w *world) OptionalText(dir, name string) (string, bool) { return w.load(dir, name, true) }

func (w *world) load(dir, name string, optional bool) (string, bool) {
	abs := reach.Abs(dir, name)
	if !word.Known(abs) {
		return "", false
	}
	text, ok := w.Recorder.Text(abs)
	if !ok && w.Withheld(abs) {
		w.Touch(dir, program.Use{Verb: action.Read, Path: name, Optional: optional})
	}
	w.spend(1 + len(text)/256)
	return w.Unfold(text), ok
}

func (w *world) Contents(dir, name string) string { return w.contents(dir, name, w.frame.stdin) }

func (w *world) Make(dir, name string, node tree.Node) {
	if !word.Known(name) {
		if node.Kind == tree.File {
			node = tree.Node{Kind: tree.File, Text: word.Many}
		}
		for _, each := range w.Spread(name) {
			w.spend(1)
			w.concurrent = true // find may come upon what its own command has made
			if w.replaying && w.View.Kind(reach.Abs(dir, each)) == tree.Missing {
				w.run.Unclear(name)
			}
			w.Make(dir, each, node)
		}
	}
	abs := reach.Abs(dir, name)
	if !word.Known(abs) || name == "-" || tree.IsDevice(abs) {
		return
	}
	place, _ := w.View.Resolve(abs, node.Kind != tree.Link && node.Kind != tree.Missing) // Touch has reported a loop
	if place.Kind == tree.Folder && (node.Kind == tree.File || node.From != "") && w.View.Removed(place.Real) {
		w.View.Replace(place.Real, node.Kind)
	}
	switch {
	case node.Kind == tree.File && place.Kind == tree.Folder:
	case node.Kind == tree.Link && place.Kind == tree.Folder:
		// A link takes a folder's place only once the folder is gone.
		if w.View.Removed(place.Real) {
			w.View.Make(place.Real, tree.Node{Kind: tree.Link, Link: word.Any})
		}
	case node.Kind == tree.File && node.From == "" && node.Text == word.Any:
		// A tool builds or edits the file. What it was stays the best guess at what it is.
		w.write(abs, "\n"+word.Setup+"\n", true, w.frame)
	case node.Kind == tree.File && node.From == "":
		w.write(abs, node.Text, false, w.frame)
	case node.Kind == tree.File:
		if source, ok := w.View.Snapshot(node.From); ok {
			node = source
		}
		w.View.Make(place.Real, node)
	case node.Kind == tree.Folder && node.From == "" && place.Kind != tree.Missing:
	default:
		// Either of two links may be the one that stays.
		if old, ok := w.View.Made(place.Real); ok && old.Kind == tree.Link && node.Kind != tree.Missing && old.Link != node.Link {
			node = tree.Node{Kind: tree.Link, Link: word.Any}
		}
		if old := w.View.Node(place.Real); node.Kind == tree.Link && old.Kind == tree.Link && old.Link != node.Link && w.View.Kind(place.Real) == tree.Folder {
			node.Link = word.Any // a pattern or a search must not lose sight of the old folder
		}
		w.View.Make(place.Real, node)
	}
}

func (w *world) Start(c program.Child) string {
	f, out := w.frame.subshell().into()
	f.stdin, f.parent, f.delegated, f.possible = c.Stdin, w.run.Command, c.How != program.Wrapped, f.possible || c.Possible
	f.eitherShell, f.zsh = false, c.Zsh
	if c.How == program.Body || c.How == program.Embedded {
		// Code that the call spells stays the call's own, unless a script spells the call.
		f.embedded = c.How == program.Embedded && (!f.inner || f.embedded)
		f.inner = true
	}
	if c.How != program.Wrapped || c.Shell {
		f = f.through(brief(w.run.Words))
	}
	if c.Label != "" {
		f = f.through(c.Label)
		if w.Witness != nil && c.How == program.Body {
			w.Witness.Task(c.Label, cmp.Or(c.Written, c.Script, word.Join(c.Words)))
		}
	}
	f.posix = c.Shell && slices.Contains([]string{"sh", "dash", "ash"}, w.run.Program)
	if c.Dir == "" {
		c.Dir = w.run.Dir
	}
	st := w.state.child(c.Dir).exporting(c.Env)
	if c.Unless != "" && w.isMasked(reach.Abs(c.Dir, c.Unless)) {
		st = st.lacking(c.Unless)
	}
	if !c.Shell {
		w.simple(command{words: c.Words, noFunction: true}, st, f)
		return w.output(out)
	}
	if len(c.Words) > 0 {
		st.name, st.params = c.Words[0], c.Words[1:]
	}
	w.script(c, st, f)
	return w.output(out)
}

// brief names a command in a chain.
func brief(words []string) string {
	text := word.Join(words[:min(len(words), 6)])
	if first, _, cut := strings.Cut(text, "\n"); cut || len(text) > 60 {
		return strings.ToValidUTF8(first[:min(len(first), 60)], "") + word.Any
	}
	return text
}

// child returns the state that a new process starts in.
func (s *state) child(dir string) *state {
	child := &state{dir: dir, wild: s.wild, lacks: s.lacks}
	for _, setting := range s.environment() {
		name, value, _ := strings.Cut(setting, "=")
		child.variables = append(child.variables, variable{name: name, values: []string{value}, exported: true})
	}
	// Which functions are exported is not tracked.
	for _, fn := range s.functions {
		child.functions = append(child.functions, &function{fn.name, fn.body, fn.home, true})
	}
	return child
}
