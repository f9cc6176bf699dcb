package starter

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/review/breadth"
	"github.com/verge/verge/internal/review/survey"
)

// fitting is a policy in the making.
type fitting struct {
	read *survey.Survey
	// set holds the denies alone, and gate decides under it.
	set  *config.Set
	gate *gate.Gate
	// stop holds what needs a person: asks on a laptop, and denies in CI.
	allow, stop, deny []string
	notes             []string
}

func newFitting(read *survey.Survey, deny []string) *fitting {
	set := config.Build(read.Places(), read.Root, config.Inline{Disallowed: deny})
	g := gate.Options{Load: func(config.Places, string) *config.Set { return set }}.Open(set.Places, set.Project)
	return &fitting{read: read, set: set, gate: g, deny: deny}
}

// has reports whether the project's top folder holds one of the files, which spaces divide.
func (f *fitting) has(names string) bool {
	return slices.ContainsFunc(strings.Fields(names), func(name string) bool {
		_, found := slices.BinarySearch(f.read.Paths(), name)
		return found
	})
}

// mentions reports whether one of the files holds the text.
func (f *fitting) mentions(names, text string) bool {
	return slices.ContainsFunc(strings.Fields(names), func(name string) bool {
		content, _ := f.read.Text(filepath.Join(f.read.Root, name)) // what cannot be read earns no allow
		return strings.Contains(content, text)
	})
}

func (f *fitting) check(command string) action.Decision {
	call := gate.ShellCall(command, f.read.Root)
	call.Mode, call.Confined = action.ModeDefault, true // a starter comes with the sandbox
	return f.gate.Check(call)
}

// outsideChange names the first command in a call that acts beyond the machine, or returns "".
func outsideChange(d action.Decision) string {
	for _, e := range d.Effects {
		if e.Verb == action.External && e.Command != nil {
			return strings.Join(append([]string{e.Command.Program}, e.Command.Sub...), " ")
		}
	}
	return ""
}

// offer allows a command, unless the engine objects. One that ends in " *" keeps
// the wildcard only if that lets nothing of note through.
func (f *fitting) offer(pattern string) {
	command := strings.TrimSuffix(pattern, " *")
	d := f.check(command)
	if change := outsideChange(d); change != "" {
		f.note(command, "it runs "+change)
		return
	}
	if d.Verdict.Stops() && len(d.Reasons) > 0 {
		f.note(command, "it meets "+d.Reasons[0].Rule)
		return
	}
	var why string
	for _, text := range slices.Compact([]string{pattern, command}) {
		rule := "Bash(" + text + ")"
		wide := breadth.Of(f.set, rule)
		at := slices.IndexFunc(wide, func(w breadth.Finding) bool { return w.Level >= breadth.Medium && w.Kind != breadth.Unknown })
		if at < 0 {
			f.allow = appendNew(f.allow, rule)
			return
		}
		why = wide[at].Kind.Why()
	}
	f.note(command, "it "+why)
}

func (f *fitting) note(command, why string) {
	f.notes = appendNew(f.notes, fmt.Sprintf("'%s' is not allowed: %s.", command, why))
}

// hold has a command need a person, whatever follows it.
func (f *fitting) hold(command string) { f.stop = appendNew(f.stop, "Bash("+command+" *)") }
