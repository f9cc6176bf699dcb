package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/word"
)

// builtin is a command that the shell carries out itself. It starts as plain
// and incidental; a method takes that back where it does not hold.
type builtin struct {
	*expander
	*action.Command
}

// builtinNamed returns the analysis of a builtin, or nil.
func builtinNamed(name string) func(*builtin) flow {
	switch name {
	case "echo":
		return (*builtin).echo
	case "printf":
		return (*builtin).printf
	case "cd", "chdir", "pushd", "popd":
		return (*builtin).cd
	case "pwd":
		return (*builtin).pwd
	case "test", "[":
		return (*builtin).bracket
	case "true", ":", "false", "wait", "jobs", "dirs", "type", "times", "disown":
		return (*builtin).idle
	case "exit", "return", "break", "continue":
		return (*builtin).jump
	case "export", "declare", "typeset", "local", "readonly":
		return (*builtin).declare
	case "unset":
		return (*builtin).unset
	case "read", "mapfile", "readarray":
		return (*builtin).read
	case "set", "shift", "getopts":
		return (*builtin).set
	case "shopt", "setopt", "unsetopt", "emulate":
		return (*builtin).shopt
	case "command", "builtin", "exec", "noglob", "nocorrect", "-", "repeat":
		return (*builtin).wrapper
	case "eval":
		return (*builtin).eval
	case "source", ".":
		return (*builtin).source
	case "trap", "alias", "hash", "let":
		return (*builtin).deferred
	}
	return nil
}

// options returns the letters of the leading options, and the other arguments.
func (b *builtin) options() (letters string, args []string) {
	args = b.Words[1:]
	for len(args) > 0 && len(args[0]) > 1 && (args[0][0] == '-' || args[0][0] == '+') {
		option := args[0]
		if args = args[1:]; option == "--" {
			break
		}
		letters += option[1:]
	}
	return letters, args
}

func (b *builtin) idle() flow {
	// These two can run a command or assign a variable.
	if options, _ := b.options(); b.Program == "jobs" && strings.Contains(options, "x") || b.Program == "wait" && strings.Contains(options, "p") {
		b.computed(b.frame, word.Join(b.Words))
	}
	switch b.Program {
	case "true", ":":
		return succeed(b.state)
	case "false":
		return flow{failed: []*state{b.state}}
	case "wait", "disown":
	default:
		b.frame.print(word.Any)
	}
	return either(b.state)
}

func (b *builtin) jump() flow {
	target := b.frame.loop
	if b.Program == "return" {
		target = b.frame.function
	}
	switch {
	case b.Program == "exit":
	case target == nil:
		return either(b.state) // an error, which the shell survives
	default:
		*target = union(*target, []*state{b.state})
	}
	return flow{}
}

// bracket analyses test and [.
func (b *builtin) bracket() flow {
	for i, w := range b.Words[:len(b.Words)-1] {
		b.testOperand(w, b.Words[i+1], b.Command)
		if (w == "-nt" || w == "-ot" || w == "-ef") && i > 1 {
			b.testOperand(w, b.Words[i-1], b.Command)
		}
	}
	operands := b.Words[1:]
	if path.Base(b.Words[0]) == "[" {
		if len(operands) == 0 || operands[len(operands)-1] != "]" {
			return either(b.state)
		}
		operands = operands[:len(operands)-1]
	}
	return tested(b.state, operands)
}

func (b *builtin) set() flow {
	args, st := b.Words[1:], *b.state
	switch {
	case b.Program == "getopts":
		b.store("OPTARG", word.Any)
		if len(args) > 1 {
			b.store(args[1], word.Token)
		}
		return either(b.state)
	case b.Program == "shift":
		n, err := strconv.Atoi(append(slices.Clip(args), "1")[0])
		if err != nil || n < 0 || !word.Bounded(strings.Join(st.params[:min(n, len(st.params))], "")) {
			st.params = []string{word.Many}
		} else if n <= len(st.params) {
			st.params = st.params[n:]
		}
		return either(&st)
	case len(args) == 0:
		b.Plain = false // it prints the environment
		b.frame.print(word.Any)
	}
	for len(args) > 0 {
		option := args[0]
		if option == "--" || option == "" || option[0] != '-' && option[0] != '+' {
			if st.params = args; option == "--" {
				st.params = args[1:]
			}
			b.Plain = b.Plain && !word.CouldBeOption(option)
			break
		}
		names, on := strings.Split(option[1:], ""), option[0] == '-'
		if args = args[1:]; strings.Contains(option, "o") && len(args) > 0 {
			names, args = append(names, args[0]), args[1:]
		}
		for _, name := range names {
			switch name {
			case "f", "noglob":
				// To zsh, -f is another option.
				b.differs = b.differs || b.frame.eitherShell
				st.noGlob = on && (!b.frame.zsh || name == "noglob")
			case "a", "allexport":
				st.exportAll = on
			case "o", "e", "u", "x", "v", "E", "C", "pipefail", "errexit", "nounset", "xtrace", "verbose", "errtrace", "noclobber":
			default:
				b.Plain, st.wild = false, true
			}
		}
	}
	return succeed(&st)
}

func (b *builtin) shopt() flow {
	options, names := b.options()
	st, on := *b.state, !strings.Contains(options, "u") && b.Program != "unsetopt"
	for _, name := range names {
		switch strings.ToLower(strings.ReplaceAll(name, "_", "")) {
		case "dotglob", "globdots":
			st.globs.Dots = st.globs.Dots || on
		case "nocaseglob":
			st.globs.Fold = st.globs.Fold || on
		case "globstar":
			st.globs.Deep = st.globs.Deep || on
		case "nullglob":
			st.nullGlob = on
		default:
			b.Plain, st.wild = false, true
		}
	}
	b.Plain = b.Plain && !strings.Contains(options, "c")
	// The other shell lacks this builtin, and goes on without the option.
	return either(union([]*state{&st}, []*state{b.state})...)
}
