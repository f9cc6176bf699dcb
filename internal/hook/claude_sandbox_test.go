//go:build linux || darwin

package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verge/verge/internal/session"
)

func TestOnlyVergesOwnPrefixConfines(t *testing.T) {
	w := newWorld(t)
	own := filepath.Join(w.places.Home, ".local/share/verge/bin/verge-shell")
	search := w.event("grep -r KEY .", nil)
	for prefix, verdict := range map[string]string{own: "allow", "": "deny", own + " --flag": "deny", w.project + "/verge-shell": "deny"} {
		t.Setenv(session.PrefixVariable, prefix)
		w.expect(search, verdict, "")
	}
	t.Setenv(session.PrefixVariable, own)
	w.write(".config/verge/policy.yaml", "version: 1\nsandbox: {level: off}\n")
	w.expect(search, "deny", "--exclude")

	// A managed hook cannot tell whether a project has overridden the user's prefix.
	w.write(".config/verge/policy.yaml", "version: 1\n")
	t.Setenv("HOME", w.places.Home)
	w.args = []string{"claude"}
	w.expect(search, "deny", "--exclude")
}

func TestSessionIsRemembered(t *testing.T) {
	client, err := session.Client()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{sessionStart, preToolUse, preSkill} {
		w := newWorld(t)
		w.answer(strings.NewReader(w.event("ls", fields{"hook_event_name": name, "cwd": os.TempDir()})))
		if r, err := session.Load(w.places.State, client); err != nil || r.Project != w.project || r.ID != "s1" {
			t.Errorf("after %s: %+v, %v", name, r, err)
		}
	}
}

func TestMissingSupervisorBlocks(t *testing.T) {
	w := newWorld(t)
	w.args = RelayArgs(filepath.Join(w.places.Home, "socket"))[1:]
	w.expect(w.event("ls", nil), "deny", "no answer from 'verge run'")
}
