package starter

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/review/scripts"
)

// The words in a task's name that mark it as routine, or as one for a person. The
// second catch what the engine cannot see, such as a deploy written in Python.
const (
	routineWords = "test tests lint build check typecheck types tsc fmt format vet clippy compile coverage verify"
	heldWords    = "deploy publish release migrate migration migrations push upload ship seed destroy drop rollback promote provision"
)

// maxTasks bounds the tasks of one runner, each of which is followed by itself.
const maxTasks = 500

// runner is a program that starts tasks by name.
type runner struct {
	files, start string
	// short is a second spelling of start, if there is one.
	short string
	// arguments is set if the words after a task's name go to the task. Elsewhere
	// they name more tasks, so that "make test *" would cover "make test deploy".
	arguments bool
}

var runners = []runner{
	{files: "Makefile makefile GNUmakefile", start: "make"},
	{files: "justfile Justfile .justfile", start: "just"},
	{files: "Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml", start: "task"},
	{files: "mise.toml .mise.toml", start: "mise run"},
	{files: "deno.json deno.jsonc", start: "deno task", arguments: true},
}

func (f *fitting) addTasks() {
	if f.has("package.json") {
		manager := f.nodeManager()
		r := runner{start: manager + " run", arguments: true}
		if manager != "bun" { // whose test and build are its own
			r.short = manager
		}
		f.addRunner(r)
		f.hold(manager + " publish")
		if manager != "npm" {
			f.hold(manager + " add")
		}
	}
	for _, r := range runners {
		if f.has(r.files) {
			f.addRunner(r)
		}
	}
}

func (f *fitting) nodeManager() string {
	for _, m := range [][2]string{{"pnpm", "pnpm-lock.yaml pnpm-workspace.yaml"}, {"yarn", "yarn.lock"}, {"bun", "bun.lock bun.lockb"}} {
		if f.has(m[1]) || f.mentions("package.json", `"`+m[0]+"@") {
			return m[0]
		}
	}
	return "npm"
}

func (f *fitting) addRunner(r runner) {
	// Some code runs whichever task is named, as a makefile's $(shell) does, and shows no task to exist.
	always := scripts.Started(f.set, strings.Fields(r.start+" "+example.Placeholder))
	own := func(s scripts.Script) bool {
		return s.Task != "" && !slices.ContainsFunc(always, func(other scripts.Script) bool { return other.Name() == s.Name() })
	}
	for _, name := range f.taskNames(r) {
		spellings := []string{r.start + " " + name}
		started := scripts.Started(f.set, strings.Fields(spellings[0]))
		if !slices.ContainsFunc(started, own) {
			continue
		}
		if r.short != "" && (r.short != "npm" || name == "test") {
			spellings = append(spellings, r.short+" "+name)
		}
		routine, why := hasWord(name, routineWords), f.whyHeld(spellings[0], name, started)
		if routine && why != "" {
			f.note(spellings[0], why)
		}
		for _, command := range spellings {
			switch {
			case why != "":
				f.hold(command)
			case routine && r.arguments:
				f.offer(command + " *")
			case routine:
				f.offer(command)
			}
		}
	}
}

// taskNames returns the names that may be the runner's tasks. The engine lists those
// with steps of their own, so the usual names are added for those that only group others.
func (f *fitting) taskNames(r runner) []string {
	names := strings.Fields("all " + routineWords + " " + heldWords)
	found, _ := scripts.Covered(f.set.With(config.Inline{Allowed: []string{"Bash(" + r.start + " *)"}})) // a task that is missed gets no allow
	for _, script := range found {
		if fitsRule(script.Task) {
			names = append(names, script.Task)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxTasks {
		f.notes = append(f.notes, fmt.Sprintf("'%s' has very many tasks, and those after '%s' in the alphabet have no rule.", r.start, names[maxTasks-1]))
		names = names[:maxTasks]
	}
	return names
}

// whyHeld says why a task needs a person, or returns "".
func (f *fitting) whyHeld(command, name string, started []scripts.Script) string {
	if change := outsideChange(f.check(command)); change != "" {
		return "it runs " + change
	}
	if soundsHeld(name) {
		return "its name speaks of a change beyond the machine"
	}
	for _, s := range started {
		if s.Task != "" && soundsHeld(s.Task) || s.Task == "" && soundsHeld(s.File[strings.LastIndexByte(s.File, '/')+1:]) {
			return "it runs " + s.Name()
		}
	}
	return ""
}

// soundsHeld reads "build-release" as a kind of build.
func soundsHeld(name string) bool {
	if words := nameWords(name); len(words) == 2 && words[0] == "build" && words[1] == "release" {
		return false
	}
	return hasWord(name, heldWords)
}

func hasWord(name, list string) bool {
	return slices.ContainsFunc(nameWords(name), func(word string) bool { return glob.Among(list, word) })
}

// nameWords splits "db:migrate" and "deployProd" alike.
func nameWords(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(c))
		last = c
	}
	return strings.FieldsFunc(spaced.String(), func(c rune) bool { return !unicode.IsLetter(c) })
}

// fitsRule reports whether a task's name means the same in a rule as in a shell.
// A target with a slash or a dot is usually a file.
func fitsRule(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(":_-", c)
	})
}
