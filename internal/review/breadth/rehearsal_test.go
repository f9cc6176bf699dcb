package breadth

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/tree"
)

// Every program and subcommand has the same findings when all of its tails get a probe.
func TestRehearsalLosesNothing(t *testing.T) {
	project := t.TempDir()
	if err := os.CopyFS(project, fstest.MapFS{
		".git/HEAD": {}, ".git/hooks/pre-commit": {Data: []byte("#!/bin/sh\nnpm publish\n"), Mode: 0o700}, ".git/config": {Data: []byte("[alias]\ndeploy = push")},
		"README.md": {}, "Makefile": {Data: []byte("deploy:\n\tgit push\n")}, "package.json": {Data: []byte(`{"scripts": {"release": "npm publish"}}`)},
	}); err != nil {
		t.Fatal(err)
	}
	commands := []string{"tracker", "time", "eval", "cd", "command", "sudo git", "python3.12", `grep -r "a b"`, "CI=1 make", "git -C", "ls | xargs", "cat <x", "rm ~", `curl -H "`}
	var add func(path string, spec *program.Spec)
	add = func(path string, spec *program.Spec) {
		name := strings.FieldsFunc(spec.Name, func(r rune) bool { return r == ' ' || r == '|' })[0]
		commands = append(commands, path+name)
		for i := range spec.Subs {
			add(path+name+" ", &spec.Subs[i])
		}
	}
	for spec := range program.BuiltIn() {
		add("", spec)
	}
	judges := NewJudges(config.Build(config.Places{}, project).Allowing("Bash"), new(tree.Still))
	for _, command := range commands {
		for _, end := range []string{" *", " * main", "*x"} {
			quick, thorough := judges.newTrial(command+end), judges.newTrial(command+end)
			thorough.unrehearsed = true
			if got, want := quick.findings(), thorough.findings(); !slices.Equal(got, want) {
				t.Errorf("Bash(%s%s): got %+v, want %+v", command, end, got, want)
			}
		}
	}
}
