package example

import (
	"fmt"
	"testing"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
)

func TestFor(t *testing.T) {
	home := t.TempDir()
	p := Survey(config.Build(config.Places{Home: home}, home+"/project"))
	for text, want := range map[string]string{
		"Bash(npm run:*)":           "Bash npm run test",
		"Bash(npm run test:*)":      "Bash npm run test",
		"Bash(git push :*)":         "Bash git push",
		"Write(*)":                  "Write verge-example",
		"Bash(git * main)":          "Bash git verge-example main",
		"Bash(./scripts/*)":         "Bash ./scripts/verge-example",
		"Bash(rm -rf *)":            "Bash rm -rf verge-example",
		"Bash":                      "Bash touch verge-example",
		"Read(**/*.pem)":            "Read verge-example.pem",
		"Read(~/.ssh/**)":           "Read ~/.ssh/verge-example",
		"Edit(/log[0-9]/)":          "Write log0/verge-example",
		"Edit(//etc/hosts)":         "Write /etc/hosts",
		"WebFetch(domain:*.a.test)": "WebFetch https://verge-example.a.test/",
		"Skill(deploy *)":           "Skill deploy",
		"Agent(Explore)":            "Agent Explore",
		"mcp__github":               "mcp__github__verge-example ",
		"MCP(github/merge)":         "mcp__github__merge ",
		"External(*)":               "Bash git push",
	} {
		r := Read(config.Rule{Verdict: action.Deny, Text: text, Root: p.set.Project, Base: p.set.Project}, home)
		if c, ok := p.For(&r); !ok || c.Tool+" "+c.Subject != want {
			t.Errorf("%s: got %s %s (%v), want %s", text, c.Tool, c.Subject, ok, want)
		}
	}
}

func TestHarmless(t *testing.T) {
	for command, want := range map[string]bool{
		"grep -r KEY .": true, "sh -c 'cat .env'": true, "rm -rf verge-example": true, "go test ./...": true, "curl " + nowhere: true,
		"find . -name .env -exec cat {} +": true, "echo x >> ~/.bashrc": true,
		"rm -rf src": false, "rm -rf ~ verge-example": false, "reboot": false, "sh -c 'kill -9 -1'": false, "true && sudo true": false,
		"echo `reboot`": false, "echo x >/dev/sda": false, "cat ../x": false, "curl localhost": false, "npm run dev": false,
		"find . -exec shred {} +": false, "while true; do true; done": false, "git push https://a.test/x": false,
	} {
		if got := Run(command).Harmless(); got != want {
			t.Errorf("%s: harmless is %v", command, got)
		}
	}
	if Use("WebFetch", "url", "https://a.test/").Harmless() || Use("mcp__crm__pay").Harmless() {
		t.Error("a call that names a host or a server counts as harmless")
	}
}

func TestTheIndexFindsEveryRuleOnAHost(t *testing.T) {
	var rules []Rule
	for i := range 50 {
		for _, host := range []string{"h%d.a.test", "*.h%d.a.test", "h%d.*", "h%d*.test"} {
			rules = append(rules, Read(config.Rule{Verdict: action.Deny, Text: "WebFetch(domain:" + fmt.Sprintf(host, i) + ")"}, "/home/u"))
		}
	}
	index := NewIndex(rules, config.Places{}, "/project")
	for address, want := range map[string]int{"https://H7.a.test:8443/": 3, "https://x.y.h7.a.test/": 1, "https://h12.other/": 1, "https://a.test/": 0} {
		if got := index.Naming(Call{Tool: "WebFetch", Subject: address}, ""); len(got) != want {
			t.Errorf("%s: got %d rules, want %d", address, len(got), want)
		}
	}
}
