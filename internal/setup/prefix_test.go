//go:build unix

package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/hook"
)

func (m *machine) confine(on bool) *Plan {
	m.Helper()
	return m.apply(PlanInstall(m.Target, Install{Program: m.source, Hook: []byte("slim"), Confine: on}))
}

func (m *machine) prefix() Finding {
	found, _ := InspectPrefix(hook.Survey(m.places, filepath.Join(m.places.Home, "project")))
	return found
}

func TestPrefixRoundTrip(t *testing.T) {
	for _, original := range append(filesAsSaved(), `{"env": {}}`, "{\n  \"env\": {\"A\": \"1\"}\n}", "{\n  \"env\": {\n    \"A\": \"1\"\n  }\n}") {
		m := newMachine(t)
		m.write(m.Settings, original)
		m.confine(true)
		if found := m.prefix(); found.Status != OK || m.findings(Fail) != "" || m.read(m.Prefix()) != "first build" {
			t.Errorf("%q: %+v %s", original, found, m.findings(Fail))
		}
		if installed := m.read(m.Settings); strings.Contains(original, `"`) && !isSubsequence(original, installed) || !m.confine(true).Empty() {
			t.Errorf("%q lost something in %q, or a second install has work to do", original, installed)
		}
		if m.confine(false); m.prefix().Status != Warn {
			t.Errorf("%q: declining left %+v", original, m.prefix())
		}
		m.confine(true)
		if m.uninstall(); m.read(m.Settings) != original {
			t.Errorf("%q came back as %q", original, m.read(m.Settings))
		}
	}
}

func TestOtherPrefixesAreNamedAndKept(t *testing.T) {
	const own = `{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/logger"}}`
	m := newMachine(t)
	m.write(m.Settings, own)
	m.confine(true)
	m.write(m.Settings, m.read(m.Settings)+"\n") // so that no backup restores it
	if found := m.prefix(); found.Status != Warn || found.File != m.Settings || !strings.Contains(found.Message, "left alone") {
		t.Errorf("%+v", found)
	}
	if m.uninstall(); m.read(m.Settings) != own+"\n" {
		t.Error(m.read(m.Settings))
	}

	m.must(os.Remove(m.Settings))
	m.confine(true)
	local := filepath.Join(m.places.Home, "project", ".claude", "settings.local.json")
	m.write(local, own)
	if found := m.prefix(); found.Status != Fail || found.File != local {
		t.Errorf("%+v", found)
	}
}

func TestNoOlderHookIsLeftBehind(t *testing.T) {
	m := newMachine(t)
	if m.confine(false); m.read(m.SlimHook()) != "slim" || !strings.Contains(m.read(m.Settings), m.SlimHook()) {
		t.Errorf("the slim hook is not in use: %s", m.read(m.Settings))
	}
	m.source = []byte("second build")
	if m.install(); m.read(m.SlimHook()) != "second build" || strings.Contains(m.read(m.Settings), m.SlimHook()) {
		t.Errorf("the older hook is in use: %s", m.read(m.Settings))
	}
}

func TestSessionSettingsKeepHooksOn(t *testing.T) {
	m := newMachine(t)
	for _, given := range append(filesAsSaved(), `{"disableAllHooks": true, "model": "opus", "disableAllHooks": true}`) {
		data, err := ForSession([]byte(given), m.Program(), "/socket")
		m.must(err)
		m.write(m.Settings, string(data))
		file := hook.SettingsFile{Settings: config.ReadSettings(m.Settings)}
		if file.KeepAllHooks == nil || len(file.Entries()) != len(hook.Events()) || len(file.Problems) > 0 ||
			strings.Contains(given, "lint.sh") != strings.Contains(string(data), "lint.sh") {
			t.Errorf("%q became %s", given, data)
		}
	}
}
