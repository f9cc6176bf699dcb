package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verge/verge/internal/action"
)

// anchors lists each rule as "text scope root base".
func (w *world) anchors(s *Set) []string {
	var list []string
	for _, r := range s.Rules {
		line := fmt.Sprintln(r.Text, r.Scope, r.Root, r.Base)
		list = append(list, filepath.ToSlash(strings.TrimSpace(strings.ReplaceAll(line, w.root, ""))))
	}
	return list
}

func TestScopesAndAnchors(t *testing.T) {
	w := newWorld(t, files{
		"managed/managed-settings.d/10.json":  permissions(`"deny": ["D10"]`),
		"managed/managed-settings.d/20.json":  permissions(`"deny": ["D20"]`),
		"managed/managed-settings.d/.x.json":  "{",
		"managed/managed-settings.d/x.json.0": "{",
		managedSettings:                       permissions(`"deny": ["M"]`),
		"system/policy.yaml":                  "deny: [S]",
		"flag.yaml":                           "deny: [F]",
		localSettings:                         permissions(`"deny": ["L"]`),
		projectSettings:                       permissions(`"deny": ["P"]`),
		projectPolicy:                         "deny: [V]",
		userSettings:                          permissions(`"deny": ["U"]`),
		userPolicy:                            "deny: [W]",
	})
	w.places.Policies = []string{w.path("flag.yaml")}
	s := w.load()
	const app = " /home/app /home/app"
	wantList(t, w.anchors(s), "D20 managed"+app, "D10 managed"+app, "M managed"+app, "S managed"+app, "F flag"+app,
		"L local"+app, "P project"+app, "V project"+app, "U user /home/.claude /home/app", "W user"+app)
	if len(s.Files) != 10 || len(s.Problems)+len(s.Notes) > 0 {
		t.Errorf("files %v, problems %v, notes %v", s.Files, s.Problems, s.Notes)
	}
}

func TestSubfolder(t *testing.T) {
	w := newWorld(t, files{
		localSettings:                        permissions(`"deny": ["Read(/x)", "Read(.env)"]`),
		projectSettings:                      permissions(`"allow": ["P"]`),
		"home/app/api/.claude/settings.json": permissions(`"deny": ["A"]`),
	})
	w.clientTrusts("home/app")
	s := Load(w.places, w.path("home/app/api/src"))
	wantList(t, w.anchors(s), "Read(/x) local /home/app /home/app", "Read(.env) local /home/app /home/app",
		"Read(/x) local /home/app/api/src /home/app/api/src", "A project /home/app/api /home/app/api", "P project /home/app /home/app")
	wantList(t, texts(s.Untrusted()))
}

func TestWorktree(t *testing.T) {
	w := newWorld(t, files{
		"home/app/.git/worktrees/fix/gitdir": "../../../../fix/.git\n",
		"home/fix/.git":                      "gitdir: ../app/.git/worktrees/fix\n",
		"home/fix/.verge/policy.yaml":        "allow: [V]",
		"home/fake/.git":                     "gitdir: ../app/.git/worktrees/fix\n",
		"home/fake/.claude/settings.json":    permissions(`"allow": ["Bash"]`),
		localSettings:                        permissions(`"allow": ["L"]`),
		projectPolicy:                        "allow: [V]",
	})
	w.must(Trust(w.places, w.path("home/app")))
	s := Load(w.places, w.path("home/fix"))
	wantList(t, w.anchors(s), "L local /home/fix /home/fix", "V project /home/fix /home/fix")
	wantList(t, inForce(s.Rules), "allow L", "allow V")
	// A folder that only claims to be a worktree gets none of the trust.
	wantList(t, inForce(Load(w.places, w.path("home/fake")).Rules))
}

func TestHomeIsNoCheckout(t *testing.T) {
	w := newWorld(t, files{"home/.git/HEAD": "", userSettings: permissions(`"deny": ["U"]`)})
	wantList(t, w.anchors(Load(w.places, w.path("home"))), "U user /home/.claude /home")
	if s := Load(w.places, w.path("home/downloads")); s.Folder != w.path("home/downloads") {
		t.Errorf("trust would be recorded for %s", s.Folder)
	}
	for cwd, want := range map[string]string{"home/app/a/b": "home/app", "home/notes": "home/notes", "home": "home"} {
		if got := FindProject(w.path(cwd), w.path("home")); got != w.path(want) {
			t.Errorf("FindProject(%s) = %s, want %s", cwd, got, want)
		}
	}
}

func TestClaudeDir(t *testing.T) {
	w := newWorld(t, files{userSettings: permissions(`"deny": ["U"]`), "work/settings.json": permissions(`"deny": ["C"]`)})
	w.places = w.places.WithClaudeDir(w.path("work"))
	wantList(t, append(w.anchors(w.load()), w.places.ClaudeState), "C user /work /home/app", w.path("work/.claude.json"))
}

func TestManagedRulesOnly(t *testing.T) {
	const only = `{"allowManagedPermissionRulesOnly": true, "permissions": {"allow": ["M"]}}`
	w := newWorld(t, files{
		userSettings: only,
		userPolicy:   "{allow: [W], deny: [D], baseline: {off: [b]}, programs: {p: {plain: true}}}",
	})
	if s := w.load(); s.ManagedRulesOnly != nil || len(s.BaselineOff) != 1 || !s.Programs[0].Trusted {
		t.Errorf("the switch works from user settings: %+v", s)
	}
	w.write(files{managedSettings: only})
	s := w.load()
	wantList(t, inForce(s.Rules), "allow M", "deny D")
	if len(s.BaselineOff) > 0 || s.Programs[0].Trusted {
		t.Errorf("the user's policy still loosens: %+v", s)
	}
}

func TestDefaultMode(t *testing.T) {
	mode := func(name string) string { return `"defaultMode": "` + name + `"` }
	for _, c := range []struct {
		user, project string
		trusted       bool
		want          action.Mode
	}{
		{"", "", false, action.ModeDefault},
		{"", mode("acceptEdits"), false, action.ModeDefault},
		{"", mode("acceptEdits"), true, action.ModeAcceptEdits},
		{mode("acceptEdits"), mode("manual"), false, action.ModeDefault},
		{mode("plan"), mode("default"), false, action.ModePlan},
		{"", mode("bypassPermissions"), true, action.ModeDefault},
		{mode("bypassPermissions"), "", false, action.ModeBypass},
		{mode("bypassPermissions"), `"disableBypassPermissionsMode": "disable"`, false, action.ModeDefault},
		{mode("auto"), `"disableAutoMode": "disable"`, false, action.ModeDefault},
	} {
		w := newWorld(t, files{userSettings: permissions(c.user), projectSettings: permissions(c.project)})
		if c.trusted {
			w.clientTrusts("home/app")
		}
		if got := w.load().DefaultMode; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	for want, create := range map[string]func(path string) error{
		"not a regular file": func(path string) error { return os.Mkdir(path, 0o755) },
		"cannot be read":     func(path string) error { return os.Symlink(path, path) },
		"larger than 2 MiB":  func(path string) error { return os.WriteFile(path, make([]byte, maxFileSize+1), 0o644) },
	} {
		w := newWorld(t, files{localSettings: ""})
		w.must(create(w.path(projectSettings)))
		if p := w.load().Problems; len(p) != 1 || !strings.Contains(p[0].Message, want) || p[0].Source.File != w.path(projectSettings) {
			t.Errorf("want %q, got %v", want, p)
		}
	}
	w := newWorld(t, files{"home/app/.claude": "a file, not a folder"})
	w.places.Policies = []string{w.path("missing.yaml")}
	if p := w.load().Problems; len(p) != 1 || !strings.Contains(p[0].Remedy, "--policy") {
		t.Errorf("got %v", p)
	}
}

func BenchmarkLoad(b *testing.B) {
	list := func(n int) string {
		rules := make([]string, n)
		for i := range rules {
			rules[i] = fmt.Sprintf(`"Bash(tool%d run *)"`, i)
		}
		return "[" + strings.Join(rules, ", ") + "]"
	}
	run := func(name string, content files, padding int) {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, content)
			w.clientTrusts("home/app")
			state, err := os.ReadFile(w.places.ClaudeState)
			w.must(err)
			w.write(files{"home/.claude.json": `{"history": [` + strings.Repeat(`{"display": "/some/path"},`, padding/26) + "0]," + string(state[1:])})
			b.ReportAllocs()
			for b.Loop() {
				if s := w.load(); len(s.Problems)+len(s.Untrusted()) > 0 {
					b.Fatal(s.Problems, s.Untrusted())
				}
			}
		})
	}
	const hook = `{"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": "verge", "args": ["hook", "claude"]}]}]}}`
	typical := files{userSettings: hook, projectSettings: permissions(`"allow": ` + list(30) + `, "deny": ` + list(10))}
	run("typical", typical, 30_000)
	run("state=4MB", typical, 4<<20)
	for _, n := range []int{100, 1000, 10_000} {
		run(fmt.Sprint("json=", n), files{projectSettings: permissions(`"deny": ` + list(n))}, 0)
		run(fmt.Sprint("yaml=", n), files{projectPolicy: "deny: " + list(n)}, 0)
	}
}
