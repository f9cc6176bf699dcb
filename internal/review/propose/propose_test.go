package propose

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
)

func demo(t *testing.T) machine {
	return diskMachine(t, map[string]string{
		"project/package.json": `{"scripts": {"test": "vitest run", "lint": "eslint .", "out": "npm publish", "fresh": "rm -rf data"}}`,
		"project/Makefile":     "check:\n\tgo vet ./...\n",
		"project/main.go":      "package main\n",
		"project/tools/a.py":   "print(1)\n",
		"project/.env":         "KEY=dummy\n",
		"src/lib/a.go":         "", "src/lib/doc/b.md": "",
		"src/app/a.go": "", "src/app/.env": "KEY=dummy\n",
		".ssh/keys/id": "", ".config/tool/token": "", ".claude/projects/x/a.jsonl": "", "notes/todo.txt": "",
	})
}

func thrice(p *Proposer, m machine, commands ...string) {
	for _, command := range commands {
		for range 3 {
			p.Add(m.bash(command))
		}
	}
}

func sorted(plan Plan) []string { return slices.Sorted(slices.Values(plan.Rules())) }

func TestNarrowestRule(t *testing.T) {
	m := demo(t)
	for _, c := range []struct{ commands, want string }{
		{"go test ./...", "Bash(go test ./...)"},
		{"go test ./a\ngo test -run X ./b 2>&1 | tail -5", "Bash(go test *)"},
		{"git fetch origin main\ngit fetch origin dev", "Bash(git fetch origin *)"},
		{"git add main.go && git commit -m 'One thing'", "Bash(git add main.go)\nBash(git commit *)"},
		{"npm run lint\nnpm run test\nnpm run test -- a", "Bash(npm run lint)\nBash(npm run test *)"},
		{"npx tsc --noEmit\nnpx tsc -p .", "Bash(npx tsc *)"},
		{"python3 -m pytest a\npython3 -m pytest b", "Bash(python3 -m pytest *)"},
		{"python3 tools/a.py\npython3 tools/a.py x", "Bash(python3 tools/a.py x)\nBash(python3 tools/a.py)"},
		{"make check\nmake check V=1", "Bash(make check V=1)\nBash(make check)"},
		{"npm pkg get version\nnpm pkg get name", "Bash(npm pkg get *)"},
		{"gh pr view 12", "Bash(gh pr view *)"},
		{"tracker show a\ntracker show b", "Bash(tracker show *)"},
		{"mkdir -p a\nmkdir b", "Bash(mkdir *)"},
		{"cat ~/src/lib/a.go\ncat ~/src/lib/doc/b.md", "Read(~/src/lib/**)"},
		{"gh api repos/a/b/pulls/1\ngh api --paginate /repos/a/b/issues", "Bash(gh api repos/a/b/* --hostname github.com --method GET)"},
		{"gh api repos/a/b/pulls/1\ngh api repos/c/d/pulls/2", "Bash(gh api repos/* --hostname github.com --method GET)"},
		{"git checkout -b one\ngit switch two", "Bash(git switch * --no-force --no-discard-changes)"},
		{"tracker --help", "Bash(tracker --help)"},
		{"ls\ngit status", ""},
	} {
		p := New(m.set())
		thrice(p, m, strings.Split(c.commands, "\n")...)
		plan := p.Propose()
		if got := strings.Join(sorted(plan), "\n"); got != c.want || plan.After.Verge != 0 {
			t.Errorf("%q: got %q, which leaves %+v; want %q", c.commands, got, plan.After, c.want)
		}
	}
}

func TestNeverProposed(t *testing.T) {
	m := demo(t)
	for _, command := range []string{
		"python3 -c 'print(1)'", "python3 - <<E\nprint(1)\nE", "echo 1 | node", "python3 /tmp/x.py", "/tmp/tool show", "bash /tmp/x.sh", "npx cowsay",
		"docker exec db ls", "ssh box.test uptime", "codex exec review", "sudo make check", "sudo go test ./...", "go test -exec ./x ./...",
		"git push", "git push origin topic", "gh pr create --fill", "npm publish", "npm run out", "npm run deploy", "gh api -X POST repos/a/b/issues",
		"curl -X POST https://api.test/x", "tracker create x", "tracker frob", "./scripts/release.sh", "kubectl apply -f a.yaml", "npx prisma migrate deploy",
		"rm main.go", "rm -rf build", "npm run fresh", "git reset --hard", "git checkout main.go", "git checkout -- .", "git stash drop", "git branch -D x",
		"git clean -fd", "cp README.md main.go", "echo x > main.go", "docker rm db", "pkill node", "npm install left-pad", "go get example.test/x",
		"printenv", "ps eww", "tracker auth list", "git checkout -f -b x", "git switch -C x", "gh api repos/a/b/issues -f title=x",
		"gh auth token", "git config user.name x", "cat .env", "cat ~/.ssh/keys/id", "cat ~/.config/tool/token", "ls ~",
		"cat ~/.claude/projects/x/a.jsonl", "cat ~/notes/todo.txt", "cat ~/src/app/a.go", "cat /etc/hosts",
	} {
		p := New(m.set())
		thrice(p, m, command)
		if plan := p.Propose(); len(plan.Proposals) > 0 || plan.After.Verge != 3 || len(plan.Left) != 1 {
			t.Errorf("%q: got %q, and left %+v", command, plan.Rules(), plan.Left)
		}
	}
}

func TestOneApproval(t *testing.T) {
	m := demo(t)
	for command, want := range map[string]string{
		"go vet ./a": "Bash(go vet *)", "cat ~/src/lib/doc/b.md": "Read(~/src/lib/doc/**)",
		"make check": "", "python3 tools/a.py": "", "cat ~/.tool/state/a": "",
	} {
		p := New(m.set())
		p.Add(m.bash(command))
		if got := strings.Join(sorted(p.Propose()), " "); got != want {
			t.Errorf("%q: got %q, want %q", command, got, want)
		}
	}
}

// The client asks about these programs, and would not check their operands under a rule.
func TestNoRuleOpensAKey(t *testing.T) {
	m := demo(t)
	p := New(m.set())
	thrice(p, m, "xxd main.go", "xxd README.md", "rtk proxy cat main.go", "rtk proxy cat README.md")
	then := newJudge(m.set().Allowing(p.Propose().Rules()...))
	for _, program := range []string{"xxd", "rtk proxy cat"} {
		if then.decide(m.bash(program+" ~/.ssh/keys/id")).prompts() != (Count{1, 1}) {
			t.Errorf("%s reads a key unasked", program)
		}
	}
}

func TestNoSecrets(t *testing.T) {
	m := demo(t)
	token := "ghp_" + strings.Repeat("a1B2", 9)
	for _, c := range []struct{ command, secret string }{
		{"go test ./... -args --password hunter22", "hunter22"},
		{"API_TOKEN=hunter22 go test ./...", "hunter22"},
		{"curl -u bob:hunter22 https://api.test/x", "hunter22"},
		{"git fetch https://bob:hunter22@git.test/x", "hunter22"},
		{"go test ./... -args " + token, token},
	} {
		p := New(m.set())
		thrice(p, m, c.command)
		if plan := fmt.Sprint(p.Propose()); strings.Contains(plan, c.secret) {
			t.Errorf("%q: the plan holds the secret: %s", c.command, plan)
		}
	}
}

func TestRefusals(t *testing.T) {
	m := demo(t)
	approved := []string{"go test ./a", "go test ./b", "git commit -m 'One thing'", "cat ~/src/lib/a.go", "cat ~/src/lib/doc/b.md"}
	const commit, test, read = "Bash(git commit *)", "Bash(go test *)", "Read(~/src/lib/**)"
	for _, c := range []struct {
		refused string
		rule    config.Rule
		want    []string
	}{
		{refused: "git commit -m x && git push", want: []string{commit, test, read}},
		{refused: "git -C . commit --amend", want: []string{test, read}},
		{refused: "timeout 5 go test -race ./e2e", want: []string{commit, "Bash(go test ./a *)", "Bash(go test ./b *)", read}},
		{refused: "head ~/src/lib/c.go", want: []string{commit, test, "Read(~/src/lib/doc/**)"}},
		{rule: config.Rule{Verdict: action.Ask, Text: "Bash(git commit --amend *)"}, want: []string{test, read}},
		{rule: config.Rule{Verdict: action.Deny, Text: "Read(~/src/lib/private/**)"}, want: []string{commit, test, "Read(~/src/lib/doc/**)"}},
	} {
		p := New(m.set())
		if c.refused == "" {
			p = New(m.set(c.rule))
		} else {
			p.Refuse(m.bash(c.refused))
		}
		thrice(p, m, approved...)
		got := sorted(p.Propose())
		for i := range got {
			got[i] = strings.NewReplacer("./a)", "./a *)", "./b)", "./b *)").Replace(got[i])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("after %q%s: got %q, want %q", c.refused, c.rule.Text, got, c.want)
		}
		if c.refused != "" && newJudge(m.set().Allowing(got...)).decide(m.bash(c.refused)).prompts() != (Count{1, 1}) {
			t.Errorf("%q runs under %q", c.refused, got)
		}
	}
}

func TestRefusalsPastTheLimit(t *testing.T) {
	m := newMachine(t)
	p := New(m.set())
	for i := range uint64(maxRefusals) {
		p.refused[i] = true
	}
	p.Refuse(m.bash("cd a\ngo test ./e2e"))
	thrice(p, m, "go test -v ./a", "go test -x ./b", "cargo check")
	if got := p.Propose().Rules(); slices.Contains(got, "Bash(go test *)") || !slices.Contains(got, "Bash(cargo check)") {
		t.Errorf("got %q", got)
	}
}

func TestCounts(t *testing.T) {
	m := demo(t)
	p := New(m.set())
	thrice(p, m, "go vet ./...", "for p in a b; do cargo check -p $p; done", "git push")
	p.Add(m.bash("make check"))
	for range 2 {
		p.Add(m.call("WebFetch", "url", "https://docs.test/a"))
	}
	plan := p.Propose()
	var got []string
	for _, proposal := range plan.Proposals {
		got = append(got, fmt.Sprint(proposal.Rule, proposal.Removes, len(proposal.Examples)))
	}
	if want := []string{"Bash(go vet ./...){3 3} 1", "WebFetch(domain:docs.test){2 2} 1", "Bash(cargo check *){0 3} 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if want := []Remainder{{whyExternal, 3, "git push"}, {whyRare, 1, "make check"}}; plan.Before != (Count{12, 12}) || plan.After != (Count{7, 4}) || !slices.Equal(plan.Left, want) {
		t.Errorf("got %+v to %+v, leaving %+v", plan.Before, plan.After, plan.Left)
	}
}

func TestChooseTakesRulesThatOnlyHelpTogether(t *testing.T) {
	goals := []goal{{[]string{"a", "b"}, 10}, {[]string{"c"}, 4}, {[]string{"d"}, 3}, {[]string{"a", "e"}, 5}}
	if got := choose(goals, 3); !slices.Equal(got, []string{"a", "b", "e"}) {
		t.Errorf("got %q", got)
	}
}

func TestSampleIsBoundedAndFair(t *testing.T) {
	m := newMachine(t)
	p := New(m.set())
	const calls = 100_000
	for i := range calls {
		// The later half is of another kind, which a sample of the first calls would miss.
		p.Add(m.bash(fmt.Sprintf("go %s ./p%d", []string{"vet", "build"}[2*i/calls], i)))
	}
	plan := p.Propose()
	if len(p.sample) > maxCalls || !plan.Estimated || len(plan.Proposals) != 2 {
		t.Fatalf("kept %d calls, for %q", len(p.sample), plan.Rules())
	}
	for _, proposal := range plan.Proposals {
		if n := proposal.Removes.Verge; n < 45_000 || n > 55_000 {
			t.Errorf("%s removes %d, want about 50,000", proposal.Rule, n)
		}
	}
}

func TestApply(t *testing.T) {
	for _, c := range []struct{ name, before, after string }{
		{"no file", "", "{\n  \"permissions\": {\n    \"allow\": [\n      \"A\",\n      \"B\"\n    ]\n  }\n}\n"},
		{"one line", `{"permissions": {"allow": ["A", "C"]}, "n": 1.50}`, `{"permissions": {"allow": ["A", "C", "B"]}, "n": 1.50}`},
		{
			"BOM, CRLF and tabs", "\ufeff{\r\n\t\"permissions\": {\r\n\t\t\"allow\": [\r\n\t\t\t\"B\"\r\n\t\t]\r\n\t}\r\n}",
			"\ufeff{\r\n\t\"permissions\": {\r\n\t\t\"allow\": [\r\n\t\t\t\"B\",\r\n\t\t\t\"A\"\r\n\t\t]\r\n\t}\r\n}",
		},
		{"damaged", `{"permissions": {"allow": ["C",]}}`, ""},
		{"wrong type", `{"permissions": {"allow": "C"}}`, ""},
	} {
		file := DefaultFile(t.TempDir())
		if c.before != "" {
			if err := os.Mkdir(filepath.Dir(file), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(file, []byte(c.before), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		_, err := Apply(file, []string{"A", "B", "A"})
		again, _ := Apply(file, []string{"B"})
		text, _ := os.ReadFile(file)
		if c.after == "" && (err == nil || !strings.Contains(err.Error(), file) || string(text) != c.before) ||
			c.after != "" && (err != nil || string(text) != c.after) || len(again) > 0 {
			t.Errorf("%s: got %q, %v", c.name, text, err)
		}
	}
}
