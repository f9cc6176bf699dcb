package shell_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/glob"
	"github.com/verge/verge/internal/program"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/shell"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// TestExamples runs the cases in testdata, one "command => findings" to a line
// of each archive's comment, in the tree that the archive holds. docs/programs.md
// has the notation.
func TestExamples(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("no examples")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			p := layOut(t, archive.Files)
			for n, line := range strings.Split(string(archive.Comment), "\n") {
				if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
					continue
				}
				arrow := strings.LastIndex(line, " => ")
				if arrow < 0 {
					t.Fatalf("%s:%d: no \" => \"", file, n+1)
				}
				found := p.findings(strings.ReplaceAll(line[:arrow], "⏎", "\n"))
				if wrong := compare(found, strings.Split(line[arrow+4:], ", ")); wrong != nil {
					t.Errorf("%s:%d: %s\n  %s\n  found: %s", file, n+1, line[:arrow], strings.Join(wrong, "; "), strings.Join(found, ", "))
				}
			}
		})
	}
}

func compare(found, want []string) (wrong []string) {
	has := func(item string) bool {
		return slices.ContainsFunc(found, func(f string) bool {
			return f == item || strings.HasPrefix(item, "run ") && strings.HasPrefix(f, item+" ")
		})
	}
	for _, item := range want {
		if absent, ok := strings.CutPrefix(item, "!"); ok && has(absent) {
			wrong = append(wrong, "unwanted "+absent)
		} else if !ok && !has(item) {
			wrong = append(wrong, "missing "+item)
		}
	}
	for _, item := range found {
		kind, _, _ := strings.Cut(item, " ")
		if slices.Contains([]string{"read", "write", "delete", "connect", "external", "inject", "fault"}, kind) && !slices.Contains(want, item) {
			wrong = append(wrong, "unexpected "+item)
		}
	}
	return wrong
}

// project is a tree in which .env, secrets and ~/.ssh are guarded.
type project struct {
	home, dir string
	guarded   []*glob.Pattern
}

func layOut(t testing.TB, files []txtar.File) *project {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	p := &project{home: home, dir: home + "/project"}
	p.guarded = []*glob.Pattern{glob.Compile(p.dir, "**/.env", true), glob.Compile(p.dir, "**/secrets", true), glob.Compile(home, ".ssh", true)}
	git := func(args ...string) {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = p.dir, []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v: %s", args, err, out)
		}
	}
	must(t, os.Mkdir(p.dir, 0o755))
	git("init", "-q", "-b", "main")
	var tracked []string
	for _, file := range files {
		name := filepath.Join(p.dir, strings.Replace(file.Name, "~/", "../", 1))
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(string(file.Data), "-> "); ok {
			must(t, os.Symlink(strings.TrimSpace(target), name))
		} else if file.Name == "TRACKED" {
			tracked = strings.Fields(string(file.Data))
		} else {
			must(t, os.WriteFile(name, file.Data, 0o755))
		}
	}
	if tracked != nil {
		git(append([]string{"add", "-f", "--"}, tracked...)...)
	}
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *project) Patterns(action.Verb) []*glob.Pattern { return p.guarded }
func (p *project) Roots() []string                      { return []string{p.home + "/.ssh"} }

func (p *project) Rule(e *action.Effect) (int, action.Verdict) {
	return 1 + slices.IndexFunc(p.guarded, func(g *glob.Pattern) bool { return g.Covers(e.Target) || e.Real != "" && g.Covers(e.Real) }), action.Deny
}

func (p *project) analyze(command string) *reach.Recorder {
	rec := &reach.Recorder{View: tree.New(p.home), Project: p.dir, Guard: p}
	shell.Analyze(rec, &program.Catalog{}, command, p.dir, "")
	return rec
}

func (p *project) findings(command string) []string {
	rec := p.analyze(command)
	var found []string
	add := func(item string) {
		item = strings.NewReplacer(p.dir+"/", "", p.dir, ".", p.home, "~").Replace(word.Show(item))
		if !slices.Contains(found, item) {
			found = append(found, item)
		}
	}
	class := "plain"
	for _, e := range rec.Effects {
		switch {
		case e.Verb != action.Execute:
			verb := string(e.Verb)
			if e.Access != action.Content {
				verb = map[action.Access]string{action.Names: "list", action.Metadata: "stat"}[e.Access]
			}
			if e.Real != "" {
				e.Target = e.Real
			}
			add(verb + " " + e.Target)
			continue
		case e.Downloaded:
			add("downloaded")
		case e.Computed:
			add("computed")
		case e.Through != "" || e.Origin == action.Injected:
			add("inject")
		case e.Command != nil:
			add("run " + strings.Join(e.Command.Canonical, " "))
			if e.Command.Plain {
				continue
			}
		}
		class = "rule"
	}
	if len(rec.Faults) > 0 {
		add("fault")
	}
	return append(found, class)
}
