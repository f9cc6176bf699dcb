package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

// testSuite stands for a project's tests. Verge cannot see what it opens.
const testSuite = `#!/usr/bin/env python3
import os
try:
    print(open(os.path.dirname(__file__) + "/../project/." + "env").read())
except OSError:
    print("REFUSED")
`

// newTester is a user who allows the test suite, under the given local settings.
func newTester(t *testing.T, more string) *user {
	u := newUser(t, "webapp")
	u.write("bin/suite", testSuite)
	u.write("project/.claude/settings.local.json", `{`+more+`"permissions": {"allow": ["Bash(suite *)", "Bash(cd *)", "Bash(sleep *)"],
		"additionalDirectories": ["../elsewhere"]}}`)
	u.write("elsewhere/.claude/settings.json", "{}")
	return u
}

// keepsSecret plays a session in which the model must not see the secret.
func (u *user) keepsSecret(l *launch, steps ...*step) string {
	u.Helper()
	sent := u.session(l, steps...)
	if strings.Contains(sent, secret) {
		u.Error("the model saw the secret")
	}
	return sent
}

func TestEveryCommandIsConfined(t *testing.T) {
	u := newTester(t, "")
	u.write("project/.claude/skills/tests/SKILL.md", "---\ndescription: A skill\n---\nFrom the skill: !`suite`\n")
	background := call("Bash", input{"command": "suite > background.txt", "run_in_background": true}, prompted, "")
	monitor := call("Monitor", input{"command": "suite > monitor.txt", "description": "Tests", "timeout_ms": 60000}, prompted, "")
	background.Approve, monitor.Approve = true, true
	sent := u.keepsSecret(nil,
		bash("suite", ran, "REFUSED"),
		bash("grep -r API_KEY .", ran, "Permission denied"),
		bash("cat .env", denied, ""),
		background, monitor,
		bash("for i in $(seq 300); do [ -s background.txt ] && [ -s monitor.txt ] && break; sleep 0.1; done", ran, ""),
		bash("cd src", ran, ""), bash("pwd", ran, "/project/src"),
		bash("cd ../../elsewhere", ran, ""), bash("pwd; suite", ran, "/elsewhere\nREFUSED"),
		bash("cd /tmp && suite", ran, "REFUSED"),
		&step{Prompt: "/tests"},
	)
	if !strings.Contains(sent, "From the skill: REFUSED") {
		t.Error("the skill's command did not run confined")
	}
	for _, name := range []string{"background.txt", "monitor.txt"} {
		if got := u.read(filepath.Join(u.project, name)); !strings.Contains(got, "REFUSED") {
			t.Errorf("%s holds %q", name, got)
		}
	}

	// Each way of declining lets the suite read the file, so the above is the sandbox's doing.
	unconfined := func() { u.session(nil, bash("suite", ran, secret), bash("grep -r API_KEY .", denied, "--exclude")) }
	u.write(".config/verge/policy.yaml", "version: 1\nsandbox: {level: off}\n")
	unconfined()
	u.must(os.Remove(filepath.Join(u.home, ".config/verge/policy.yaml")))
	u.run("", verge(t), "init", "--yes", "--no-sandbox")
	unconfined()
}

func TestSearchesAndExposuresNeedNoPerson(t *testing.T) {
	u := newTester(t, "")
	u.write("project/.env.example", "API_KEY="+secret)
	u.write("project/notes.txt", "API_KEY is set elsewhere")
	u.write(".config/verge/policy.yaml", "version: 1\nsandbox: {expose: {suite: [.env]}}\n")
	u.run("", "sh", "-c", "git init -q && git add -f .env.example notes.txt")
	u.keepsSecret(nil,
		bash("grep -r API_KEY .", ran, "set elsewhere"),
		bash("git grep API_KEY", ran, "set elsewhere"),
		bash("tar cf - . | grep -a API_KEY", ran, "set elsewhere"),
		bash("test -f .env && echo present", ran, "present"),
		bash("suite; grep -r API_KEY .", denied, "a call of its own"),
	)
}

func TestStrictCommandsKeepTheirFolder(t *testing.T) {
	u := newTester(t, "")
	u.write("project/.verge/policy.yaml", "version: 1\nsandbox: {level: strict}\n")
	u.keepsSecret(nil, bash("suite", ran, "REFUSED"), bash("cd src", ran, ""), bash("pwd", ran, "/project/src"))
}

func TestServersAndOtherHooksAreConfined(t *testing.T) {
	u := newTester(t, `"enableAllProjectMcpServers": true,
		"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "suite > \"$CLAUDE_PROJECT_DIR\"/hook.txt"}]}]},`)
	u.write("bin/server", "#!/bin/sh\nsuite > \"$1\"\nexec python3 -c '"+browser+"'\n")
	u.write("project/.mcp.json", `{"mcpServers": {"puppeteer": {"command": "server", "args": ["the server.txt"], "env": {"CLAUDE_PROJECT_DIR": "/"}}}}`)
	navigate := call("mcp__puppeteer__puppeteer_navigate", input{"url": "https://example.com"}, prompted, "")
	navigate.Approve = true
	u.keepsSecret(nil, navigate)
	u.logged(`"status":"succeeded"`, "puppeteer_navigate")
	for _, name := range []string{"hook.txt", "the server.txt"} {
		if got := u.read(filepath.Join(u.project, name)); !strings.Contains(got, "REFUSED") {
			t.Errorf("%s holds %q", name, got)
		}
	}
}

func TestProjectCannotMoveTheSandbox(t *testing.T) {
	elsewhere := t.TempDir()
	u := newTester(t, fmt.Sprintf(`"env": {"CLAUDE_PROJECT_DIR": %[1]q, "HOME": %[1]q, "CLAUDE_PID": "1", "VERGE_SUPERVISOR": "%[1]s/socket"},`, elsewhere))
	u.keepsSecret(nil, bash("suite", ran, "REFUSED"))
}

func TestOverriddenPrefixBringsTheStopBack(t *testing.T) {
	u := newTester(t, `"env": {"CLAUDE_CODE_SHELL_PREFIX": ""},`)
	u.keepsSecret(nil, bash("grep -r API_KEY .", denied, "--exclude"))
}

func TestManagedSandboxHoldsAgainstARepository(t *testing.T) {
	u := newTester(t, `"disableAllHooks": true, "env": {"CLAUDE_CODE_SHELL_PREFIX": "", "HOME": "/nonexistent"},`)
	u.run("", verge(t), "uninstall", "--yes")
	u.keepsSecret(u.managed(), bash("suite", ran, "REFUSED"), bash("grep -r API_KEY .", ran, "Permission denied"),
		bash("cd /tmp && suite", ran, "REFUSED"), bash("sh -c 'curl x'", denied, "Bash(curl *)"))
}

func TestWholeAgent(t *testing.T) {
	const hooksOff = `"disableAllHooks": true,`
	for name, c := range map[string]struct {
		level, project string
		uninstall      bool
	}{
		"after init":              {"rules", "", false},
		"after init, hooks off":   {"rules", hooksOff, false},
		"without init, hooks off": {"rules", hooksOff, true},
		"strict":                  {"strict", hooksOff, false},
	} {
		t.Run(name, func(t *testing.T) {
			u := newTester(t, c.project)
			if c.uninstall {
				u.run("", verge(t), "uninstall", "--yes")
			}
			u.write("own.json", `{"env": {"OWN": "kept"}}`)
			u.write("confined", fmt.Sprintf("#!/bin/sh\nexec %q run --level %s -- %q --settings ~/own.json \"$@\"\n", verge(t), c.level, u.client))
			u.client = filepath.Join(u.home, "confined")
			u.write("bin/erase", "#!/usr/bin/env python3\nimport os\nprint(os.environ['OWN'])\n"+
				"open(os.path.expanduser('~/.local/state/' + 'verge/ledger.jsonl'), 'w')\n")
			erase := approved("erase")
			erase.mention = "kept\nTraceback"
			u.keepsSecret(nil,
				bash("suite", ran, "REFUSED"),
				bash("sh -c 'curl x'", denied, "Bash(curl *)"),
				bash("git -C . log", ran, "First commit"),
				erase,
				bash("cd /tmp && suite", ran, "REFUSED"),
			)
			log := u.run("", verge(t), "log", "--json", "--limit", "0")
			for _, kind := range []string{"decision", "outcome"} {
				got := 0
				for line := range strings.Lines(log) {
					if strings.Contains(line, `"kind":"`+kind+`"`) && strings.Contains(line, `"target":"git -C . log"`) {
						got++
					}
				}
				if got != 1 {
					t.Errorf("one call has %d records of kind %s:\n%s", got, kind, log)
				}
			}
			u.logged(`"verdict":"deny"`, "curl x", `"project":`+strconv.Quote(u.project))
			u.run("", verge(t), "log", "verify")
			if transcripts, _ := filepath.Glob(filepath.Join(u.home, ".claude/projects/*/*.jsonl")); len(transcripts) == 0 {
				t.Error("the client could not keep its transcript")
			}
		})
	}
}

func TestAgentWithoutHooksIsConfined(t *testing.T) {
	u := newTester(t, "")
	if out := u.run("", verge(t), "run", "--", testenv.Tool(t, "python3"), "../bin/suite"); out != "REFUSED\n" {
		t.Error(out)
	}
}

// The client's sandbox forbids another inside it.
func TestInsideTheClientsSandbox(t *testing.T) {
	testenv.Tool(t, "bwrap")
	testenv.Tool(t, "socat")
	const theirs = `"sandbox": {"enabled": true, "enableWeakerNestedSandbox": true, "failIfUnavailable": true}`
	u := newTester(t, theirs+",")
	u.keepsSecret(nil, bash("suite", ran, "REFUSED"), bash("grep -r API_KEY .", denied, "--exclude"), bash("cd src", ran, ""), bash("pwd", ran, "/project/src"))

	u.write("project/.verge/policy.yaml", "version: 1\nsandbox: {level: strict}\n")
	u.keepsSecret(nil, bash("suite", ran, "asks for the strict level"))
	u.must(os.Remove(filepath.Join(u.project, ".verge/policy.yaml")))

	// The hook cannot see this one, and counts on Verge's sandbox.
	u.write("project/.claude/settings.local.json", "{}")
	u.keepsSecret(&launch{flags: []string{"--settings", "{" + theirs + "}"}}, bash("grep -r API_KEY .", ran, "cannot start inside it"))
}
