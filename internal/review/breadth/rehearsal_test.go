package breadth

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/program"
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
	commands := []string{"tracker", "time", "eval", "cd", "command", "sudo git", "python3.12"}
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
	g, model := judges(config.Build(config.Places{}, project).Allowing("Bash"))
	for _, command := range commands {
		quick, thorough := newTrial(g, model, command+" *"), newTrial(g, model, command+" *")
		thorough.unrehearsed = true
		if got, want := quick.findings(), thorough.findings(); !slices.Equal(got, want) {
			t.Errorf("Bash(%s *): got %+v, want %+v", command, got, want)
		}
	}
}
