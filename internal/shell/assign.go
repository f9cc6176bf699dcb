package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/word"
)

// assign carries out one assignment in the expander's state.
func (x *expander) assign(as *syntax.Assign) {
	name := as.Name.Value
	x.spend(len(x.state.variables) / 16)
	old, _ := x.state.variable(name)
	if as.Array == nil && as.Index == nil {
		value := x.text(as.Value)
		if as.Append {
			value = x.scalar(name) + value
		}
		x.store(name, value)
		return
	}
	var values []string
	if as.Append {
		values, _ = x.lookup(name)
	}
	sparse := as.Index != nil
	x.arithmetic(as.Index)
	x.text(as.Value)
	if as.Array != nil {
		for _, elem := range as.Array.Elems {
			x.arithmetic(elem.Index)
			if sparse = sparse || elem.Index != nil; elem.Value != nil {
				values = append(slices.Clip(values), x.fields(elem.Value)...)
			}
		}
	}
	if sparse || old.opaque {
		values = []string{word.Many}
	}
	x.state = x.state.put(variable{name: name, values: values, array: true, exported: old.exported, opaque: old.opaque})
	x.special(name)
}

// store assigns a scalar.
func (x *expander) store(name, value string) {
	if !syntax.ValidName(name) {
		x.evaluate(name)
		x.unknown(x.frame, "an assignment to a computed name")
		x.state = x.state.forget()
		return
	}
	if old, _ := x.state.variable(name); old.opaque {
		x.evaluate(value)
		x.state = x.state.forget()
	}
	if name == "OPTIND" || name == "RANDOM" || name == "SRANDOM" || name == "HISTCMD" {
		x.evaluate(value) // integers, to Bash
	}
	x.state = x.state.set(name, value)
	x.special(name)
}

// special notices the variables through which a shell redefines commands.
func (x *expander) special(name string) {
	if slices.Contains([]string{
		"BASH_CMDS", "BASH_ALIASES", "EXECIGNORE", "PS4", "NULLCMD", "READNULLCMD",
		"commands", "functions", "aliases", "options", "fpath", "cdpath", "argv", "module_path",
	}, name) {
		x.unknown(x.frame, "an assignment to "+name)
	}
}

// environment returns the settings that the command line has put in the
// environment. A variable that steers programs may have been exported before.
func (s *state) environment() []string {
	var env []string
	for _, v := range s.variables {
		if len(v.values) > 0 && (v.exported || (v.name == strings.ToUpper(v.name) || v.name == "path") && program.Steers(v.name)) {
			env = append(env, v.name+"="+v.values[0])
		}
	}
	return env
}

// declClause analyses export, local, declare and their kin.
func (a *analysis) declClause(decl *syntax.DeclClause, x *expander) flow {
	words := []string{decl.Variant.Value}
	for _, arg := range decl.Args {
		switch {
		case arg.Name == nil:
			words = append(words, x.fields(arg.Value)...)
		case arg.Naked:
			x.arithmetic(arg.Index)
			words = append(words, arg.Name.Value)
		default:
			x.assign(arg)
			if v, _ := x.state.variable(arg.Name.Value); v.array {
				words = append(words, v.name+"+=")
			} else {
				words = append(words, v.name+"="+x.scalar(v.name))
			}
		}
	}
	return a.simple(command{words: words, written: x.frame.written(decl)}, x.state, x.frame)
}

func (b *builtin) declare() flow {
	options, names := b.options()
	if len(names) == 0 || strings.Contains(options, "p") {
		b.Plain = false // it prints the environment
		b.frame.print(word.Any)
	}
	if strings.ContainsAny(options, "fF") {
		return either(b.state)
	}
	opaque := strings.Trim(options, "xrgap") != "" && b.Program != "export"
	b.Plain = b.Plain && (!opaque || strings.Trim(options, "xrgaA") == "")
	for _, entry := range names {
		name, value, assigned := strings.Cut(entry, "=")
		name, appends := strings.CutSuffix(name, "+")
		if strings.HasPrefix(value, "(") && b.Program != "export" || strings.Contains(options, "i") {
			b.evaluate(value)
		}
		switch {
		case !word.Known(name) && strings.Contains(entry, word.Many):
			b.Plain = false
			b.state = b.state.forget().put(variable{name: word.Any, values: []string{word.Any}, exported: true})
			continue
		case assigned && appends:
			b.store(name, b.scalar(name)+value)
		case assigned || !syntax.ValidName(name):
			b.store(name, value)
		}
		v, exists := b.state.variable(name)
		if !exists && b.Program == "export" {
			continue
		}
		v.exported = v.exported || b.Program == "export" || strings.Contains(options, "x")
		// Assigning to a read-only variable fails, and leaves the old value.
		if opaque || b.Program == "readonly" || strings.Contains(options, "r") {
			v.opaque = true
		}
		if opaque {
			v.values = []string{word.Any}
		}
		b.state = b.state.put(v)
	}
	return succeed(b.state)
}

func (b *builtin) unset() flow {
	options, names := b.options()
	for _, name := range names {
		if !syntax.ValidName(name) {
			b.store(name, "")
			continue
		}
		if !strings.Contains(options, "v") && b.state.function(name) != nil {
			b.state = b.state.with(func(s *state) {
				s.functions = slices.Clone(s.functions)
				for i, fn := range s.functions {
					s.functions[i] = &function{fn.name, fn.body, fn.home, fn.doubtful || fn.name == name}
				}
			})
		}
		if old, _ := b.state.variable(name); old.opaque {
			b.store(name, word.Any)
		} else if !strings.Contains(options, "f") {
			b.Plain = b.Plain && name != "PATH" // commands would be found in the working folder
			b.state = b.state.put(variable{name: name})
		}
	}
	return succeed(b.state)
}

// read gives each variable a line, or a word, of the input.
func (b *builtin) read() flow {
	names, array, whole := b.Words[1:], b.Program != "read", true
	for len(names) > 0 && strings.HasPrefix(names[0], "-") {
		option := names[0]
		names = names[1:]
		array = array || strings.ContainsAny(option, "aA")
		whole = whole && !strings.ContainsAny(option, "nNuikq")
		if strings.Contains(option, "C") {
			b.computed(b.frame, "the callback of "+b.Program)
		}
		if valued := "dnNptuiOsCc"; strings.ContainsAny(option[len(option)-1:], valued) && len(names) > 0 && (b.Program != "read" || !strings.HasSuffix(option, "s")) && (!array || !strings.HasSuffix(option, "t")) {
			whole = whole && (!strings.HasSuffix(option, "d") || names[0] == "")
			names = names[1:]
		} else if strings.Contains(option, "d") {
			whole = whole && strings.HasSuffix(option, "d")
		}
	}
	if len(names) == 0 {
		names = []string{"REPLY"}
		if array {
			names[0] = "MAPFILE"
		}
	}
	separators := b.scalar("IFS")
	for _, setting := range b.Env {
		if value, ok := strings.CutPrefix(setting, "IFS="); ok {
			separators = value
		}
	}
	value := strings.TrimSuffix(b.Narrow(strings.ReplaceAll(b.frame.stdin, "\x00", "\n"), nil), "\n")
	if !whole || value == "" || strings.Contains(value, "\n") || strings.Trim(separators, " \t\n") != "" || strings.Contains(b.frame.stdin, `\`) {
		value = word.Any
	}
	padded := func(line string) bool { return strings.Trim(line, separators) != line }
	if lines, _, known := b.Choices(value); len(names) > 1 || b.Program == "read" && array || known && slices.ContainsFunc(lines, padded) {
		value = b.Split(value)
	}
	for _, name := range names {
		if b.store(name, b.One(value)); array {
			b.state = b.state.put(variable{name: name, values: []string{b.Split(value)}, array: true})
		}
	}
	return either(b.state)
}
