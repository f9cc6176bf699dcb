package config

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

func agentFile(name, keys string) string {
	return "---\nname: " + name + "\ndescription: d\n" + keys + "\n---\nThe prompt.\ntools: Bash\n"
}

func TestAgentFrontmatter(t *testing.T) {
	const scoped = `true ["Read" "Bash(git diff *)"] []`
	for keys, want := range map[string]string{
		"tools: Read, Bash(git diff *)":                        scoped,
		"tools: Read Bash(git diff *)":                         scoped,
		"tools: [Read, 'Bash(git diff *)']":                    scoped,
		"tools:\n  - Read\n  - Bash(git diff *) # no more":     scoped,
		"hint: a: b\ntools:\n- Read\n- Bash(git diff *)\nx: y": scoped,
		"tools: Bash\ntools: Read,\n  Bash(git diff *)":        scoped,
		"tools: Read, Bash(echo a: b)":                         `true ["Read" "Bash(echo a: b)"] []`,
		"disallowedTools: [Agent(a, b), Edit]":                 `false [] ["Agent(a, b)" "Edit"]`,
		"tools:":                                               "true [] []",
		"tools: []":                                            "true [] []",
		"tools: *":                                             "false [] []",
		"allowed-tools: Read":                                  "false [] []",
	} {
		text := agentFile("helper", keys)
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "\n" + text} {
			agent, ok := newWorld(t, files{"home/app/.claude/agents/deep/file.md": saved}).load().LoadAgent("helper")
			if got := fmt.Sprintf("%v %q %q", agent.Limited, texts(agent.Tools), texts(agent.Disallowed)); !ok || got != want || len(agent.Problems) > 0 {
				t.Errorf("%q: got %s %v, want %s", saved, got, agent.Problems, want)
			}
		}
	}
}

func TestWhichAgent(t *testing.T) {
	w := newWorld(t, files{
		"managed/.claude/agents/m.md":      agentFile("m", "tools: Managed"),
		"home/app/.claude/agents/m.md":     agentFile("m", "tools: Project"),
		"home/app/.claude/agents/p.md":     agentFile("p", "hint: a: b\ntools: Project"),
		"home/app/.claude/agents/u.md":     "---\nname: u\ntools: NoDescription\n---\n",
		"home/app/.claude/agents/twin1.md": agentFile("twin", "tools: Read"),
		"home/app/.claude/agents/twin2.md": agentFile("twin", ""),
		"home/app/.claude/agents/map.md":   agentFile("map", "tools: {Read: true}"),
		"home/.claude/agents/p.md":         agentFile("p", "tools: User"),
		"dotfiles/u.md":                    agentFile("u", "tools: User"),
		"kit/.claude-plugin/plugin.json":   `{"name": "kit", "agents": ["./extra/e.md"]}`,
		"kit/agents/p.md":                  "---\ntools: Plugin\n---\n",
		"kit/agents/sub/x.md":              agentFile("p", "tools: Nested"),
		"kit/extra/e.md":                   agentFile("e", "tools: Extra"),
	})
	w.install("kit")
	w.must(os.Symlink(w.path("dotfiles"), w.path("home/.claude/agents/linked")))
	w.must(os.Symlink(".", w.path("dotfiles/loop")))
	s := Load(w.places, w.path("home/app/src"))
	for name, want := range map[string]string{
		"m": "[Managed] 4 0", "p": "[Project] 5 0", "u": "[User] 4 0", "twin": "[Read] 4 1", "map": "[] 4 1",
		"kit:p": "[Plugin] 2 0", "kit:sub:p": "[Nested] 4 0", "kit:e": "[Extra] 4 0",
	} {
		agent, _ := s.LoadAgent(name)
		if got := fmt.Sprint(texts(agent.Tools), agent.Source.Line, len(agent.Problems)); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	for _, name := range []string{"", "Explore", "twin1", "other:p"} {
		if _, ok := s.LoadAgent(name); ok {
			t.Errorf("found %q", name)
		}
	}
}

func (w *world) install(plugin string) {
	w.write(files{"home/.claude/plugins/installed_plugins.json": `{"version": 2, "plugins": {"` + plugin +
		`@market": [{"scope": "user", "installPath": ` + strconv.Quote(w.path(plugin)) + `}]}}`})
}

func TestSkills(t *testing.T) {
	w := newWorld(t, files{
		"home/.claude/skills/both/SKILL.md":     "!`user`",
		"home/app/.claude/skills/both/SKILL.md": "!`project`",
		"home/app/.claude/commands/git/sync.md": "!`nested`",
		"kit/skills/k/SKILL.md":                 "!`plugin`",
		"home/app/.claude/skills/dir/SKILL.md": "---\nname: alias\ndescription: !`header`\n---\n" +
			"!`one` wow!`no` (!`no`) x: !`two`\r\n```!\r\nthree\r\nfour\r\n```\n!`never closed",
		"home/app/secret.md": "!`outside`",
	})
	w.install("kit")
	s := w.load()
	body := []string{"one", "two", "three\nfour"}
	for name, want := range map[string][]string{
		"both": {"user"}, "/git:sync": {"nested"}, "kit:k": {"plugin"}, "dir": body, "alias": body,
		"sync": nil, "..:..:secret": nil, "../../secret": nil, "": nil,
	} {
		skill, ok := s.LoadSkill(name)
		wantList(t, texts(skill.Commands), want...)
		if ok != (want != nil) {
			t.Errorf("%q: found is %v", name, ok)
		}
	}
	skill, _ := s.LoadSkill("dir")
	wantList(t, []string{skill.Dir, place(skill.Commands[1].Source)}, w.path("home/app/.claude/skills/dir"), "5:28")
}
