package client

import (
	"path"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/shell"
	"github.com/verge/verge/internal/tree"
)

// walk follows a line's commands in order, and keeps the strictest answer on their paths.
type walk struct {
	*query
	result Decision
	// here is where the commands so far have led, and moves how many were a cd.
	here  string
	moves int
	// lost is set once the client no longer trusts that it knows the folder.
	lost bool
}

// checkPaths judges the redirections of a line, and the operands of the programs
// that the client knows. It allows a line that has none.
func (q *query) checkPaths(l *line) Decision {
	w := walk{query: q, here: q.dir, result: Decision{Verdict: action.Allow}}
	if l.opaque != "" {
		return w.result
	}
	git := false
	for _, c := range l.commands {
		for _, r := range c.redirects {
			w.check(r.target, r.writes, false)
		}
		words := bare(c.words)
		if len(words) == 0 || q.staysPut(c) {
			continue
		}
		git = git || words[0].value == "git"
		if name := words[0].value; name == "cd" || name == "pushd" {
			w.move(words)
		} else {
			w.operands(words)
		}
	}
	if w.moves > 1 {
		w.note(unchecked("a line that changes folder more than once"))
	} else if w.moves > 0 && git {
		w.note(unchecked("git in another folder, whose hooks it may run"))
	}
	return w.result
}

func (w *walk) note(d Decision) {
	used := slices.Concat(w.result.Used, d.Used)
	if d.Verdict.Stricter(w.result.Verdict) || d.Kind == BySafety && w.result.Verdict == action.Ask {
		w.result = d
	}
	w.result.Used = used
}

func (w *walk) move(words []token) {
	const most = 32 // the line prompts by now, and each step makes the path longer
	if w.moves == most {
		return
	}
	target := "~"
	if len(words) > 1 {
		target = words[len(words)-1].value
	}
	p := w.locate(w.here, target)
	if words[0].value == "cd" {
		w.note(w.checkPath(w.locate(w.dir, target), false))
	}
	w.moves++
	// With CDPATH set, a bare name could lead anywhere.
	explicit := path.IsAbs(target) || strings.HasPrefix(target, "./") || strings.HasPrefix(target, "../")
	w.here, w.lost = p.name, w.lost || !explicit || !w.inside(p)
}

// check judges one path. Once lost, the client tries denies from both folders,
// and all else from the one where the line started.
func (w *walk) check(t token, changes, operand bool) {
	name := t.value
	if t.glob && changes {
		w.note(unchecked("a change to a path with a wildcard"))
		return
	}
	if t.glob { // only the folder in front of the wildcard counts
		name, _ = path.Split(name[:max(0, strings.IndexAny(name, "*?["))])
	}
	d := w.checkPath(w.locate(w.here, name), changes)
	if operand && d.Kind == ByMode { // what allows the command allows its changes inside the working folders
		d = Decision{Verdict: action.Allow}
	}
	switch relative := !path.IsAbs(name); {
	case d.Verdict == action.Deny:
	case strings.Contains(name, "$") || strings.HasPrefix(t.raw, "~") && d.Kind != BySafety:
		d = unchecked("the path " + t.raw)
	case w.lost && changes && d.Kind != BySafety, w.lost && relative && len(w.reads.deny.All) > 0:
		d = unchecked("paths after a change of folder")
	case w.lost && relative && !changes:
		d = w.checkPath(w.locate(w.dir, name), false)
	}
	w.note(d)
}

// operands judges the paths that a known program's arguments name.
func (w *walk) operands(words []token) {
	name, args := words[0].value, words[1:]
	switch {
	case name == "git":
		w.gitOperands(args)
		return
	case !shell.ClientChecksOperands(name):
		return
	}
	files, options := fileOperands(name, args)
	changes := glob.Among("mkdir touch rm rmdir cp mv tee", name) || name == "sed" && !isSafeSed(args, false)
	if (name == "cp" || name == "mv") && options {
		w.note(unchecked("what " + name + " changes with these options"))
	}
	for i, file := range files {
		if file.value == "/dev/stdin" || file.value == "/dev/null" && name == "tee" {
			continue
		}
		source := (name == "cp" || name == "mv") && i < len(files)-1
		if p := w.locate(w.here, file.value); source || name == "sed" {
			if r := w.stops(w.reads.deny, p); r != nil {
				w.note(byRule(r))
			}
			// A copy's source needs leave to change it, yet an Edit deny does not stop it.
			if name == "cp" && w.stops(w.edits.deny, p) != nil {
				continue
			}
		}
		w.check(file, changes || name == "sed" && file.glob, true)
	}
}

// gitOperands judges the few paths of git's that the client looks at.
func (w *walk) gitOperands(args []token) {
	if len(args) == 0 || args[0].value != "diff" && args[0].value != "grep" {
		return
	}
	files, _ := fileOperands("git "+args[0].value, args[1:])
	for _, file := range files {
		if file.value != "/dev/null" {
			w.check(file, false, true)
		}
	}
}

// grammar tells a program's files from its other arguments.
type grammar struct {
	name string
	// valued lists the options that take a value, and reading those whose value is a file.
	valued, reading string
	// scripted lists the options that stand in for a first operand which is no file.
	scripted string
	// searches is set if the program takes the current folder when given no file.
	searches bool
}

const searchValues = "-e --regexp -A -B -C -m --max-count --context --after-context --before-context "

var grammars = [...]grammar{
	{name: "grep", valued: searchValues + "-d --include --exclude --exclude-dir", reading: "-f --file", scripted: "-e --regexp -f --file"},
	{name: "git grep", valued: searchValues, reading: "-f", scripted: "-e -f"},
	{name: "rg", valued: searchValues + "-g --glob -t -T --type --type-not -d --max-depth -r --color", reading: "-f --file", scripted: "-e --regexp -f --file", searches: true},
	{name: "sed", valued: "-e --expression", reading: "-f --file", scripted: "-e --expression -f --file"},
	{name: "awk", valued: "-F -v", reading: "-f", scripted: "-f"},
	{name: "jq", valued: "--indent", reading: "-f", scripted: "-f"},
	{name: "cut", valued: "-d -f -c -b"},
	{name: "sort", valued: "-t -k"},
	{name: "paste", valued: "-d"},
	{name: "column", valued: "-s"},
	{name: "head", valued: "-n -c"},
	{name: "tail", valued: "-n -c"},
	{name: "git diff", valued: "-S -G"},
	{name: "ls", searches: true},
	{name: "find", searches: true},
}

// fileOperands returns the arguments that name files, and whether there are options.
func fileOperands(name string, args []token) (files []token, options bool) {
	var g grammar
	if i := slices.IndexFunc(grammars[:], func(g grammar) bool { return g.name == name }); i >= 0 {
		g = grammars[i]
	}
	script, ended := g.scripted != "", false
	for i := 0; i < len(args); i++ {
		arg := args[i].value
		isOption := !ended && len(arg) > 1 && arg[0] == '-'
		if name == "find" && (isOption || arg == "(" || arg == "!") && !glob.Among("-H -L -P", arg) {
			break
		}
		switch {
		case isOption:
			option, _, _ := strings.Cut(arg, "=")
			options, ended, script = true, arg == "--", script && !glob.Among(g.scripted, option)
			switch {
			case glob.Among(g.reading, arg) && i+1 < len(args):
				i++
				files = append(files, args[i])
			case glob.Among(g.valued, arg):
				i++
			case name == "jq" && (arg == "--arg" || arg == "--argjson"):
				i += 2
			}
		case script:
			script = false
		case arg != "-":
			files = append(files, args[i])
		}
	}
	if len(files) == 0 && (g.searches || name == "grep" && slices.ContainsFunc(args, recurses)) {
		files = []token{{value: "."}}
	}
	return files, options
}

func recurses(t token) bool {
	return strings.HasPrefix(t.value, "-") && !strings.HasPrefix(t.value, "--") && strings.ContainsAny(t.value, "rR")
}

// isVital reports whether removing the path would take a working folder, the home
// folder or a top-level one.
func (q *query) isVital(t token) bool {
	if strings.HasPrefix(t.value, "-") || t.value == "" {
		return false
	}
	if rest, ok := strings.CutPrefix(t.value, computed); ok {
		return rest == "/" || rest == "/*"
	}
	name := t.value
	if t.glob && path.Base(name) == "*" {
		name = path.Dir(name)
	}
	name = q.locate(q.dir, name).name
	return path.Dir(name) == "/" || name == q.set.Places.Home || slices.ContainsFunc(q.folders, func(dir string) bool { return tree.Within(dir, name) })
}

// isFileCommand reports whether a mode that accepts edits runs the command, once its paths pass.
func isFileCommand(words []token) bool {
	name := words[0].value
	return glob.Among("mkdir touch rm rmdir cp", name) || name == "sed" && isSafeSed(words[1:], true)
}
