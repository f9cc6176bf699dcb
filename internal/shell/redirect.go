package shell

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// redirections is what a statement's redirections do to its streams.
type redirections struct {
	*expander
	stdin string
	// files are where standard output goes, and diverted is set if not onward.
	files    []outputFile
	diverted bool
	// mixed is set when other text joins standard output.
	mixed bool
	// mayFail is set when a file has to be opened.
	mayFail bool
}

type outputFile struct {
	name   string
	append bool
}

// redirected analyses a statement with its redirections, in one state.
func (a *analysis) redirected(stmt *syntax.Stmt, st *state, f frame) flow {
	x, from := a.expander(st, f), len(a.Effects)
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	var c command
	if simple {
		c = x.command(call)
	}
	r := redirections{expander: x, stdin: f.stdin}
	for _, redir := range stmt.Redirs {
		r.apply(redir, call)
	}
	// The shell creates these files before the command looks at their folder.
	for _, file := range r.files {
		a.write(reach.Abs(st.dir, file.name), "", true, f)
	}
	inside, out := f, f.out
	if inside.stdin = r.stdin; r.diverted {
		inside, out = inside.into()
	}
	var result flow
	if simple {
		result = a.simple(c, x.state, inside)
	} else {
		result = a.compound(stmt.Cmd, []*state{x.state}, inside)
	}
	if r.mixed {
		inside.print(word.Any)
		f.print(word.Any)
	}
	for _, file := range r.files {
		a.write(reach.Abs(st.dir, file.name), a.output(out), file.append, f)
	}
	a.noteFallback(st, from)
	if r.mayFail {
		result.failed = union(result.failed, []*state{st})
	}
	return result
}

// write records the text that the command line puts in a file.
func (a *analysis) write(name, text string, appends bool, f frame) {
	if !word.Known(name) || tree.IsDevice(name) {
		return
	}
	node := tree.Node{Kind: tree.File}
	if old, ok := a.View.Snapshot(name); ok && (appends || f.optional) {
		// A write that may not happen may leave the old text in place.
		if node = old; !appends {
			text = "\n" + text
		}
	}
	node.Text += text
	a.spend(len(node.Text) / 256)
	a.View.Make(a.View.Real(name), node)
}

func (r *redirections) apply(redir *syntax.Redirect, call *syntax.CallExpr) {
	fd := ""
	if redir.N != nil {
		if fd = redir.N.Value; strings.HasPrefix(fd, "{") {
			r.state = r.state.set(strings.Trim(fd, "{}"), word.Token)
			r.evaluate(fd)
		}
	}
	input := func(text string) {
		if fd == "" || fd == "0" {
			r.stdin = text
		}
	}
	switch redir.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		input(r.document(redir))
	case syntax.WordHdoc:
		input(r.text(redir.Word) + "\n")
	case syntax.RdrIn, syntax.RdrInOut:
		// zsh reads <1-9> as a pattern for numbers.
		if rest := r.frame.source[min(int(redir.Word.End().Offset()), len(r.frame.source)):]; r.frame.eitherShell &&
			strings.HasPrefix(rest, ">") && strings.Trim(redir.Word.Lit(), "0123456789") == "-" {
			r.unknown(r.frame, "a numeric pattern of zsh")
		}
		for _, name := range r.fields(redir.Word) {
			r.open(action.Read, name, cmp.Or(fd, "0"))
			if redir.Op == syntax.RdrInOut {
				r.open(action.Write, name, cmp.Or(fd, "0"))
			}
			if input(r.contents(r.state.dir, name, r.stdin)); name == "/dev/null" {
				input("")
			}
		}
	case syntax.DplIn:
		if source := r.text(redir.Word); source == "-" {
			input("") // closed, so a program such as rg turns to the working folder
		} else {
			input(word.Any)
			r.Duplicate(source, cmp.Or(fd, "0"))
		}
	case syntax.DplOut:
		target := r.text(redir.Word)
		if target != "-" && strings.Trim(target, "0123456789-"+word.Token) == "" {
			r.Duplicate(target, cmp.Or(fd, "1"))
		}
		switch {
		case strings.Trim(target, "0123456789-"+word.Token) != "":
			// Bash expands this word a second time: >& '$(code)' runs the code.
			if !word.Bounded(target) || strings.ContainsAny(target, "$`*?[{~\\'\"<>") {
				r.computed(r.frame, target)
			}
			r.output(redir, "", call)
		case (fd == "" || fd == "1") && (target == "2" || target == "-"):
			r.diverted = true
		case fd != "2" || target != "1" || !r.diverted || len(r.files) > 0:
			r.mixed = r.mixed || target != "-"
		}
	default:
		r.output(redir, fd, call)
	}
}

func (r *redirections) output(redir *syntax.Redirect, fd string, call *syntax.CallExpr) {
	names := r.fields(redir.Word)
	// To zsh, ">! file" overwrites file. Bash writes to "!".
	if r.frame.eitherShell && len(names) == 1 && strings.HasPrefix(names[0], "!") {
		if names[0] != "!" {
			names = append(names, names[0][1:])
		} else if call != nil {
			for _, arg := range call.Args {
				if arg.Pos().After(redir.Word.Pos()) {
					names = append(names, r.fields(arg)...)
					break
				}
			}
		}
	}
	for _, name := range names {
		r.open(action.Write, name, cmp.Or(fd, "1"))
		if redir.Op == syntax.RdrAll || redir.Op == syntax.AppAll || redir.Op == syntax.DplOut {
			r.Duplicate("1", "2")
		}
		switch {
		case name == "/dev/null" || name == "/dev/stderr":
			r.diverted = r.diverted || fd == "" || fd == "1"
		case tree.IsDevice(name):
			r.mixed = true
		case fd == "" || fd == "1":
			r.diverted = true
			r.files = append(r.files, outputFile{name, redir.Op == syntax.AppOut || redir.Op == syntax.AppAll})
			r.mixed = r.mixed || redir.Op == syntax.RdrAll || redir.Op == syntax.AppAll
		default:
			r.write(reach.Abs(r.state.dir, name), word.Any, true, r.frame)
		}
	}
}

func (r *redirections) open(verb action.Verb, name, fd string) {
	site := r.frame.site(r.state.dir, r.frame.parent)
	if !r.frame.inner {
		site.Effect.Origin, site.Effect.Checked = action.Redirection, r.frame.parent == nil
	}
	for _, protocol := range []string{"/dev/tcp/", "/dev/udp/"} {
		if address, ok := strings.CutPrefix(name, protocol); ok {
			e := site.Effect
			e.Verb, e.Target, e.Checked = action.Connect, action.Host(address), false
			e.Computed = !word.Known(e.Target)
			r.Emit(e)
			return
		}
	}
	_, isPipe := r.pipes[name]
	r.mayFail = r.mayFail || name != "/dev/null" && !isPipe
	r.Touch(site, program.Use{Verb: verb, Path: name})
	r.Open(fd, reach.Abs(r.state.dir, name), verb)
}

// contents returns what a program reads from the named file.
func (a *analysis) contents(dir, name, stdin string) string {
	switch {
	case name == "/dev/stdin" || name == "/dev/fd/0":
		return stdin
	case name == "/dev/null":
		return "\n"
	case strings.HasPrefix(name, "/dev/tcp/"):
		return word.Download
	}
	if text, ok := a.pipes[name]; ok {
		return text
	}
	return a.Contents(reach.Abs(dir, name))
}

// document returns the text of a here-document.
func (x *expander) document(redir *syntax.Redirect) string {
	if redir.Hdoc == nil {
		return "\n"
	}
	var b strings.Builder
	quoted := redir.Word.Lit() == "" || strings.Contains(redir.Word.Lit(), `\`)
	for _, part := range redir.Hdoc.Parts {
		lit, ok := part.(*syntax.Lit)
		switch {
		case !ok:
			b.WriteString(x.text(&syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: []syntax.WordPart{part}}}}))
		case quoted:
			b.WriteString(lit.Value)
		default:
			b.WriteString(word.Unescape(lit.Value, "$`\\"))
		}
	}
	if redir.Op != syntax.DashHdoc {
		return b.String()
	}
	var stripped strings.Builder
	for line := range strings.Lines(b.String()) {
		stripped.WriteString(strings.TrimLeft(line, "\t"))
	}
	return stripped.String()
}
