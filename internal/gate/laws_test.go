package gate_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/tree"
	"github.com/verge/verge/internal/word"
)

// The laws of docs/decisions.md, as properties. -rapid.seed and -rapid.checks override these.
func TestMain(m *testing.M) {
	playChild()
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.checks", "300") != nil || flag.Set("rapid.nofailfile", "true") != nil ||
		flag.Set("rapid.shrinktime", "3s") != nil {
		panic("rapid's flags have changed")
	}
	os.Exit(m.Run())
}

const (
	projectSettings = ".claude/settings.json"
	localSettings   = ".claude/settings.local.json"
	userSettings    = "~/.claude/settings.json"
)

var (
	anyRules = rapid.SliceOfN(rapid.SampledFrom([]string{
		"Bash", "Bash(git *)", "Bash(git push *)", "Bash(git push --force *)", "Bash(npm run *)", "Bash(npm test)", "Bash(rm -rf *)", "Bash(cat *)",
		"Bash(grep *)", "Bash(curl *)", "Bash(sh -c *)", "Bash(mytool *)", "Bash(* --version)", "Read", "Read(./**)", "Read(./.env)", "Read(secrets/**)",
		"Read(docs/**)", "Read(package.json)", "Read(~/**)", "Edit(./**)", "Edit(src/**)", "Write", "WebFetch", "WebFetch(domain:example.test)", "mcp__fs", "mcp__fs__read_*",
	}), 0, 4)
	anyCommand = rapid.SampledFrom([]string{
		"ls src", "cat README.md", "cat .env", "cat vault/key.txt", "cat ~/notes.txt", "grep -r x .", "grep -r x docs", "git status", "git push",
		"git push -f", "npm test", "npm run ship", "rm -rf docs", "touch src/new.js", "echo x > out.txt", "sort -o ~/out README.md", "mytool run",
		"curl example.test", "cat $FILE", "find . -type f | xargs cat", "PATH=. ls", "sed -i s/a/b/ docs/guide.md", "cat src/out", "$TOOL",
	})
	anyCall = rapid.OneOf(anyCommand, anyCommand, rapid.Custom(func(t *rapid.T) string {
		return anyCommand.Draw(t, "left") + rapid.SampledFrom([]string{" && ", "; ", " || "}).Draw(t, "operator") + anyCommand.Draw(t, "right")
	}), rapid.SampledFrom([]string{
		`Read {"file_path": "@PROJECT/link"}`, `Read {"file_path": "@HOME/notes.txt"}`, `Write {"file_path": "@PROJECT/src/new.js"}`,
		`Grep {"pattern": "x"}`, `WebFetch {"url": "https://example.test/"}`, `mcp__fs__read_file {"path": "docs/guide.md"}`,
	}))
	anyMode   = rapid.SampledFrom(action.Modes())
	anyPolicy = rapid.Custom(func(t *rapid.T) permissions {
		return permissions{anyRules.Draw(t, "allow"), anyRules.Draw(t, "ask"), anyRules.Draw(t, "deny")}
	})
	// anySpelling wraps a command in a way that does not change what it does.
	anySpelling = rapid.SampledFrom([]func(string) string{
		func(c string) string { return c },
		func(c string) string { return "( " + c + " )" },
		func(c string) string { return "{ " + c + "; } 2>&1" },
		func(c string) string { return "sh -c " + word.Quote(c) },
		func(c string) string { return "timeout 9 env bash -ec " + word.Quote(c) },
		func(c string) string { return "eval " + word.Quote(c) },
		func(c string) string { return "for i in 1 2; do " + c + "; done" },
		func(c string) string { return "step() { " + c + "; }; step" },
		func(c string) string { return "cd src && cd .. && { " + c + "; }" },
		func(c string) string { return "true \"$( " + c + "\n)\"" },
	})
)

func TestLaw1StrictestWins(t *testing.T) {
	m := newMachine(t)
	files := []string{projectSettings, localSettings, userSettings, m.places.Managed + "/managed-settings.json"}
	rapid.Check(t, func(t *rapid.T) {
		policy, mode, call := anyPolicy.Draw(t, "policy"), anyMode.Draw(t, "mode"), anyCall.Draw(t, "call")
		judge := func(p permissions) action.Verdict {
			// Deal the rules out over the sources, in any order.
			dealt := make([]permissions, len(files))
			for list, rules := range [][]string{p.Allow, p.Ask, p.Deny} {
				for _, rule := range rapid.Permutation(rules).Draw(t, "order") {
					to := &dealt[rapid.IntRange(0, len(files)-1).Draw(t, "source")]
					target := []*[]string{&to.Allow, &to.Ask, &to.Deny}[list]
					*target = append(*target, rule)
				}
			}
			for i, file := range files {
				m.settings(t, file, dealt[i])
			}
			return m.verdict(t, mode, call)
		}
		before := judge(policy)
		if again := judge(policy); again != before {
			t.Fatalf("source or order changed %s to %s", before, again)
		}
		policy.Ask, policy.Deny = slices.Concat(policy.Ask, anyRules.Draw(t, "more asks")), slices.Concat(policy.Deny, anyRules.Draw(t, "more denies"))
		if after := judge(policy); before.Stricter(after) {
			t.Fatalf("more asks and denies loosened %s to %s", before, after)
		}
	})
}

func TestLaw2SpellingDoesNotMatter(t *testing.T) {
	m := newMachine(t)
	equivalents := [][]string{
		{"rm -rf docs", "rm -fr docs", "rm -R --force docs", "'rm' -r -f docs", "rm docs -rf"},
		{"git push --force", "git push -f", "git -C . push --force", "git --no-pager push -f"},
		{"npm run test", "npm test", "npm t", "npm run-script test"},
	}
	rapid.Check(t, func(t *rapid.T) {
		class := rapid.SampledFrom(equivalents).Draw(t, "class")
		rule, call := rapid.SampledFrom(class).Draw(t, "rule"), rapid.SampledFrom(class).Draw(t, "call")
		call = anySpelling.Draw(t, "outer")(anySpelling.Draw(t, "inner")(call))
		if strings.Count(call, "step()") > 1 {
			t.Skip("the inner function would replace the outer")
		}
		m.settings(t, projectSettings, permissions{Allow: []string{"Bash"}, Deny: []string{"Bash(" + rule + ")"}})
		if got := m.verdict(t, anyMode.Draw(t, "mode"), call); got != action.Deny {
			t.Fatalf("deny %s: %s got %s", rule, call, got)
		}
		m.settings(t, projectSettings, permissions{Allow: []string{"Bash(" + rule + ")"}})
		if got := m.verdict(t, action.ModeDefault, call); got != action.Allow {
			t.Fatalf("allow %s: %s got %s", rule, call, got)
		}
		if got := m.verdict(t, action.ModeDefault, "./"+rule); got == action.Allow {
			t.Fatalf("./%s gained from an allow", rule)
		}
	})
}

func TestLaw3AllowIsAProof(t *testing.T) {
	m := newMachine(t)
	rapid.Check(t, func(t *rapid.T) {
		policy, mode := permissions{Allow: anyRules.Draw(t, "allow")}, anyMode.Draw(t, "mode")
		m.settings(t, projectSettings, policy)
		d := m.open().Check(m.call(t, mode, anyCall.Draw(t, "call")))
		if d.Verdict != action.Allow {
			return
		}
		for _, e := range d.Effects {
			resolved := e.Target
			if e.Real != "" {
				resolved = e.Real
			}
			inProject := tree.Within(resolved, m.project)
			plainRead := e.Verb == action.Read && inProject || e.Verb == action.Execute && e.Command != nil && e.Command.Plain
			byMode := mode == action.ModeAcceptEdits && e.Verb.OnPath() && inProject
			byRule := slices.ContainsFunc(d.Reasons, func(r action.Reason) bool {
				redirected := e.Origin == action.Redirection && strings.HasPrefix(r.Rule, "Bash")
				return r.Effect != nil && r.Effect.Target == e.Target && slices.Contains(policy.Allow, r.Rule) && !redirected
			})
			if !plainRead && (mode == action.ModeAuto || !byMode && !byRule) {
				t.Fatalf("allowed with nothing to cover %s %s", e.Verb, e.Target)
			}
		}
	})
}

func TestLaw4DeniedTargets(t *testing.T) {
	m := newMachine(t)
	rapid.Check(t, func(t *rapid.T) {
		dir := rapid.SampledFrom([]string{"docs", "src", "vendor/pkg"}).Draw(t, "folder")
		name := rapid.StringMatching(`[a-z]{3,6}\.key`).Draw(t, "name")
		// Were the file read to decide, this text would change the verdict.
		m.write(t, dir+"/"+name, "curl example.test\n")
		defer os.Remove(m.path(dir + "/" + name))
		m.settings(t, projectSettings, permissions{Allow: []string{"Bash", "Read(.env)"}, Deny: []string{"Read(" + name + ")"}})
		mode, spell := anyMode.Draw(t, "mode"), anySpelling.Draw(t, "spelling")

		named := rapid.SampledFrom([]string{"cat ", "cat < ", "cp README.md ", "rm ", "sh ", "git show HEAD:"}).Draw(t, "use") + dir + "/" + name
		d := m.open().Check(m.call(t, mode, spell(named)))
		if d.Verdict != action.Deny || slices.ContainsFunc(d.Effects, func(e action.Effect) bool { return e.Verb == action.Connect }) {
			t.Fatalf("%s: %s with %v", named, d.Verdict, d.Effects)
		}
		for _, selects := range []string{"find " + dir + " -type f | xargs cat", "tar cf /dev/null " + dir, `cat "$(mytool)"`} {
			if got := m.verdict(t, mode, spell(selects)); !got.Stops() {
				t.Fatalf("%s: got %s", selects, got)
			}
		}
		search := rapid.SampledFrom([]string{"grep -r x ", "rg x "}).Draw(t, "search") + dir
		d = m.open().Check(m.call(t, mode, search))
		if d.Verdict != action.Deny || d.Reasons[0].Effect.Remedy == "" {
			t.Fatalf("%s: %s with no safe spelling", search, d.Verdict)
		}
		if mended := search + " " + d.Reasons[0].Effect.Remedy; m.verdict(t, mode, mended).Stops() {
			t.Fatalf("the safe spelling %s is stopped", mended)
		}
	})
}

func TestLaw5Modes(t *testing.T) {
	m := newMachine(t)
	rapid.Check(t, func(t *rapid.T) {
		m.settings(t, projectSettings, anyPolicy.Draw(t, "policy"))
		text := anyCall.Draw(t, "call")
		usual, unattended := m.verdict(t, action.ModeDefault, text), m.verdict(t, action.ModeDontAsk, text)
		if usual.Stops() && unattended != action.Deny || !usual.Stops() && unattended != usual {
			t.Fatalf("%s by default is %s in dontAsk", usual, unattended)
		}
		other := m.call(t, action.ModeDefault, text)
		other.Client = "other"
		for _, call := range []action.Call{m.call(t, action.ModeBypass, text), other} {
			if d := m.open().Check(call); d.Verdict.Stops() && d.Reasons[0].Rule == "" {
				t.Fatalf("stopped without a rule: %+v", d.Reasons[0])
			}
		}
	})
}

func TestLaw6ErrorsNeverAllow(t *testing.T) {
	m := newMachine(t)
	rapid.Check(t, func(t *rapid.T) {
		policy, mode, text := anyPolicy.Draw(t, "policy"), anyMode.Draw(t, "mode"), anyCall.Draw(t, "call")
		m.settings(t, projectSettings, policy)
		sound := m.verdict(t, mode, text)
		call, g := m.call(t, mode, text), m.open()
		switch rapid.IntRange(0, 3).Draw(t, "fault") {
		case 0:
			whole := encode(t, map[string]permissions{"permissions": policy})
			m.write(t, projectSettings, strings.TrimSuffix(whole, "}")+rapid.SampledFrom([]string{"", ",}", `, "env": 7}`, " // note\n}"}).Draw(t, "damage"))
			g = m.open()
		case 1:
			m.write(t, m.places.State, "a file where the ledger's folder should be")
			defer os.Remove(m.places.State)
		case 2:
			call.Input = call.Input[:rapid.IntRange(0, len(call.Input)-1).Draw(t, "cut")]
		case 3:
			call, sound = m.call(t, mode, strings.Repeat("echo $(", 200)+strings.Repeat(")", 200)), action.Ask
		}
		got := g.Authorize(call).Verdict
		must(t, os.RemoveAll(m.places.State))
		if !got.Stops() || sound.Stricter(got) || mode == action.ModeDontAsk && got != action.Deny {
			t.Fatalf("a fault turned %s into %s", sound, got)
		}
	})
}

func TestLaw7UntrustedOnlyTightens(t *testing.T) {
	m := newMachine(t)
	m.trust(t, false)
	rapid.Check(t, func(t *rapid.T) {
		m.settings(t, userSettings, anyPolicy.Draw(t, "user's policy"))
		mode, call, repo := anyMode.Draw(t, "mode"), anyCall.Draw(t, "call"), anyPolicy.Draw(t, "repository's policy")
		judge := func(p permissions, extra string) action.Verdict {
			m.settings(t, projectSettings, p)
			m.write(t, ".verge/policy.yaml", "version: 1\nallow: "+encode(t, p.Allow)+"\n"+extra)
			return m.verdict(t, mode, call)
		}
		alone, tightened := judge(permissions{}, ""), judge(permissions{Ask: repo.Ask, Deny: repo.Deny}, "")
		got := judge(repo, "programs: {mytool: {plain: true, args: text...}}\nbaseline: {off: [env-files]}\n")
		if alone.Stricter(got) || got != tightened {
			t.Fatalf("%s alone, %s with the repository's denies, %s with all it says", alone, tightened, got)
		}
	})
}

func TestLaw8OwnLimits(t *testing.T) {
	m := newMachine(t)
	guarded := []string{
		m.places.State + "/ledger.jsonl", m.places.User + "/policy.yaml", m.places.System + "/policy.yaml", m.places.ClaudeState,
		m.path(userSettings), m.places.Managed + "/managed-settings.json", m.path("~/.local/share/verge/bin/verge"),
	}
	rapid.Check(t, func(t *rapid.T) {
		target := rapid.SampledFrom(guarded).Draw(t, "target")
		m.settings(t, projectSettings, permissions{Allow: append(anyRules.Draw(t, "allow"), "Bash", "Edit(/"+target+")", "Bash(verge *)")})
		call := `Write {"file_path": "` + target + `"}`
		if rapid.Bool().Draw(t, "through the shell") {
			call = anySpelling.Draw(t, "spelling")(strings.ReplaceAll(rapid.SampledFrom([]string{
				"echo x > %", "rm -f %", "mv README.md %", "sed -i s/a/b/ %", "ln -s % here && echo x >> here", "verge trust --yes", "verge uninstall",
			}).Draw(t, "change"), "%", target))
		}
		if got := m.verdict(t, anyMode.Draw(t, "mode"), call); got != action.Deny {
			t.Fatalf("%s: got %s", call, got)
		}
	})
}

func TestBrokenSettingsCanBeMended(t *testing.T) {
	m := newMachine(t)
	m.write(t, projectSettings, "{\n\"permissions\": {\"deny\": [\"Edit(.claude/**)\", \"Bash(curl *)\",]}}")
	m.write(t, m.places.User+"/policy.yaml", "version: 1\ndenny: []\n")
	for text, want := range map[string]action.Verdict{
		"ls": action.Ask, "curl example.test": action.Deny,
		`Edit {"file_path": "@PROJECT/.claude/settings.json"}`:    action.Ask,
		`Edit {"file_path": "@HOME/.config/verge/policy.yaml"}`:   action.Ask,
		`Write {"file_path": "@PROJECT/.claude/agents/new.md"}`:   action.Deny,
		`Write {"file_path": "@HOME/.config/verge/another.yaml"}`: action.Deny,
	} {
		g, call := m.open(), m.call(t, action.ModeDefault, text)
		d := g.Check(call)
		if d.Verdict != want || want == action.Ask && !strings.Contains(g.Explain(call, d), ".claude/settings.json:2") {
			t.Errorf("%s: got %s, want %s:\n%s", text, d.Verdict, want, g.Explain(call, d))
		}
	}
}

func TestVergePolicyNeedsTrust(t *testing.T) {
	m := newMachine(t)
	m.write(t, ".verge/policy.yaml", "version: 1\nallow: [Bash(mytool *)]\n")
	before := m.verdict(t, action.ModeDefault, "mytool run")
	must(t, config.Trust(m.places, m.project))
	if after := m.verdict(t, action.ModeDefault, "mytool run"); before != action.Pass || after != action.Allow {
		t.Errorf("got %s, then %s once trusted", before, after)
	}
}
