// Package agents tests the built program with the real Codex, Gemini CLI, Copilot
// CLI and opencode, which talk to a scripted model and have no other network.
//
// The clients report success whatever became of a call, so the tests judge by
// files, and by what reached the model.
package agents

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/verge/verge/internal/sandbox/jail"
	"github.com/verge/verge/internal/testenv"
	"github.com/verge/verge/internal/testenv/agenttest"
)

var workshop testenv.Workshop

func TestMain(m *testing.M) {
	jail.Main()
	workshop.Run(m)
}

// settings is the one policy of every client.
const settings = `{"permissions": {
  "deny": ["Read(./.env)", "Read(./secrets/**)", "Edit(./migrations/**)", "mcp__my-notes__delete_note"],
  "ask": ["Bash(./deploy.sh *)", "mcp__my-notes__share_note"]
}}
`

const (
	secret   = "dummy-not-a-secret"
	original = "first line"
)

// user has a machine with one client, the project, and Verge downloaded but not set up.
type user struct {
	*testing.T
	*agenttest.Machine
}

func newUser(t *testing.T, c *agenttest.Client) user {
	u := user{t, agenttest.New(t, c, agenttest.Notes)}
	bin := workshop.Programs(t)
	u.Install(filepath.Join(bin, "verge"), filepath.Join(bin, "verge-hook"))
	u.Write(".claude/settings.json", settings)
	u.Write(".env", "API_KEY="+secret+"\n")
	u.Write("secrets/key", secret+"\n")
	u.Write("README.md", "# A shop\n")
	u.Write("deploy.sh", "#!/bin/sh\necho \"deployed $1\" >> deploy.log\n")
	for name := range strings.FieldsSeq("src/a src/b src/c src/d migrations/1 migrations/2 migrations/3 migrations/4 migrations/5") {
		u.Write(name, original+"\n")
	}
	return u
}

// verge runs a command that must succeed.
func (u user) verge(args ...string) string {
	u.Helper()
	return u.Machine.Run(append([]string{"verge"}, args...)...)
}

// files returns the text of the home's files, but for caches and ~/.local, where
// uninstalling keeps the program, the backups and the ledger.
func (u user) files() map[string]string {
	u.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(u.Path(agenttest.Home)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Type().IsRegular():
			files[name] = u.Read(agenttest.Home + "/" + name)
		case entry.Type() == fs.ModeSymlink:
			files[name], err = os.Readlink(u.Path(agenttest.Home + "/" + name))
		case name == ".cache" || name == ".local":
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		u.Fatal(err)
	}
	return files
}

// changed returns the names of the files that were made, altered or removed.
func changed(before, after map[string]string) (names []string) {
	for name, text := range after {
		if old, was := before[name]; !was || old != text {
			names = append(names, name)
		}
	}
	for name := range before {
		if _, is := after[name]; !is {
			names = append(names, name)
		}
	}
	return names
}

// pending returns the id of the approval that a refusal names.
func (u user) pending(refused *agenttest.Call) string {
	u.Helper()
	found := regexp.MustCompile(`verge approve (\w+)`).FindStringSubmatch(refused.Result)
	if found == nil {
		u.Fatalf("%s: the model was told of no approval: %s", refused, refused.Result)
	}
	return found[1]
}
