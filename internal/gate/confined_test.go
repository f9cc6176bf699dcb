package gate_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/testenv"
)

func TestConfinedCallStopsOnlyForWhatIsNotMasked(t *testing.T) {
	m := emptyMachine(t)
	for _, name := range []string{".env", "a/.env", "a/secrets/key", "template/.env.example", "untracked/.env.example", "baseline/.env.test", "asked/x.key", "exposed/x.pem", "moved/b/x.txt", "tracked/x.pem"} {
		m.write(t, name, "dummy\n")
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "template", "tracked"}} {
		git := exec.Command(testenv.Tool(t, "git"), args...)
		git.Dir, git.Env = m.project, []string{"HOME=" + m.places.Home}
		must(t, git.Run())
	}
	m.write(t, "Makefile", "-include .env\ntest:\n\ttrue\nleak:\n\tcat .env\n")
	m.write(t, "template.mk", "-include template/.env.example\ntest:\n\ttrue\n")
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
		"grep -r X template":         true,
		"git grep X template":        true,
		"tar cf - template":          true,
		"git grep X tracked":         false,
		"cat template/.env.example":  false,
		"make -f template.mk test":   false,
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

func TestLineThatForfeitsAnExposureIsRefused(t *testing.T) {
	m := emptyMachine(t)
	m.write(t, ".env", "dummy\n")
	m.write(t, "open.txt", "dummy\n")
	m.write(t, "~/.config/verge/policy.yaml", "version: 1\nsandbox: {expose: {serve: [.env], seed: [.env], idle: [open.txt, .env.missing]}}\n")
	m.settings(t, ".claude/settings.json", permissions{Allow: []string{"Bash"}, Deny: []string{"Read(./.env)", "Read(./.env.*)"}})
	for command, want := range map[string]string{
		"serve; grep -r X .":                "run it again with: --exclude=.env",
		"serve && other":                    `"serve" would run without .env`,
		"git pull && serve":                 "a call of its own",
		"serve && idle":                     "a call of its own",
		"serve; grep -r X . --exclude=.env": "",
		"seed && serve | tail":              "",
		"idle && other":                     "",
		"grep -r X .":                       "",
	} {
		g, call := m.open(), m.call(t, action.ModeDefault, command)
		call.Confined = true
		d := g.Check(call)
		if said := g.Explain(call, d); (d.Verdict == action.Deny) != (want != "") || !strings.Contains(said, want) {
			t.Errorf("%s gets %s: %s", command, d.Verdict, said)
		}
	}
}

func TestSafeSpellingWorksAtFirstTry(t *testing.T) {
	m := emptyMachine(t)
	for _, name := range []string{".env.prod", "a/.env.prod", "secrets/key", "a/secrets/key", ".env.test"} {
		m.write(t, name, "X=dummy\n")
	}
	m.write(t, "a/open", "X=fine\n")
	m.settings(t, ".claude/settings.json", permissions{Deny: []string{"Read(./.env.*)", "Read(secrets/)"}})
	run := func(line string) string {
		sh := exec.Command("sh", "-c", line)
		sh.Dir, sh.Env = m.project, []string{"HOME=" + m.places.Home, "PATH=" + os.Getenv("PATH")}
		out, err := sh.Output()
		must(t, err)
		return string(out)
	}
	testenv.Tool(t, "git")
	run("git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm first")
	for _, line := range []string{"grep -r X= .", "git grep X", "git grep X HEAD", "git log -p", "tar cf - ."} {
		g, call := m.open(), m.call(t, action.ModeDefault, line)
		_, remedy, _ := strings.Cut(g.Explain(call, g.Check(call)), "run it again with: ")
		remedy, _, _ = strings.Cut(remedy, "\n")
		again := line + " " + remedy
		if options, before := strings.CutSuffix(remedy, action.BeforeOperands); before {
			again = strings.TrimSuffix(line, ".") + options + " ."
		}
		if d := g.Check(m.call(t, action.ModeDefault, again)); d.Verdict != action.Allow {
			t.Errorf("%s gets %s", again, d.Verdict)
		} else if out := run(again); strings.Contains(out, "dummy") || !strings.Contains(out, "fine") {
			t.Errorf("%s prints %q", again, out)
		}
	}
}
