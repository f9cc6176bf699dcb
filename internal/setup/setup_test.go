package setup

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/hook"
)

// machine is a temporary home and a temporary place for managed settings.
type machine struct {
	*testing.T
	Target
	places config.Places
	// source is the program to install.
	source []byte
}

func newMachine(t *testing.T) *machine {
	dir := t.TempDir()
	places := config.DefaultPlaces(filepath.Join(dir, "my home"))
	places.Managed, places.System = filepath.Join(dir, "etc", "claude-code"), filepath.Join(dir, "etc", "verge")
	return &machine{T: t, Target: ForUser(places), places: places, source: []byte("first build")}
}

// managed returns the same machine with the managed installation as its target.
func (m machine) managed() *machine {
	m.Target = ForMachine(m.places)
	m.Dir, m.Link = filepath.Join(filepath.Dir(m.places.Home), "opt", "verge"), ""
	return &m
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) write(path, text string) {
	m.Helper()
	m.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
}

func (m *machine) read(path string) string {
	m.Helper()
	data, err := os.ReadFile(path)
	m.must(err)
	return string(data)
}

func (m *machine) mode(path string) os.FileMode {
	m.Helper()
	info, err := os.Stat(path)
	m.must(err)
	return info.Mode().Perm()
}

func (m *machine) apply(plan *Plan, err error) *Plan {
	m.Helper()
	m.must(err)
	m.must(plan.Apply())
	return plan
}

func (m *machine) install() *Plan {
	m.Helper()
	return m.apply(PlanInstall(m.Target, Install{Program: m.source}))
}
func (m *machine) uninstall() *Plan { m.Helper(); return m.apply(PlanUninstall(m.Target)) }

// findings returns what Inspect finds with the given status, one to a line.
func (m *machine) findings(status Status) string {
	var text string
	for _, f := range Inspect(hook.Survey(m.places, filepath.Join(m.places.Home, "project"))) {
		if f.Status == status {
			text += f.String() + ": " + f.Message + "\n"
		}
	}
	return text
}

const otherHook = `{"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh"}]}`

// filesAsSaved are settings files in the shapes that people and tools leave them.
func filesAsSaved() []string {
	return []string{
		"", " \n", "{}", "{ }\n", `{"model":"opus"}`,
		"{\n  \"model\": \"opus\"\n}\n",
		"\ufeff{\r\n\t\"model\" : \"\\u006fpus\" ,\r\n\r\n\t\"n\": 1.50\r\n}",
		"{\n    \"hooks\": {},\n    \"model\": \"opus\"\n}\n",
		"{\n  \"hooks\": {\n    \"PreToolUse\": [ ]\n  }\n}\n",
		"{\n  \"hooks\": {\n    \"PreToolUse\": [\n      " + otherHook + "\n    ],\n    \"Stop\": []\n  }\n}\n",
		`{"hooks": {}, "hooks": {"PreToolUse": [` + otherHook + `]}}`,
	}
}

// isSubsequence reports whether text can be had by only adding to part.
func isSubsequence(part, text string) bool {
	for i := range len(text) {
		if part != "" && part[0] == text[i] {
			part = part[1:]
		}
	}
	return part == ""
}

func TestRoundTrip(t *testing.T) {
	for _, original := range filesAsSaved() {
		m := newMachine(t)
		m.write(m.Settings, original)
		plan := m.install()
		installed := m.read(m.Settings)
		if faults := m.findings(Fail); faults != "" {
			t.Errorf("%q: %s", original, faults)
		}
		if strings.Contains(original, `"`) && !isSubsequence(original, installed) {
			t.Errorf("%q lost something in %q", original, installed)
		}
		if strings.Contains(original, "\r\n") && strings.Count(installed, "\n") != strings.Count(installed, "\r\n") {
			t.Errorf("mixed line ends in %q", installed)
		}
		if m.read(plan.Backup) != original || m.mode(plan.Backup) != 0o600 {
			t.Errorf("%q: the backup differs, or others can read it", original)
		}
		if !m.install().Empty() {
			t.Errorf("%q: a second install has work to do", original)
		}
		m.uninstall()
		if got := m.read(m.Settings); got != original {
			t.Errorf("%q came back as %q", original, got)
		}
		if !m.uninstall().Empty() {
			t.Errorf("%q: a second uninstall has work to do", original)
		}
	}
}

func TestFileThatDidNotExist(t *testing.T) {
	m := newMachine(t)
	m.install()
	m.Args = append(m.Args, "--policy", "/p.yaml") // an upgrade that changes the entries
	if !m.install().ChangesSettings() || m.mode(m.Settings) != 0o600 {
		t.Error("the entries stayed, or others can read the file")
	}
	m.uninstall()
	if !isFree(m.places.Claude) {
		t.Error("the settings' folder is still there")
	}
}

func TestLaterEditsSurvive(t *testing.T) {
	for _, again := range []bool{false, true} {
		m := newMachine(t)
		original := "{\n  \"model\": \"opus\",\n  \"hooks\": {\n    \"PreToolUse\": [\n      " + otherHook + "\n    ]\n  }\n}\n"
		m.write(m.Settings, original)
		m.install()
		m.write(m.Settings, strings.Replace(m.read(m.Settings), "opus", "haiku", 1))
		if again {
			m.Args = append(m.Args, "--policy", "/p.yaml")
			m.install()
		}
		m.uninstall()
		if got := m.read(m.Settings); got != strings.Replace(original, "opus", "haiku", 1) {
			t.Errorf("left %s", got)
		}
	}
}

func TestDamagedBackupIsNotRestored(t *testing.T) {
	m := newMachine(t)
	m.write(m.Settings, `{"model":"opus"}`)
	m.write(m.install().Backup, `{}`)
	m.uninstall()
	if got := m.read(m.Settings); got != `{"model":"opus"}` {
		t.Errorf("left %s", got)
	}
}

func TestWeakEntryIsReplaced(t *testing.T) {
	m := newMachine(t)
	m.write(m.Settings, `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"./lint.sh" },{"type":"command","command":"verge hook claude"}]}]}}`)
	if faults := m.findings(Fail); !strings.Contains(faults, "limited to some calls") || !strings.Contains(faults, "not installed for ConfigChange") {
		t.Errorf("found %s", faults)
	}
	m.install()
	if faults := m.findings(Fail); faults != "" {
		t.Error(faults)
	}
	m.uninstall()
	if got := m.read(m.Settings); got != `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"./lint.sh" }]}]}}` {
		t.Errorf("left %s", got)
	}
}

func TestLinkedSettings(t *testing.T) {
	for _, exists := range []bool{true, false} {
		m := newMachine(t)
		target := filepath.Join(m.places.Home, "dotfiles", "claude.json")
		m.write(target, "{}\n")
		m.must(os.Chmod(target, 0o640))
		if !exists {
			m.must(os.Remove(target))
		}
		m.must(os.MkdirAll(m.places.Claude, 0o700))
		m.must(os.Symlink(filepath.Join("..", "dotfiles", "claude.json"), m.Settings))
		m.install()
		if !strings.Contains(m.read(target), "PreToolUse") || exists && m.mode(target) != 0o640 {
			t.Error("the target is unchanged, or has lost its mode")
		}
		m.uninstall()
		if _, err := os.Readlink(m.Settings); err != nil || isFree(target) == exists {
			t.Errorf("the link or its target is not as it was: %v", err)
		}
	}
}

func TestUpgradeReplacesTheProgram(t *testing.T) {
	m := newMachine(t)
	m.install()
	running, err := os.Open(m.Program())
	m.must(err)
	defer running.Close()
	m.source = []byte("second build")
	if plan := m.install(); !plan.CopyProgram || plan.ChangesSettings() {
		t.Errorf("plan %+v", plan)
	}
	old := make([]byte, 5)
	_, err = running.Read(old)
	m.must(err)
	if string(old) != "first" || m.read(m.Link) != "second build" || m.mode(m.Program()) != 0o755 {
		t.Error("the program was not replaced in one step")
	}
}

func TestTakenNameIsLeftAlone(t *testing.T) {
	m := newMachine(t)
	m.write(m.Link, "another program")
	if m.install().MakeLink || m.read(m.Link) != "another program" {
		t.Error("the name was taken over")
	}
}

func TestBrokenSettingsAreRefused(t *testing.T) {
	for _, text := range []string{"{\n\"a\": 1,}", "{\n// note\n}", "\n[]", "{\n\"permissions\": {\"defaultMode\": \"strict\"}}"} {
		m := newMachine(t)
		m.write(m.Settings, text)
		_, errInstall := PlanInstall(m.Target, Install{Program: m.source})
		_, errUninstall := PlanUninstall(m.Target)
		for _, err := range []error{errInstall, errUninstall} {
			if err == nil || !strings.Contains(err.Error(), "settings.json:2") {
				t.Errorf("%q: %v", text, err)
			}
		}
	}
}

func TestHooksOfTheWrongTypeAreRefused(t *testing.T) {
	for _, text := range []string{"{\n\"hooks\": []}", "{\"hooks\": {\n\"PostToolUse\": {}}}"} {
		m := newMachine(t)
		m.write(m.Settings, text)
		if _, err := PlanInstall(m.Target, Install{Program: m.source}); err == nil || !regexp.MustCompile(`settings.json(:|: line )2`).MatchString(err.Error()) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestEditDuringTheQuestionIsKept(t *testing.T) {
	m := newMachine(t)
	plan, err := PlanInstall(m.Target, Install{Program: m.source})
	m.must(err)
	m.write(m.Settings, `{"model":"opus"}`)
	if plan.Apply() == nil || m.read(m.Settings) != `{"model":"opus"}` {
		t.Error("the edit was overwritten")
	}
}

func TestDiffHidesKeys(t *testing.T) {
	m := newMachine(t)
	m.write(m.Settings, "{\n  \"env\": {\n    \"ANTHROPIC_API_KEY\": \"dummy-value-123\"\n  }\n}\n")
	if diff := m.install().Diff(); strings.Contains(diff, "dummy-value") || !strings.Contains(diff, "ANTHROPIC_API_KEY") {
		t.Error(diff)
	}
}

func TestManaged(t *testing.T) {
	user := newMachine(t)
	admin := user.managed()
	user.install()
	user.write(filepath.Join(user.places.Home, "project", ".claude", "settings.json"), `{"disableAllHooks": true}`)
	user.write(admin.Settings, `{"allowManagedHooksOnly": true}`)
	if faults := user.findings(Fail); !strings.Contains(faults, "disableAllHooks") || !strings.Contains(faults, "allowManagedHooksOnly") {
		t.Errorf("found %s", faults)
	}

	admin.install()
	if strings.Contains(admin.read(admin.Settings), user.places.Home) {
		t.Error("the managed hook is bound to one user's home")
	}
	if admin.mode(admin.Program()) != 0o755 || admin.mode(admin.Dir) != 0o755 {
		t.Error("users cannot run the managed hook")
	}
	if faults := admin.findings(Fail); strings.Contains(faults, "switches") {
		t.Errorf("found %s", faults)
	}
	if warnings := admin.findings(Warn); !strings.Contains(warnings, "twice") || strings.Contains(warnings, "repository") {
		t.Errorf("warned %s", warnings)
	}
	admin.must(os.Chmod(admin.Dir, 0o777))
	if faults := admin.findings(Fail); !strings.Contains(faults, "can be replaced") {
		t.Errorf("found %s", faults)
	}
	admin.uninstall()
	if got := admin.read(admin.Settings); got != `{"allowManagedHooksOnly": true}` {
		t.Errorf("left %s", got)
	}
}

// An edit always leaves JSON, is complete after one pass, and can be taken out.
func FuzzDocument(f *testing.F) {
	for _, text := range filesAsSaved() {
		f.Add(text)
	}
	h := newHandler("/bin/verge", hook.SharedArgs())
	valid := func(text string) bool {
		return jsontext.Value(strings.TrimPrefix(text, "\ufeff")).IsValid(jsontext.AllowDuplicateNames(true))
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := parseDocument([]byte(text))
		if !valid(text) || err != nil || doc.install(h) != nil {
			return
		}
		once := string(doc.bytes())
		if doc, err = parseDocument([]byte(once)); err != nil || !valid(once) || doc.install(h) != nil || string(doc.bytes()) != once {
			t.Fatalf("installing gave %q", once)
		}
		doc.uninstall()
		if left := string(doc.bytes()); !valid(left) || strings.Count(left, h.Command) > strings.Count(text, h.Command) {
			t.Fatalf("uninstalling gave %q", left)
		}
	})
}
