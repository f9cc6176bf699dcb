package program

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/word"
)

// findings is what a sed, awk or jq program does besides filtering its input.
type findings struct {
	uses []finding
	// unclear is the first thing in the program that is not understood.
	unclear string
}

// finding is a file or a command that the program names through some construct.
type finding struct {
	role           Role
	value, through string
}

func (f *findings) add(role Role, value, through string) {
	if value != "/dev/stdout" && value != "/dev/stderr" && value != "/dev/null" {
		f.uses = append(f.uses, finding{role, value, through})
	}
}

func (f *findings) doubt(what string) {
	if f.unclear == "" {
		f.unclear = what
	}
}

func (f findings) report(r *Run) {
	if f.unclear != "" {
		r.Unclear(f.unclear)
	}
	for _, use := range f.uses {
		switch {
		case use.role == Shell:
			r.Plain = false
			r.World.Start(Child{Shell: true, Script: use.value, Dir: r.Dir, Stdin: word.Any, How: Embedded, Label: use.through})
		case use.value == "-" && use.through != "":
			r.UseThrough(use.role, "./-", use.through)
		default:
			r.UseThrough(use.role, use.value, use.through)
		}
	}
}

// scriptFromOptions joins the pieces of a program that options give, as text or
// in files. It reports false when there are none.
func scriptFromOptions(r *Run, text string, files ...string) (string, bool) {
	var pieces []string
	for _, f := range r.Flags {
		if f.Name == text {
			pieces = append(pieces, f.Value)
		} else if slices.Contains(files, f.Name) {
			pieces = append(pieces, scriptFromFile(r, f.Value, f.Name))
		}
	}
	return strings.Join(pieces, "\n"), pieces != nil
}

// scriptFromFile reports the read of a program's file, and returns its text.
func scriptFromFile(r *Run, name, through string) string {
	if name == "-" || name == "/dev/stdin" {
		return r.World.Unfold(r.Stdin)
	}
	r.UseThrough(Read, name, through)
	text, ok := r.World.Text(r.Dir, name)
	if !ok {
		r.Unclear(name)
	}
	if !ok && !word.Known(name) {
		return word.Many
	}
	return text
}
