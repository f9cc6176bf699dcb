package gate_test

import (
	"os/exec"
	"testing"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/testenv"
)

func TestConfinedCallStopsOnlyForWhatIsNotMasked(t *testing.T) {
	m := emptyMachine(t)
	for _, name := range []string{".env", "a/.env", "a/secrets/key", "template/.env.example", "untracked/.env.example", "baseline/.env.test", "asked/x.key", "exposed/x.pem", "moved/b/x.txt"} {
		m.write(t, name, "dummy\n")
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "template"}} {
		git := exec.Command(testenv.Tool(t, "git"), args...)
		git.Dir, git.Env = m.project, []string{"HOME=" + m.places.Home}
		must(t, git.Run())
	}
	m.write(t, "Makefile", "-include .env\ntest:\n\ttrue\nleak:\n\tcat .env\n")
	m.write(t, "needs.mk", "include .env\ntest:\n\ttrue\n")
	m.write(t, "baseline.mk", "sinclude baseline/.env.test\ntest:\n\ttrue\n")
	m.write(t, "~/.config/verge/policy.yaml", "version: 1\nsandbox: {expose: {serve: [exposed/x.pem]}}\n")
	m.settings(t, ".claude/settings.json", permissions{
		Allow: []string{"Bash(git *)", "Bash(rsync *)"},
		Ask:   []string{"Read(*.key)"},
		Deny:  []string{"Read(./.env)", "Read(./secrets/**)", "Read(.env.example)", "Read(*.pem)", "Read(./b/x.txt)"},
	})
	for command, runs := range map[string]bool{
		"grep -r X a":                true,
		"find a -type f | xargs cat": true,
		"sh -c 'grep -r X a'":        true,
		"git status && grep -r X a":  true,
		"grep -r X untracked":        true,
		"make test":                  true,
		"timeout 60 make test":       true,
		"make leak":                  false,
		"make -f needs.mk test":      false,
		"make -f baseline.mk test":   false,
		"git stash && make test":     false,
		"cat a/.env":                 false,
		"grep -r X template":         false,
		"grep -r X baseline":         false,
		"grep -r X asked":            false,
		"grep -r X exposed":          true,
		"grep -r X .":                false,
		"git stash && grep -r X a":   false,
		"rsync -r a host:b":          false,
		`cat "$(cat list)"`:          false,
	} {
		call := m.call(t, action.ModeDefault, command)
		if d := m.open().Check(call); !d.Verdict.Stops() {
			t.Errorf("unconfined, %s gets %s", command, d.Verdict)
		}
		call.Confined = true
		if d := m.open().Check(call); d.Verdict.Stops() == runs {
			t.Errorf("confined, %s gets %s: %+v", command, d.Verdict, d.Reasons[0])
		}
	}
	// After a cd the client anchors a rule there too, which the sandbox does not.
	call := m.call(t, action.ModeDefault, "grep -r X .")
	call.Dir, call.Confined = m.path("moved"), true
	if d := m.open().Check(call); !d.Verdict.Stops() {
		t.Errorf("in another folder: %s", d.Verdict)
	}
}
