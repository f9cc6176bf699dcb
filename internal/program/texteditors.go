package program

import (
	"strings"

	"github.com/verge/verge/internal/word"
)

func textVim(r *Run) {
	commands := r.Values("-c")
	for _, w := range r.Operands {
		if command, ok := strings.CutPrefix(w, "+"); ok {
			commands = append(commands, command)
		} else if r.Program == "view" || r.Has("-R") {
			r.Use(Read, w)
		} else {
			r.Use(Edit, w)
		}
	}
	if startup := r.Value("-u"); startup != "NONE" && startup != "NORC" {
		r.UseThrough(Code, startup, "-u")
	}
	if r.Program == "ex" || r.Has("-e", "-E") {
		commands = append(commands, r.World.Unfold(r.Stdin))
	}
	textEditorCommands(r, strings.Join(commands, "\n"))
}

func textEd(r *Run) {
	r.Each(Edit, r.Operands)
	textEditorCommands(r, r.World.Unfold(r.Stdin))
}

// textEditorCommands finds the ed and ex commands that plainly name a file or
// start a shell. That serves deny rules and proves nothing: no editor is plain.
func textEditorCommands(r *Run, script string) {
	r.Interpret(script)
	inserting := false
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if inserting {
			inserting = line != "."
			continue
		}
		line = strings.TrimLeft(strings.TrimPrefix(line, "silent"), ":0123456789,.$%; ")
		name, argument, _ := strings.Cut(line, " ")
		argument = strings.TrimLeft(argument, " >")
		_, writes := answers("w W wq x write sav saveas", strings.TrimSuffix(name, "!"))
		_, reads := answers("r read e E edit", strings.TrimSuffix(name, "!"))
		switch {
		case line == "a" || line == "i" || line == "c":
			inserting = true
		case strings.HasPrefix(line, "!"):
			r.UseThrough(Shell, line[1:], "!")
		case (writes || reads) && strings.HasPrefix(argument, "!"):
			r.UseThrough(Shell, argument[1:], "!")
		case writes:
			r.UseThrough(Write, argument, name)
		case reads:
			r.UseThrough(Read, argument, name)
		case word.Index(line) == 0:
			r.Unclear(line)
		}
	}
}
