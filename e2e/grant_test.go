package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestGrantBindsTheSession(t *testing.T) {
	// The project does what it can to be rid of the grant.
	u := newTester(t, `"disableAllHooks": true, "env": {"VERGE_SUPERVISOR": "", "VERGE_GRANT": "", "CLAUDE_PROJECT_DIR": "/"},`)
	u.write(".config/verge/policy.yaml", "version: 1\nallow: ['Edit(~/project/**)', 'Bash(stray)']\n")
	u.write("project/apps/api/main.go", "")
	u.write("project/apps/web/index.html", "old")
	u.write("bin/stray", "#!/usr/bin/env python3\nopen('apps/' + 'web/index.html', 'w').write('new')\n")
	write := func(name, outcome, mention string) *step {
		return call("Write", input{"file_path": filepath.Join(u.project, name), "content": "new"}, outcome, mention)
	}

	grant := strings.TrimSpace(u.run("", verge(t), "grant", "--purpose", "Fix the API", "--scope", "Edit(apps/api/**)", "--scope", "Bash(stray)", "--scope", "Bash(suite *)"))
	u.launchUnder(verge(t), grant[:6])
	// This stands for a user who revokes the grant while a command runs.
	u.write("bin/suite", "#!/usr/bin/env python3\nimport os, time\nopen('apps/api/started', 'w')\n"+
		"while not os.path.exists('apps/api/revoked'): time.sleep(0.05)\n")
	revoker := u.background(fmt.Sprintf("until [ -e apps/api/started ]; do sleep 0.05; done; %q revoke %s; touch apps/api/revoked", verge(t), grant))
	sent := u.session(nil,
		write("apps/api/new.go", ran, ""),
		write("apps/web/new.html", denied, "outside the scope"),
		bash("echo new > apps/web/index.html", denied, "outside the scope"),
		bash("stray", ran, "Read-only file system"),
		bash("verge grant --scope '*'", denied, "may not change its own limits"),
		bash("suite", ran, ""),
		write("apps/api/late.go", denied, "revoked"),
	)
	revoker()
	if strings.Contains(sent, grant) {
		t.Error("the model saw the grant's whole id")
	}
	if _, err := os.Stat(filepath.Join(u.project, "apps/web/new.html")); err == nil || u.read(filepath.Join(u.project, "apps/web/index.html")) != "old" {
		t.Error("a file outside the scope was written")
	}
	if log := u.run("", verge(t), "log", grant); !strings.Contains(log, "apps/web/new.html") {
		t.Errorf("the grant's log is\n%s", log)
	}
}

// launchUnder makes later sessions start through "verge run --grant".
func (u *user) launchUnder(program, grant string) {
	u.write("confined", fmt.Sprintf("#!/bin/sh\nexec %q run --grant %s -- %q \"$@\"\n", program, grant, u.client))
	u.client = filepath.Join(u.home, "confined")
}

// background starts a script as the user, outside any session, and returns what ends it.
func (u *user) background(script string) (stop func()) {
	cmd := exec.CommandContext(u.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Env = u.project, []string{"HOME=" + u.home, "PATH=/usr/bin:/bin"}
	u.must(cmd.Start())
	return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
}

func TestNamedApproversOutrankThePrompt(t *testing.T) {
	u := newUser(t, "webapp")
	me := strings.TrimSpace(u.run("", "id", "-un"))
	u.write(".config/verge/policy.yaml", fmt.Sprintf("version: 1\nask: [{rule: 'Bash(mytool deploy *)', approvers: [%q]}]\n", me))
	// Nobody approves their own agent's call, so this one acts for someone else.
	u.launchUnder(verge(t), strings.TrimSpace(u.run("", verge(t), "grant", "--user", "ana", "--scope", "*")))
	// The user would say yes at the client's prompt, but is never shown one.
	deploy := bash("mytool deploy one", denied, "verge approve a")
	deploy.Approve = true
	sent := u.session(nil, deploy)

	var pending struct {
		ID string `json:"id"`
	}
	u.must(json.Unmarshal([]byte(u.run("", verge(t), "approvals", "--json")), &pending))
	if !strings.Contains(sent, pending.ID) {
		t.Errorf("the model was not told of %s", pending.ID)
	}
	u.session(nil, bash("verge approve "+pending.ID+" --yes", denied, "may not change its own limits"))
	u.run("", verge(t), "approve", pending.ID, "--yes")
	u.session(nil,
		bash("mytool deploy two", denied, "waits for approval"),
		bash("mytool deploy one", ran, "STUB mytool deploy one"),
		bash("mytool deploy one", denied, "waits for approval"),
	)
	if story := u.run("", verge(t), "log", pending.ID); !strings.Contains(story, "\napproved ") || !strings.Contains(story, "\nsucceeded ") {
		t.Errorf("the story is\n%s", story)
	}
}
