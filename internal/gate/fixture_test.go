package gate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
)

// failer is what testing.TB and rapid.T share.
type failer interface {
	Helper()
	Fatal(args ...any)
}

// machine is a home folder with a trusted project in it.
type machine struct {
	places  config.Places
	project string
}

// permissions is that key of a settings file.
type permissions struct {
	Allow []string `json:"allow,omitempty"`
	Ask   []string `json:"ask,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func emptyMachine(t testing.TB) *machine {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := &machine{config.DefaultPlaces(root + "/home"), root + "/home/project"}
	m.places.Managed, m.places.System = root+"/etc/claude-code", root+"/etc/verge"
	m.write(t, ".git/HEAD", "ref: refs/heads/main\n")
	m.write(t, ".git/config", "[core]\n")
	m.trust(t, true)
	return m
}

func newMachine(t testing.TB) *machine {
	t.Helper()
	m := emptyMachine(t)
	for _, name := range strings.Fields(`.env .env.example README.md src/app.js src/.env docs/guide.md secrets/key.txt certs/a.pem certs/public.pem
		vendor/pkg/src/lib.js ~/.ssh/id_dummy ~/.ssh/id_dummy.pub ~/.bashrc ~/notes.txt ~/other/.git/HEAD`) {
		m.write(t, name, "dummy\n")
	}
	m.write(t, ".gitignore", ".env\nsecrets/\n")
	m.write(t, "package.json", `{"scripts": {"test": "vitest run", "ship": "npm test && git push --force"}}`)
	for name, target := range map[string]string{"link": ".env", "vault": "secrets", "src/out": "../../notes.txt", "loop/self": "self"} {
		must(t, os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
		must(t, os.Symlink(target, m.path(name)))
	}
	return m
}

func (m *machine) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(m.project, strings.Replace(name, "~/", "../", 1))
}

func (m *machine) write(t failer, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	must(t, os.WriteFile(m.path(name), []byte(text), 0o644))
}

func (m *machine) trust(t failer, trusted bool) {
	t.Helper()
	m.write(t, m.places.ClaudeState, encode(t, map[string]map[string]map[string]bool{"projects": {m.project: {"hasTrustDialogAccepted": trusted}}}))
}

func (m *machine) settings(t failer, file string, p permissions) {
	t.Helper()
	m.write(t, file, encode(t, map[string]permissions{"permissions": p}))
}

func encode[T any](t failer, value T) string {
	t.Helper()
	data, err := json.Marshal(value)
	must(t, err)
	return string(data)
}

// call builds a call from a command, or from a tool's name and its JSON input.
func (m *machine) call(t failer, mode action.Mode, text string) action.Call {
	t.Helper()
	text = m.expand(text)
	call := action.Call{Client: "claude", Mode: mode, Tool: "Bash", Dir: m.project}
	if tool, input, ok := strings.Cut(text, " {\""); ok && !strings.Contains(tool, " ") {
		call.Tool, call.Input = tool, []byte("{\""+input)
	} else {
		call.Input = []byte(encode(t, map[string]string{"command": text}))
	}
	return call
}

func (m *machine) expand(text string) string {
	return strings.NewReplacer("@PROJECT", m.project, "@HOME", m.places.Home).Replace(text)
}

func (m *machine) open() *gate.Gate { return gate.Open(m.places, m.project) }

func (m *machine) verdict(t failer, mode action.Mode, text string) action.Verdict {
	t.Helper()
	return m.open().Check(m.call(t, mode, text)).Verdict
}
