package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/word"
)

// command is a simple command after expansion.
type command struct {
	words []string
	// env holds the assignments that lead it.
	env     []string
	written string
	// emptied holds the folders whose every entry is among the words.
	emptied []string
	// noFunction is set where the name cannot mean a shell function.
	noFunction bool
	// substituted is set for bare assignments that take a substitution's status.
	substituted bool
}

func (f frame) written(node syntax.Node) string {
	if start, end := int(node.Pos().Offset()), int(node.End().Offset()); start <= end && end <= len(f.source) {
		return f.source[start:end]
	}
	return ""
}

func (x *expander) command(call *syntax.CallExpr) command {
	c := command{words: x.fields(call.Args...), written: x.frame.written(call)}
	c.emptied, c.substituted = x.emptied, strings.ContainsAny(c.written, "(`")
	before := x.state
	for _, as := range call.Assigns {
		x.assign(as)
		c.env = append(c.env, as.Name.Value+"="+x.scalar(as.Name.Value))
	}
	if len(c.words) > 0 {
		for _, as := range call.Assigns {
			old, _ := before.variable(as.Name.Value)
			x.state = x.state.restore(old, before)
		}
	}
	return c
}

// exporting returns the state with NAME=value settings in its environment.
func (s *state) exporting(settings []string) *state {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		s = s.put(variable{name: name, values: []string{value}, exported: true})
	}
	return s
}

// simple analyses a simple command, once for each shape that its words can take.
func (a *analysis) simple(c command, st *state, f frame) flow {
	if len(c.words) == 0 {
		if c.substituted {
			return either(st)
		}
		return succeed(st)
	}
	at := slices.IndexFunc(c.words, func(w string) bool { _, isRef := word.AsRef(w); return isRef })
	if at < 0 {
		return a.invoke(c, st, f)
	}
	variant := func(words []string) flow {
		changed := c
		changed.words = words
		return a.simple(changed, st, f)
	}
	// Known lines are tried as they are, since one of them may be an option or a command.
	if values, single, ok := a.Choices(c.words[at]); ok && (len(values) <= 8 || at == 0 ||
		slices.ContainsFunc(values, func(v string) bool { return strings.HasPrefix(v, "-") })) {
		f = f.maybe()
		f.possible = true
		result := flow{}
		if !single {
			result = variant(slices.Concat(c.words[:at], c.words[at+1:]))
			if len(values) > 1 {
				result = result.plus(variant(slices.Concat(c.words[:at], values, c.words[at+1:])))
			}
		}
		for _, value := range values {
			result = result.plus(variant(slices.Concat(c.words[:at], []string{value}, c.words[at+1:])))
		}
		return result
	}
	// A selection stands for several arguments, which two represent, or for none.
	var doubled, without []string
	for _, w := range c.words {
		several, none := a.Several(w)
		if doubled = append(doubled, w); several && builtinNamed(c.words[0]) == nil {
			doubled[len(doubled)-1] = a.One(w)
			doubled = append(doubled, doubled[len(doubled)-1])
		}
		if !none {
			without = append(without, doubled[len(doubled)-1])
		}
	}
	result := flow{}
	if len(without) < len(c.words) && len(without) > 0 {
		fewer, quiet := c, f
		fewer.words = without
		quiet, _ = quiet.into()
		quiet.possible = true
		result = a.invoke(fewer, st, quiet)
	}
	c.words = doubled
	return result.plus(a.invoke(c, st, f))
}

func (a *analysis) invoke(c command, st *state, f frame) flow {
	a.spend(1 + len(c.words)/8)
	name := c.words[0]
	result := flow{}
	if !c.noFunction {
		for _, fn := range slices.Backward(st.functions) {
			if fn.name != name {
				continue
			}
			if result = result.plus(a.call(fn, c.words[1:], st.exporting(c.env), f)); !fn.doubtful {
				return result
			}
			f = f.maybe()
		}
	}
	if !word.Known(path.Base(name)) || strings.Contains(name, word.Many) {
		a.computed(f, word.Join(c.words))
		f.print(word.Any)
		return either(st)
	}

	run := a.catalog.Parse(c.words)
	run.Written, run.Dir, run.Parent, run.Delegated = c.written, st.dir, f.parent, f.delegated
	at := len(a.Effects)
	e := f.effect()
	e.Verb, e.Target, e.Command = action.Execute, clip(word.Join(c.words[:min(len(c.words), 200)])), run.Command
	a.Emit(e)

	base := name
	if dir, file := path.Split(name); dir == "/bin/" || dir == "/usr/bin/" {
		base = file
	}
	if analyse := builtinNamed(base); analyse != nil && (base == name || slices.Contains([]string{"echo", "printf", "test", "[", "true", "false", "pwd"}, base)) {
		run.Env, run.Plain, run.Incidental = c.env, true, true
		return result.plus(analyse(&builtin{a.expander(st, f), run.Command}))
	}
	w := &world{analysis: a, run: run, state: st.exporting(c.env), frame: f, emptied: c.emptied}
	run.Env = w.state.environment()
	f.print(run.Describe(w, f.stdin))
	if strings.Contains(name, "/") && run.Loose && !run.Plain {
		w.runByPath()
	}
	if run.Unknown || run.UnknownSub || run.Strange != "" || run.Open {
		a.Effects[at].Certainty = action.Unknown
	}
	run.Plain = run.Plain && !st.wild
	if keepsTarget(run) {
		a.noteFallback(st.lacking(run.Operands[1]), at)
	}
	run.Incidental = run.Incidental || run.Plain && f.stdin != "" && len(a.Effects) == at+1
	return result.plus(either(st))
}

// runByPath looks into a file that is run as a command, if it is a shell script.
func (w *world) runByPath() {
	abs := reach.Abs(w.state.dir, w.run.Words[0])
	if !word.Known(abs) || strings.HasPrefix(abs, "/usr/") || strings.HasPrefix(abs, "/bin/") {
		return
	}
	w.Runs(w.state.dir, w.run.Words[0])
	node, ok := w.Snapshot(abs)
	if !ok {
		// People deny reading these folders to save context, not to stop their programs.
		installed := func(name string) bool {
			return slices.Contains([]string{"node_modules", ".venv", "venv", "vendor", "dist", "build", "target"}, name)
		}
		if w.Withheld(abs) && !slices.ContainsFunc(strings.Split(strings.TrimPrefix(path.Clean(abs), w.Project()), "/"), installed) {
			w.Touch(w.state.dir, program.Use{Verb: action.Read, Path: w.run.Words[0]})
		}
		return
	}
	head, _ := w.View.Content(node, 256)
	first, _, _ := strings.Cut(w.Unfold(head), "\n")
	interpreter, shebang := strings.CutPrefix(first, "#!")
	words := strings.Fields(interpreter)
	switch {
	case shebang && len(words) > 0 && !slices.Contains(w.running, "#!"+abs):
		w.running = append(w.running, "#!"+abs)
		w.Start(program.Child{Words: slices.Concat(words, []string{abs}, w.run.Words[1:]), Dir: w.state.dir, Stdin: w.frame.stdin, How: program.Body})
		w.running = w.running[:len(w.running)-1]
	case !shebang && !strings.Contains(head, "\x00"):
		w.run.RunFile(w.run.Words, false)
	}
}
