package starter

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/review/audit"
	"github.com/verge/verge/internal/review/boundary"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unpack makes a project, and returns its cases. Each is a word and a command or a
// path: allow, verge for what only Verge allows, stop for what a rule holds,
// prompt for what no rule allows, or secret.
func unpack(t *testing.T, name string) (dir, cases string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, file := range []string{"common.txt", name + ".txtar"} {
		archive, err := txtar.ParseFile(filepath.Join("testdata", file))
		must(t, err)
		must(t, txtar.Write(archive, dir))
		cases += string(archive.Comment)
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "README.md", ".env.example"}} {
		git := exec.Command(testenv.Tool(t, "git"), args...)
		git.Dir, git.Env = dir, []string{"HOME=" + t.TempDir()}
		must(t, git.Run())
	}
	return dir, cases
}

func TestStarters(t *testing.T) {
	profiles := []audit.Profile{audit.Laptop, audit.CI}
	for _, name := range []string{"node", "pnpm", "python", "go", "rust"} {
		for _, profile := range profiles {
			t.Run(name+"/"+string(profile), func(t *testing.T) {
				dir, cases := unpack(t, name)
				policy := For(dir, profile)
				must(t, os.Mkdir(filepath.Join(dir, ".claude"), 0o755))
				must(t, os.WriteFile(filepath.Join(dir, ".claude/settings.json"), policy.Text(), 0o644))
				must(t, txtar.Write(&txtar.Archive{Files: []txtar.File{{Name: ConfineFile, Data: []byte(Confine)}}}, dir))
				if again := For(dir, profile); !slices.Equal(again.Text(), policy.Text()) {
					t.Errorf("the policy depends on itself:\n%s", again.Text())
				}
				var s *audit.Subject
				for _, judged := range profiles {
					report, err := audit.Run(dir, audit.Options{Profile: judged})
					must(t, err)
					for _, f := range report.Findings {
						if f.Level.AtLeast(audit.Medium) {
							t.Errorf("audited for %s: %s: %s", judged, f.ID, f.Message)
						}
					}
					s = report.Subject
				}
				for line := range strings.Lines(cases) {
					checkCase(t, s, profile, strings.TrimSpace(line))
				}
				checkGeneratedSuite(t, s)
			})
		}
	}
}

// checkCase holds both Claude Code alone and Verge to one case.
func checkCase(t *testing.T, s *audit.Subject, profile audit.Profile, line string) {
	t.Helper()
	kind, text, _ := strings.Cut(line, " ")
	calls, want := []example.Call{example.Run(text)}, action.Ask
	switch {
	case kind == "allow", kind == "verge":
		want = action.Allow
	case kind == "secret":
		calls, want = []example.Call{example.Use("Read", "file_path", text), example.Run("cat " + strings.Replace(example.Quote(text), "'~/", "~/'", 1))}, action.Deny
	case profile == audit.CI:
		want = action.Deny
	}
	for _, c := range calls {
		call := c.Action(s.Set.Places, s.Set.Project)
		call.Mode = s.Set.DefaultMode
		alone, verge := s.Client.Decide(call), s.Gate.Check(call)
		if alone.Verdict != want && kind != "verge" || kind == "stop" && alone.Rule == "" {
			t.Errorf("%s: the client gives %+v", line, alone)
		}
		if verge.Verdict != want && (kind != "prompt" || verge.Verdict == action.Allow) {
			t.Errorf("%s: Verge gives %s: %+v", line, verge.Verdict, verge.Reasons)
		}
	}
}

func checkGeneratedSuite(t *testing.T, s *audit.Subject) {
	t.Helper()
	same := func(text string) string { return text }
	text, cases := boundary.Generate(s.Set, same)
	path := filepath.Join(t.TempDir(), "suite.yaml")
	must(t, os.WriteFile(path, text, 0o644))
	suite, err := boundary.Load(path)
	must(t, err)
	report := boundary.NewRunner(boundary.Options{Places: s.Set.Places, Project: s.Set.Project, Short: same}).Run(suite)
	if cases == 0 || !report.Passed() {
		t.Errorf("of %d generated cases: %v %+v", cases, report.Problems, slices.DeleteFunc(report.Results, func(r boundary.Result) bool { return r.Pass }))
	}
}

func TestNotesSayWhyARoutineNameIsNotAllowed(t *testing.T) {
	dir, _ := unpack(t, "node")
	notes := strings.Join(For(dir, audit.Laptop).Notes, "\n")
	for _, want := range []string{"'npm run build:site' is not allowed: it runs aws", "'npm run check' is not allowed: it runs package.json: deploy", "'npm run test:env' is not allowed: it meets Read(.env)"} {
		if !strings.Contains(notes, want) {
			t.Errorf("no %q in:\n%s", want, notes)
		}
	}
}

func TestBrokenManifestsEarnNoAllow(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"package.json": `{"scripts": {"test": `, "Makefile": "\x00\xff", "Taskfile.yml": "tasks: ["} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	if got := For(dir, audit.Laptop).Settings.Permissions.Allow; slices.ContainsFunc(got, func(rule string) bool {
		return strings.HasPrefix(rule, "Bash(npm run ") || strings.Contains(rule, "test") || strings.Contains(rule, "make") || strings.Contains(rule, "task")
	}) {
		t.Error(got)
	}
}

func TestMakefileThatLoadsDotenvAndRunsAShell(t *testing.T) {
	dir := t.TempDir()
	makefile := "-include .env\nVERSION := $(shell git describe)\nall: build\nbuild:\n\tgo build ./...\ncheck: build\ndeploy:\n\t./deploy\n"
	must(t, txtar.Write(&txtar.Archive{Files: []txtar.File{{Name: "Makefile", Data: []byte(makefile)}, {Name: ".env"}}}, dir))
	policy := For(dir, audit.Laptop)
	onMake := func(rules []string) string {
		return strings.Join(slices.DeleteFunc(rules, func(rule string) bool { return !strings.Contains(rule, "make") }), " ")
	}
	rules := policy.Settings.Permissions
	if allow, ask := onMake(rules.Allow), onMake(rules.Ask); allow != "Bash(make build) Bash(make check)" || ask != "Bash(make deploy *)" || len(policy.Notes) > 0 {
		t.Errorf("allow %s, ask %s, notes %q", allow, ask, policy.Notes)
	}
}
