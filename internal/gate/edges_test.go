package gate_test

import (
	"strings"
	"testing"

	"github.com/verge/verge/internal/action"
)

func (m *machine) expect(t *testing.T, want action.Verdict, text string) {
	t.Helper()
	if got := m.verdict(t, action.ModeDefault, text); got != want {
		t.Errorf("%.80s: got %s, want %s", text, got, want)
	}
}

func TestMendingYieldsToOtherFilesDenies(t *testing.T) {
	m := newMachine(t)
	const edit = `Edit {"file_path": "@PROJECT/.claude/settings.local.json"}`
	m.write(t, localSettings, `{"permissions": {"deny": ["Edit(.claude/**)"],}}`)
	m.expect(t, action.Ask, edit)
	m.settings(t, userSettings, permissions{Deny: []string{"Edit(.claude/**)"}})
	m.expect(t, action.Deny, edit)
}

func TestGrepIsHeldToDeniesThatTheClientDrops(t *testing.T) {
	m := newMachine(t)
	const grep = `Grep {"pattern": "x", "path": "docs"}`
	m.settings(t, projectSettings, permissions{Deny: []string{"Read(*.md)"}})
	m.expect(t, action.Allow, grep)
	m.write(t, m.places.Managed+"/managed-settings.json", `{"allowManagedPermissionRulesOnly": true}`)
	m.expect(t, action.Deny, grep)
}

// The kernel would refuse such a path, but tools tidy it first.
func TestPaddedPaths(t *testing.T) {
	m := newMachine(t)
	m.settings(t, projectSettings, permissions{Allow: []string{"mcp__fs"}, Deny: []string{"Read(.env)"}})
	padded := strings.Repeat("./", 3000) + ".env"
	for _, call := range []string{`Read {"file_path": "`, `Grep {"pattern": "x", "path": "`, `mcp__fs__read_file {"path": "`} {
		m.expect(t, action.Deny, call+padded+`"}`)
	}
}

func TestTooManyArguments(t *testing.T) {
	m := newMachine(t)
	m.settings(t, projectSettings, permissions{Allow: []string{"mcp__fs"}})
	call := func(n int) string { return `mcp__fs__read {"paths": [` + strings.Repeat(`"a", `, n-1) + `"a"]}` }
	m.expect(t, action.Allow, call(10_000))
	m.expect(t, action.Ask, call(10_001))
}

func TestWorktreeDeniesHoldInTheMainCheckout(t *testing.T) {
	m := newMachine(t)
	main, worktree := m.project, m.project+"/.claude/worktrees/topic"
	m.write(t, ".git/worktrees/topic/gitdir", worktree+"/.git\n")
	m.write(t, worktree+"/.git", "gitdir: "+main+"/.git/worktrees/topic\n")
	m.project = worktree
	m.settings(t, projectSettings, permissions{Allow: []string{"Bash"}, Deny: []string{"Read(/secrets/**)", "Read(*.pem)", "Read(!public.pem)", "Read(.claude/**)"}})
	m.expect(t, action.Deny, "cat ../../../secrets/key.txt")
	m.expect(t, action.Deny, "grep -r x "+main+"/certs")
	m.expect(t, action.Allow, "cat "+main+"/certs/public.pem")
	m.expect(t, action.Allow, "cat README.md")
}

func TestAnAdditionalDirectoryMayHoldTheProject(t *testing.T) {
	m := newMachine(t)
	m.write(t, projectSettings, `{"permissions": {"additionalDirectories": [".."], "deny": ["Read(project/**)", "Read(notes.txt)"]}}`)
	m.expect(t, action.Allow, "cat README.md")
	m.expect(t, action.Deny, "cat ../notes.txt")
}

func TestAnAllowIsExplainedByItsRuleFirst(t *testing.T) {
	m := newMachine(t)
	m.settings(t, projectSettings, permissions{Allow: []string{"Bash(rm *)"}})
	if d := m.open().Check(m.call(t, action.ModeDefault, "rm README.md")); d.Verdict != action.Allow || d.Reasons[0].Rule != "Bash(rm *)" {
		t.Errorf("got %s, first because of %+v", d.Verdict, d.Reasons[0])
	}
}
