package program

import (
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/word"
)

var shells = []Spec{
	{
		Name: "sh bash dash ash ksh mksh zsh", Style: Ordered | Plus, Describe: runShell,
		Flags: `-c -s -e -u -x -v -f -n -a -C -E -T -h -r -o= -O= -l|--login -i --noprofile --norc --posix
			--rcfile|--init-file=code --version:info --help:info`,
	},
	{Name: "fish csh tcsh nu pwsh powershell", Style: Ordered | Lenient, Flags: "-c|--command|-Command=", Describe: runForeignShell},
	{Name: "busybox toybox", Style: Raw, Plain: true, Args: "command"},
}

func runShell(r *Run) {
	if r.Has("--version", "--help") {
		return
	}
	child := Child{Shell: true, Zsh: r.Program == "zsh", Dir: r.Dir, Stdin: r.Stdin, How: Delegated}
	operands := r.Operands
	if r.Operand(0) == "-" {
		operands = r.From(1)
	}
	// Start-up files and other options change what the text means.
	understood := r.Strange == "" && !r.Open && !r.Loose && !r.Has("-l", "-i", "-O", "-a", "-f", "--rcfile")
	for _, option := range r.Values("-o") {
		understood = understood && among("pipefail errexit nounset xtrace", option)
	}
	switch {
	case r.Has("-n"):
		r.Plain = understood && !r.Has("-c")
		r.Use(Read, r.Operand(0))
		return
	case r.Has("-c") && len(operands) > 0:
		child.Script, child.Words = operands[0], operands[1:]
	case len(operands) == 0 || r.Has("-s"):
		child.Script, child.Words, child.Stdin = r.Stdin, append([]string{r.Program}, operands...), word.Any
	default:
		r.Use(Script, operands[0])
		r.RunFile(operands, child.Zsh)
		return
	}
	if r.Has("-O") {
		child.Script = "shopt -s " + word.Join(r.Values("-O")) + "\n" + child.Script
	}
	r.Plain, r.Incidental = understood, true
	r.Stdout = r.World.Start(child)
}

// RunFile analyses the shell script words[0], run with the other words as arguments.
func (r *Run) RunFile(words []string, zsh bool) {
	r.World.Start(Child{Shell: true, Zsh: zsh, File: words[0], Words: words, Dir: r.Dir, Stdin: r.Stdin, How: Body})
}

// runForeignShell reads another shell's command as if it were Bash's, which
// finds the simple cases for deny rules and proves nothing.
func runForeignShell(r *Run) {
	r.Each(Guess, r.Operands)
	if r.Has("-c") {
		r.World.Start(Child{Shell: true, Script: r.Value("-c"), Dir: r.Dir, Stdin: r.Stdin, How: Body, Possible: true})
	} else if len(r.Operands) == 0 {
		r.Interpret(r.Stdin)
	}
}

// Interpret notes that the program runs code, and reports it if the code comes
// from the network.
func (r *Run) Interpret(code string) {
	if strings.Contains(r.World.Unfold(code), word.Download) {
		r.World.Emit(action.Effect{Verb: action.Execute, Target: word.Download, Certainty: action.Unknown, Computed: true, Downloaded: true})
	}
}
