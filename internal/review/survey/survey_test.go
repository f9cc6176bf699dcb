package survey_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/review/survey"
	"github.com/verge/verge/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lay writes an archive's files into a new folder. "name -> target" makes a link.
func lay(t testing.TB, archive string, save func(string) string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, file := range txtar.Parse([]byte(archive)).Files {
		name, target, link := strings.Cut(file.Name, " -> ")
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if link {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(save(string(file.Data))), 0o644))
		}
	}
	return root
}

func plain(text string) string { return text }

// describe gives a line for each thing found.
func describe(s *survey.Survey) string {
	var b strings.Builder
	say := func(kind, file string, line int, rest ...any) {
		fmt.Fprintln(&b, append([]any{kind, fmt.Sprintf("%s:%d", s.Rel(file), line)}, rest...)...)
	}
	words := func(names []config.Name) (texts []string) {
		for _, name := range names {
			texts = append(texts, name.Text)
		}
		return texts
	}
	for _, f := range s.Settings {
		for _, r := range f.Rules {
			say("rule", f.Path, r.Source.Line, f.Scope, r.Verdict, r.Text)
		}
	}
	for _, f := range s.Foreign {
		for _, r := range f.Rules {
			say("foreign", f.Path, r.Source.Line, r.Verdict, r.Rule)
		}
	}
	for _, v := range s.Servers {
		say("server", v.File.Path, v.Source.Line, v.Scope, v.ToolPrefix(), v.Transport, v.Command.Text+v.URL.Text, words(v.Args), len(v.Env))
	}
	for _, h := range s.Hooks {
		say("hook", h.File.Path, h.CommandAt.Line, h.Event, h.Command)
	}
	for _, a := range s.Agents {
		say("agent", a.Path, a.Source.Line, a.Name, a.Loads, a.Level(), words(a.Tools.Items), len(a.Misplaced), a.Loose != nil)
	}
	for _, k := range s.Skills {
		say("skill", k.Path, k.BodyLine, k.Name, k.Client, words(k.Allowed.Items), words(k.Commands), k.Manual)
	}
	for _, i := range s.Instructions {
		say("prose", i.Path, i.BodyLine, i.Client)
	}
	for _, w := range s.Workflows {
		for _, step := range w.Steps {
			say("step", w.Path, step.Node.Source().Line, step.Client, words(w.Triggers), step.Permissions.Get("contents").Text())
		}
	}
	for _, f := range s.Secrets {
		say("secret", f.Path, 0, f.Kind)
	}
	for _, l := range s.Links {
		say("link", l.Path, 0, l.Outside, l.Broken)
	}
	for _, p := range s.Problems {
		say("problem", p.Source.File, p.Source.Line, p.Message)
	}
	return b.String()
}

// TestRead surveys each archive in testdata, whose comment is what must be found.
// The result is the same however the files are saved.
func TestRead(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		for name, save := range map[string]func(string) string{
			"plain":   plain,
			"windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(filepath.Base(path)+"/"+name, func(t *testing.T) {
				got := describe(survey.Read(lay(t, string(data), save), survey.Options{}))
				if want := string(txtar.Parse(data).Comment); got != want {
					t.Errorf("got:\n%s\nwant:\n%s", got, want)
				}
			})
		}
	}
}

const homeAndProject = `
-- home/.claude/settings.json --
{"permissions": {"allow": ["Bash(user)"]}}
-- home/.claude/agents/mine.md --
---
name: mine
description: d
---
-- home/.claude.json --
{"mcpServers": {"everywhere": {"command": "a"}}, "projects": {
 "ROOT/home/repo": {"mcpServers": {"here": {"command": "b"}}},
 "ROOT/home/other": {"mcpServers": {"there": {"command": "c"}}}}}
-- home/.claude/plugins/installed_plugins.json --
{"plugins": {"kit@market": [{"installPath": "ROOT/cache/kit"}]}}
-- cache/kit/.mcp.json --
{"tool": {"command": "d"}}
-- home/.git/HEAD --
-- managed/managed-settings.json --
{"permissions": {"deny": ["Bash(managed)"]}}
-- home/repo/CLAUDE.md --
-- home/repo/.claude/settings.json -> ../../.claude/settings.json --
`

func TestTheUsersFilesAreReadOnlyOnRequest(t *testing.T) {
	top := lay(t, homeAndProject, plain)
	for _, name := range []string{"home/.claude.json", "home/.claude/plugins/installed_plugins.json"} {
		data, err := os.ReadFile(filepath.Join(top, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(top, name), []byte(strings.ReplaceAll(string(data), "ROOT", filepath.ToSlash(top))), 0o644))
	}
	home, root := filepath.Join(top, "home"), filepath.Join(top, "home", "repo")
	t.Setenv("HOME", home)

	alone := survey.Read(root, survey.Options{})
	set := config.LoadAsTrusted(alone.Places(), root)
	if _, found := set.LoadAgent("mine"); found || len(alone.Files) != 1 || len(set.Rules) > 0 || alone.Git {
		t.Errorf("the home folder shows through: agent %t, files %d, rules %v, git %t", found, len(alone.Files), set.Rules, alone.Git)
	}
	if _, err := alone.Text(filepath.Join(home, ".claude.json")); err == nil {
		t.Error("a file outside the repository was read")
	}

	places := config.DefaultPlaces(home)
	places.Managed, places.System = filepath.Join(top, "managed"), filepath.Join(top, "system")
	got := describe(survey.Read(root, survey.Options{User: &places}))
	for _, want := range []string{"user allow Bash(user)", "managed deny Bash(managed)", "mine true full", "user mcp__everywhere", "local mcp__here", "mcp__plugin_kit_tool"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
	if strings.Contains(got, "mcp__there") || strings.Contains(got, "problem") {
		t.Errorf("too much in:\n%s", got)
	}
}

func TestTracked(t *testing.T) {
	root := lay(t, "-- .env --\n-- .env.local --\n-- main.go --\n", plain)
	tracked := func(options survey.Options) []bool {
		s := survey.Read(root, options)
		return []bool{s.Git, s.Secrets[0].Tracked, s.Secrets[1].Tracked, s.Whole}
	}
	if got := tracked(survey.Options{}); !slices.Equal(got, []bool{false, false, false, true}) {
		t.Errorf("without git: %v", got)
	}
	if got := tracked(survey.Options{Tracked: func(rel string) bool { return rel == ".env.local" }}); !slices.Equal(got, []bool{true, false, true, true}) {
		t.Errorf("as a revision: %v", got)
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", ".env"}} {
		git := exec.Command(testenv.Tool(t, "git"), args...)
		git.Dir, git.Env = root, []string{"HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
		must(t, git.Run())
	}
	if got := tracked(survey.Options{}); !slices.Equal(got, []bool{true, true, false, true}) {
		t.Errorf("with git: %v", got)
	}
}

func TestACopyOfTheConfigurationIsNotWhole(t *testing.T) {
	if survey.Read(lay(t, "-- .claude/hooks/hooks.json --\n-- hooks/hooks.json --\n-- README.md --\n-- LICENSE --\n", plain), survey.Options{}).Whole {
		t.Error("it counts as whole")
	}
}

func TestWhatCannotBeReadIsAProblem(t *testing.T) {
	deep := strings.Repeat("[", 1<<20)
	for _, c := range []struct{ name, text, want string }{
		{".claude/settings.json", strings.Repeat(" ", 3<<20), "larger than 2 MiB"},
		{".claude/settings.json/x", "", "not a regular file"},
		{".claude/agents/a.md", strings.Repeat("\x7fELF\x00\x00", 100), "binary"},
		{".mcp.json", deep, "200 deep"},
		{".vscode/mcp.json", "//\n" + deep, "50,000"},
		{".codex/config.toml", "a = " + deep[:1000] + strings.Repeat("]", 1000), "not valid TOML"},
		{".codex/config.toml", "a = \"open\n", "not valid TOML"},
		{".github/workflows/a.yml", "claude: [", "not valid YAML"},
	} {
		root := lay(t, "-- "+c.name+" --\n", func(string) string { return c.text })
		if got := describe(survey.Read(root, survey.Options{})); !strings.Contains(got, c.want) {
			t.Errorf("%s: want %q, got %.200q", c.name, c.want, got)
		}
	}
}

// Thirty folders, each with two links to the next, spell a thousand million paths.
func TestLinksCannotMakeATreeEndless(t *testing.T) {
	archive := "-- .claude/agents -> ../d0 --\n"
	for i := range 30 {
		archive += fmt.Sprintf("-- d%d/a -> ../d%d --\n-- d%[1]d/b -> ../d%[2]d --\n", i, i+1)
	}
	if got := describe(survey.Read(lay(t, archive+"-- d30/x --\n", plain), survey.Options{})); !strings.Contains(got, "links lead to more than") {
		t.Errorf("got %.200q", got)
	}
}

// A hundred links to a folder of 499 files are 50,000 entries, since a folder counts as one.
func TestFilesBehindLinks(t *testing.T) {
	var archive strings.Builder
	for i := range 499 {
		fmt.Fprintf(&archive, "-- many/%d --\n", i)
	}
	for i := range 100 {
		fmt.Fprintf(&archive, "-- .claude/skills/%d -> ../../many --\n", i)
	}
	root := lay(t, archive.String(), plain)
	if read := survey.Read(root, survey.Options{}); len(read.Problems) > 0 || len(read.Paths()) != 101*499 {
		t.Errorf("%d files, %v", len(read.Paths()), read.Problems)
	}
	must(t, os.Mkdir(filepath.Join(root, "empty"), 0o755))
	must(t, os.Symlink("../../empty", filepath.Join(root, ".claude/skills/last")))
	if got := describe(survey.Read(root, survey.Options{})); !strings.Contains(got, "more than 50,000") {
		t.Errorf("got %.200q", got)
	}
}

func BenchmarkHundredThousandFiles(b *testing.B) {
	root := b.TempDir()
	for i := range 100_000 {
		dir := filepath.Join(root, fmt.Sprintf("pkg%d/src/part%d", i/1000, i/10))
		if i%10 == 0 {
			must(b, os.MkdirAll(dir, 0o755))
		}
		must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint("file", i, []string{".ts", ".md", ".json"}[i%3])), nil, 0o644))
	}
	for b.Loop() {
		if n := len(survey.Read(root, survey.Options{}).Paths()); n != 100_000 {
			b.Fatal(n)
		}
	}
}
