//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const policy = `version: 1
tools:
  mcp__crm__read: {effect: read, target: customers, input: {type: object, required: [id]}}
allow: [Bash(make *), mcp__crm__read]
budgets: [{rule: Bash(make deploy), count: 1, per: 1h}]
`

func TestHandsOverWhatItCannotDecide(t *testing.T) {
	bin, home := t.TempDir(), t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", bin, ".", "../verge").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	must(os.MkdirAll(home+"/.config/verge", 0o755))
	must(os.Mkdir(home+"/project", 0o755))
	must(os.WriteFile(home+"/.config/verge/policy.yaml", []byte(policy), 0o644))
	expect := func(event, tool, input string, status int, want string) {
		t.Helper()
		cmd := exec.Command(filepath.Join(bin, "verge-hook"), "hook", "claude", "--home", home)
		cmd.Env = []string{}
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","tool_use_id":%q,"cwd":%q,
			"permission_mode":"default","tool_name":%q,"tool_input":%s}`, event, input, home+"/project", tool, input))
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
			t.Errorf("%s %s: want status %d and %q, got %d and %s", event, input, status, want, cmd.ProcessState.ExitCode(), out)
		}
	}
	const deploy, allow = `{"command":"make deploy"}`, `"permissionDecision":"allow"`
	expect("PreToolUse", "Bash", deploy, 0, allow)
	expect("PostToolUse", "Bash", deploy, 0, "")
	expect("PreToolUse", "Bash", deploy, 2, "over budget")
	expect("PreToolUse", "mcp__crm__read", `{"id":1}`, 0, allow)
	expect("PreToolUse", "mcp__crm__read", `{}`, 2, "id")
	if ledger, err := os.ReadFile(home + "/.local/state/verge/ledger.jsonl"); strings.Count(string(ledger), "\n") != 5 {
		t.Errorf("want one record for each event, got %s (%v)", ledger, err)
	}

	full := filepath.Join(bin, "verge")
	must(os.Remove(full))
	expect("PreToolUse", "Bash", `{"command":"make test"}`, 0, allow)
	expect("PreToolUse", "Bash", deploy, 2, "store is unavailable")
	must(os.WriteFile(full, []byte("#!/bin/sh\nexit 1\n"), 0o755))
	expect("PreToolUse", "Bash", deploy, 2, "failed")
}
