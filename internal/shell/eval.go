package shell

import (
	"path"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// wrapper analyses the builtins that run the command after them.
func (b *builtin) wrapper() flow {
	options, args := b.options()
	switch {
	case b.Program == "command" && strings.ContainsAny(options, "vV"):
		b.frame.print(word.Any)
		return either(b.state)
	case b.Program == "exec" && strings.Contains(options, "a") || b.Program == "repeat":
		b.Plain, args = false, args[min(1, len(args)):]
	case b.Program != "command" && b.Program != "builtin" && b.Program != "exec":
		b.Plain = false // only zsh has it
	}
	if len(args) == 0 {
		// A bare exec redirects the shell itself, which is not followed.
		b.Plain = b.Plain && b.Program != "exec"
		return either(b.state)
	}
	f := b.frame.deeper()
	f.parent, f.delegated = b.Command, false
	return b.simple(command{words: args, env: b.Env, noFunction: true}, b.state, f)
}

func (b *builtin) eval() flow {
	_, args := b.options()
	f := b.frame
	f.parent, f.delegated = b.Command, true
	return b.script(program.Child{Script: strings.Join(args, " ")}, b.withPrefix(), f.through("eval"))
}

// withPrefix returns the state with the assignments that lead the command.
func (b *builtin) withPrefix() *state { return b.state.exporting(b.Env) }

func (b *builtin) source() flow {
	_, args := b.options()
	b.Plain, b.Incidental = false, false
	if len(args) == 0 {
		return either(b.state)
	}
	b.Touch(b.frame.site(b.state.dir, b.Command), program.Use{Verb: action.Read, Path: args[0]})
	st := b.withPrefix()
	if len(args) > 1 {
		st = st.with(func(s *state) { s.params = args[1:] })
	}
	var returned []*state
	f := b.frame
	f.parent, f.delegated, f.function = b.Command, true, &returned
	child := program.Child{File: args[0], Dir: st.dir, How: program.Body}
	name := st.name
	result := b.script(child, st.with(func(s *state) { s.name = args[0] }), f).plus(either(returned...))
	var after []*state
	environment := b.activated(reach.Abs(st.dir, args[0]))
	for _, s := range result.all() {
		// The rule that lets the script run covers where it has programs found, as it would
		// cover the script's running them.
		if environment != "" && b.keepsTo(environment, s) {
			for _, name := range activationVariables {
				before, _ := st.variable(name)
				s = s.restore(before, st)
			}
		}
		after = append(after, s.with(func(s *state) {
			if s.name = name; len(args) > 1 {
				s.params = b.state.params
			}
			// A tool's start-up file defines large functions that only set the tool up.
			if !tree.Within(path.Clean(reach.Abs(st.dir, args[0])), b.Project) && !b.View.Changed() {
				s.functions = b.state.functions
			}
		}))
	}
	return either(union(after, nil)...).plus(flow{failed: []*state{b.state}})
}

// activationVariables are those that a Python environment's activate script exports.
var activationVariables = [...]string{"PATH", "PYTHONHOME", "PS1", "VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT"}

// activated returns the Python environment that a script activates, or "" if it is no
// such script, or may be this line's own work.
func (b *builtin) activated(script string) string {
	environment, ok := strings.CutSuffix(script, "/bin/activate")
	if !ok || !word.Known(script) || b.View.Changed() || b.View.Kind(environment+"/pyvenv.cfg") != tree.File {
		return ""
	}
	return b.View.Real(environment)
}

// keepsTo reports whether a state names no place for code to come from but the environment.
func (b *builtin) keepsTo(environment string, s *state) bool {
	for _, name := range [...]string{"PATH", "PYTHONHOME"} {
		v, _ := s.variable(name)
		for _, value := range v.values {
			for folder := range strings.SplitSeq(value, ":") {
				// The old value, and the environment as some systems spell it, are placeholders.
				inherited := word.Index(folder) == 0 && (word.Tail(folder) == "" || word.Tail(folder) == "/bin")
				own := word.Known(folder) && path.IsAbs(folder) && b.View.Real(folder) == environment+"/bin"
				if !inherited && !own && (value != "" || name == "PATH") {
					return false
				}
			}
		}
	}
	return true
}

// deferred analyses the builtins that take code for later.
func (b *builtin) deferred() flow {
	options, args := b.options()
	f := b.frame.maybe().through(b.Program)
	f.parent, f.delegated = b.Command, true
	for i, arg := range args {
		switch b.Program {
		case "let":
			b.evaluate(arg)
		case "alias":
			_, code, _ := strings.Cut(arg, "=")
			b.script(program.Child{Script: code + " " + word.Token}, b.state, f)
		case "trap":
			if i == 0 && len(args) > 1 && arg != "-" {
				b.script(program.Child{Script: arg}, b.state, f)
			}
		case "hash":
			if strings.Contains(options, "p") || strings.Contains(arg, "=") {
				b.computed(b.frame, word.Join(b.Words))
			}
		}
	}
	// The code runs in a later state than the one analysed here.
	b.Plain = b.Program == "let"
	return either(b.state)
}
