package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// installed returns user settings that run this test program as the hook. It is
// reached through a link, since an entry is known by the name "verge".
func (w *world) installed() string {
	self, err := os.Executable()
	program := filepath.Join(w.places.Home, "verge")
	if err != nil || os.Symlink(self, program) != nil {
		w.Fatal("cannot link to the test program", err)
	}
	hooks := fields{}
	for _, name := range Events() {
		hooks[name] = []fields{{"hooks": []fields{{"type": "command", "command": program, "args": Args(w.places), "onFailure": "block"}}}}
	}
	data, err := json.Marshal(fields{"hooks": hooks}, json.Deterministic(true))
	if err != nil {
		w.Fatal(err)
	}
	return string(data)
}

func TestConfigChange(t *testing.T) {
	const user, project, local = ".claude/settings.json", "project/.claude/settings.json", "project/.claude/settings.local.json"
	sources := map[string]string{user: "user_settings", project: "project_settings", local: "local_settings"}
	for _, c := range []struct {
		name string
		// In file, old becomes new. With no old, new is the whole file.
		file, old, new string
		// other is in the project's settings already.
		other     string
		objection string
	}{
		{name: "a new rule", file: local, new: `{"permissions": {"allow": ["Bash(make)"]}}`},
		{name: "a new user setting", file: user, old: `{"hooks"`, new: `{"model":"opus","hooks"`},
		{name: "a variable that the client ignores here", file: local, new: `{"env": {"CLAUDE_CODE_SIMPLE": "1"}}`},
		{name: "a switch that is overridden", file: local, new: `{"disableAllHooks": false}`, other: `{"disableAllHooks": true}`},
		{name: "hooks off", file: local, new: "{\n\"disableAllHooks\": true}", objection: "settings.local.json:2"},
		{name: "hooks off earlier", file: local, new: `{}`, other: `{"disableAllHooks": true}`, objection: "disableAllHooks"},
		{name: "simple mode", file: user, old: `{"hooks"`, new: `{"env":{"CLAUDE_CODE_SIMPLE":"1"},"hooks"`, objection: "CLAUDE_CODE_SIMPLE"},
		{name: "trailing comma", file: project, new: `{"permissions": {},}`, objection: "ignores the whole file"},
		{name: "unknown mode", file: project, new: `{"permissions": {"defaultMode": "strict"}}`, objection: "ignores the whole file"},
		{name: "hook removed", file: user, new: `{}`, objection: "removed"},
		{name: "one event removed", file: user, old: preSkill, new: "Stop", objection: "removed"},
		{name: "narrowed", file: user, old: `[{"hooks"`, new: `[{"matcher":"Read","hooks"`, objection: "altered"},
		{name: "in the background", file: user, old: `"type"`, new: `"async":true,"type"`, objection: "altered"},
		{name: "fails open", file: user, old: `"onFailure":"block",`, new: ``, objection: "altered"},
		{name: "another state", file: user, old: `state/verge`, new: `state/other`, objection: "altered"},
		{name: "another program", file: user, old: `"command":"`, new: `"command":"/other`, objection: "altered"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			settings := w.installed()
			w.write(user, settings)
			if c.other != "" {
				w.write(project, c.other)
			}
			if c.old != "" {
				c.new = strings.ReplaceAll(settings, c.old, c.new)
			}
			w.write(c.file, c.new)
			verdict, recorded := "pass", "pass"
			if c.objection != "" {
				verdict, recorded = "block", "deny"
			}
			path := filepath.Join(w.places.Home, c.file)
			w.expect(w.event("", fields{"hook_event_name": configChange, "source": sources[c.file], "file_path": path,
				"tool_name": nil, "tool_input": nil, "permission_mode": nil}), verdict, c.objection)
			if r := w.lastRecord(); string(r.Verdict) != recorded || !strings.HasSuffix(r.Event, filepath.Base(path)) {
				t.Errorf("recorded %+v", r)
			}
		})
	}
}

func TestIsVerge(t *testing.T) {
	for _, c := range []struct {
		command, args string
		want          bool
	}{
		{"/opt/verge/bin/verge", "hook claude --home /h", true},
		{"verge hook claude", "", true},
		{`"/my tools/verge" hook claude || exit 2`, "", true},
		{"/bin/converge", "hook claude", false},
		{"verge", "log", false},
		{"verge hook claudette", "", false},
		{"echo verge hook claude", "", false},
		{"./lint.sh && /bin/verge hook claude", "", false},
	} {
		if got := IsVerge(c.command, strings.Fields(c.args)); got != c.want {
			t.Errorf("IsVerge(%q, %q) = %v", c.command, c.args, got)
		}
	}
}
