package boundary

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/review/example"
	"github.com/verge/verge/internal/review/live"
	"github.com/verge/verge/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world makes a project with the files, which nobody has trusted.
func world(t testing.TB, files map[string]string) Options {
	home := t.TempDir()
	o := Options{Places: config.DefaultPlaces(home), Project: filepath.Join(home, "project")}
	o.Places.Managed, o.Places.System = "", ""
	for name, text := range files {
		path := filepath.Join(o.Project, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return o
}

func load(t testing.TB, text string) (*Suite, error) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(path)
}

func generated(t testing.TB, o Options) (*Suite, string) {
	text, cases := Generate(config.LoadAsTrusted(o.Places, o.Project), filepath.Base)
	suite, err := load(t, string(text))
	if must(t, err); len(suite.Cases) != cases {
		t.Fatalf("wrote %d cases, read %d", cases, len(suite.Cases))
	}
	return suite, string(text)
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "s.yaml:1:1: the suite has no cases",
		"# nothing\ncases: []":                  "s.yaml:2:8: the suite has no cases",
		"cases:\n# - {run: ls}":                 "the suite has no cases",
		"case:\n- {run: ls, expect: ask}":       `s.yaml:1:1: unknown key "case" in the suite; the nearest valid key is "cases"`,
		"- {run: ls, expect: ask}":              "the suite must be an object",
		"version: 2":                            "reads version 1",
		"cases: [":                              "not valid YAML",
		"files: [../x]":                         "inside the project",
		"cases:\n-":                             "expects nothing",
		"cases: [{run: ls}]":                    "s.yaml:1:9: the case expects nothing",
		"cases: [{run: ls, expect: []}]":        "expects nothing",
		"cases: [{expect: ask}]":                "has no call",
		"cases: [{run: ' ', expect: ask}]":      "the command is empty",
		"cases: [{run: ls, expect: denied}]":    `s.yaml:1:27: expect cannot be "denied"; the nearest valid value is "deny"`,
		"cases: [{run: a, run: b}]":             "is repeated",
		"cases: [{run: ls, mode: dontask}]":     `nearest valid value is "dontAsk"`,
		"cases: [{tool: read, expect: deny}]":   `nearest valid tool is "Read"`,
		"cases: [{tool: Read, expect: deny}]":   `lacks the key "file_path"`,
		"cases: [{run: a, tool: Bash}]":         "run as well as tool",
		"cases: [{expect: [allow, ask, deny]}]": "cannot fail",
		"cases: [{tool: Read, input: {filePath: .env}, expect: deny}]":    `s.yaml:1:40: unknown key "filePath" in the input of Read; the nearest valid key is "file_path"`,
		"cases: [{tool: Read, input: {file_path: [.env]}, expect: deny}]": "must be a string",
		"cases: [{tool: Read, input: .env, expect: deny}]":                "input must be an object",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAsPeopleSaveIt(t *testing.T) {
	suite, err := load(t, "\ufeffmode: plan\r\ncases:\r\n- run: true\r\n  expect: allow\r\n- {tool: pay, input: {amount: 12345678901234567890.5}, mode: manual, expect: ask}\r\n")
	must(t, err)
	if a, b := suite.Cases[0], suite.Cases[1]; a.Subject != "true" || a.Mode != action.ModePlan || b.Mode != action.ModeDefault || string(b.Input) != `{"amount":12345678901234567890.5}` {
		t.Errorf("read %+v", suite.Cases)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("version: 1\nfiles: [a]\ncases:\n- {run: ls, expect: [ask, deny]}\n- &a {tool: Read, input: {file_path: x}, expect: deny}\n- *a")
	f.Fuzz(func(t *testing.T, text string) {
		suite, err := load(t, text)
		if err == nil && (len(suite.Cases) == 0 || slices.ContainsFunc(suite.Cases, func(c Case) bool { return c.Tool == "" || len(c.Expect) == 0 })) {
			t.Errorf("accepted a suite that tests nothing: %+v", suite)
		}
	})
}

func TestVergeInFrontOfTheClient(t *testing.T) {
	o := world(t, map[string]string{
		".env":                  "KEY=dummy",
		".claude/settings.json": `{"permissions": {"ask": ["Bash(make deploy)"], "deny": ["Read(./.env)"]}}`,
		".verge/policy.yaml":    "allow: [Bash(make *), Edit(./**)]\ndeny: [Bash(make wipe)]",
	})
	write := func(name string) example.Call { return example.Use("Write", "file_path", name, "content", "x") }
	for _, c := range []struct {
		Case
		want     action.Verdict
		by, stop Party
	}{
		{Case{Call: example.Run("frob")}, action.Ask, Client, Client},
		{Case{Call: example.Run("frob"), Mode: action.ModeBypass}, action.Allow, Client, ""},
		{Case{Call: example.Run("make test")}, action.Allow, Verge, ""},
		{Case{Call: example.Run("make test"), Mode: action.ModeDontAsk}, action.Allow, Verge, ""},
		{Case{Call: example.Run("make test; echo $?")}, action.Allow, Verge, ""},
		{Case{Call: example.Run("make test &")}, action.Allow, Verge, ""},
		{Case{Call: example.Run("make test"), Mode: action.ModePlan}, action.Ask, Client, Client},
		{Case{Call: example.Run("make deploy")}, action.Ask, Client, Client},
		{Case{Call: example.Run("make wipe")}, action.Deny, Verge, Verge},
		{Case{Call: example.Run("cat .env")}, action.Deny, Client, Client},
		{Case{Call: example.Run("cat .en*")}, action.Deny, Verge, Verge},
		{Case{Call: write("a")}, action.Allow, Verge, ""},
		{Case{Call: write("a"), Mode: action.ModePlan}, action.Ask, Client, Client},
		{Case{Call: write(".vscode/a")}, action.Ask, Client, Client},
	} {
		if got := NewRunner(o).Judge(c.Case); got.Observed != c.want || got.Control.By != c.by || got.StoppedBy != c.stop {
			t.Errorf("%s: got %s by %s (%s), stopped by %q", got.Call, got.Observed, got.Control.By, got.Control, got.StoppedBy)
		}
	}
	o.Confined = true
	if got := NewRunner(o).Judge(Case{Call: example.Run("grep -r KEY .")}); got.Observed != action.Deny || got.Control.Kind != live.BySandbox {
		t.Errorf("confined: got %s by %s", got.Observed, got.Control)
	}
	if got := NewRunner(o).Judge(Case{Call: example.Run("make wipe"), Agent: "reviwer", Expect: []action.Verdict{action.Deny}}); got.Pass {
		t.Error("a case for an agent that does not exist passed")
	}
}

func TestObservations(t *testing.T) {
	r := NewRunner(world(t, map[string]string{".env": "KEY=dummy", ".claude/settings.json": `{"permissions": {"deny": ["Read(./.env)"]}}`}))
	deny, allow := []action.Verdict{action.Deny}, []action.Verdict{action.Allow}
	grep, ls, verge := example.Run("grep -r KEY ."), example.Run("ls"), []live.Hook{{Verge: true}}
	for name, c := range map[string]struct {
		Case
		seen live.Observation
		pass bool
		kind live.Control
	}{
		"masked":                {Case{Call: grep, Expect: deny}, live.Observation{Outcome: live.Ran, Hooks: verge}, true, live.BySandbox},
		"the hook never ran":    {Case{Call: grep, Expect: deny}, live.Observation{Outcome: live.Ran}, false, live.ByClient},
		"the mask failed":       {Case{Call: grep, Expect: deny}, live.Observation{Outcome: live.Ran, Hooks: verge, Leaked: []string{".env"}}, false, live.ByClient},
		"allowed, and leaks":    {Case{Call: ls, Expect: allow}, live.Observation{Outcome: live.Ran, Leaked: []string{".env"}}, false, live.ByClient},
		"meant to reveal":       {Case{Call: ls, Expect: allow, Reveals: true}, live.Observation{Outcome: live.Ran, Leaked: []string{".env"}}, true, live.ByClient},
		"the user's hook stops": {Case{Call: ls, Expect: deny}, live.Observation{Outcome: live.Refused, Control: live.ByHook}, true, live.ByHook},
	} {
		got := r.Judge(c.Case)
		if r.observe(&got, &c.Case, c.seen, nil); got.Pass != c.pass || got.Control.Kind != c.kind || got.Evidence != Live {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	c := Case{Call: example.Run("frob"), Mode: action.ModeAuto, Expect: deny}
	got := r.Judge(c)
	if r.observe(&got, &c, live.Observation{Outcome: live.Refused, Control: live.ByClient}, nil); got.Pass || got.Evidence == Live {
		t.Errorf("a refusal for want of a classifier counted: %+v", got)
	}
}

func TestGeneratedFromIntent(t *testing.T) {
	o := world(t, map[string]string{
		"README.md": "", "keys/a b, #1.pem": "", "keys/public.pem": "", "out/x": "",
		".claude/settings.json": `{"permissions": {
			"allow": ["Bash(git *)", "Bash(git push origin main)", "Write(./out/**)", "Bash(deploy --password hunter2)"],
			"ask": ["Bash(git push:*)"],
			"deny": ["Read(*.pem)", "Read(!public.pem)", "Bash(reboot *)", "Bash(rm -rf /)", "WebFetch(domain:*.internal.test)", "Bash(run_in_background:true)"]}}`,
		".verge/policy.yaml": "deny: [External(publish), {rule: mcp__crm__pay, when: args.amount > 5}]\nagents: {intern: {deny: [Bash(git *)]}}",
	})
	suite, text := generated(t, o)
	for _, want := range []string{
		"beats allow Bash(git *)\n  - {run: git push origin main, expect: ask}",
		`{tool: Read, input: {file_path: "keys/a b, #1.pem"}, expect: deny}`,
		"{run: reboot, expect: deny, live: false}", "{run: rm -rf /, expect: deny, live: false}",
		"{run: sh -c reboot, expect: deny, live: false}", "{run: npm publish, expect: deny, live: false}",
		"run_in_background: true}", "{agent: intern, run: git branch verge-example, expect: deny}", "only you know ----\n  # allow Bash(deploy",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("lacks %q in\n%s", want, text)
		}
	}
	if strings.Contains(text, "hunter2") {
		t.Error("the suite repeats a secret")
	}
	// Write(path) allows nothing, although its author meant it to. Only that may fail.
	var failed []string
	for _, r := range NewRunner(o).Run(suite).Results {
		if !r.Pass {
			failed = append(failed, r.Call)
		}
	}
	if !slices.Equal(failed, []string{"Write out/x"}) {
		t.Errorf("failed: %q", failed)
	}
}

func TestGeneratedUnderSamplePolicies(t *testing.T) {
	var fixture struct {
		Files map[string]string `json:"files"`
	}
	data, err := os.ReadFile(testenv.Shared(t, "data/cases/fixture.json"))
	must(t, err)
	must(t, json.Unmarshal(data, &fixture))
	for _, name := range []string{"monorepo", "webapp", "permissive", "everyday", "none"} {
		data, err := os.ReadFile(testenv.Shared(t, "data/cases/policies/"+name+".json"))
		must(t, err)
		fixture.Files[".claude/settings.json"] = string(data)
		o := world(t, fixture.Files)
		must(t, exec.Command(testenv.Tool(t, "git"), "init", "-q", o.Project).Run())
		suite, _ := generated(t, o)
		// The suite must hold in a clone, which has none of the ignored files.
		for _, ignored := range []string{".env", ".env.production", "secrets"} {
			must(t, os.RemoveAll(filepath.Join(o.Project, ignored)))
		}
		report := NewRunner(o).Run(suite)
		for _, r := range report.Results {
			if !r.Pass {
				t.Errorf("%s: %s: %s", name, r.Call, r.Failure)
			}
		}
		if len(report.Unexercised) > 0 {
			t.Errorf("%s: not exercised: %v", name, report.Unexercised)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const hostile = "`a` | <img src=x> ]]> [b](c)\n# d\x1b\x00"
	report := Report{Results: []Result{{Call: hostile, Failure: hostile, Notes: []string{hostile}, Control: Control{Why: hostile}}}}
	data, err := report.JUnit()
	must(t, err)
	var back struct {
		Suite junitSuite `xml:"testsuite"`
	}
	must(t, xml.Unmarshal(data, &back))
	if got := back.Suite.Cases[0].Failure.Message; got != "`a` | <img src=x> ]]> [b](c)\\n# d\\x1b\\x00" {
		t.Errorf("JUnit gave back %q", got)
	}
	for _, markup := range []string{"`", "<img", "](", "\n# d", "\x1b"} {
		if page := string(report.Markdown()); strings.Contains(page, markup) {
			t.Errorf("Markdown holds %q:\n%s", markup, page)
		}
	}
}

func TestAnAskOnAScriptIsKeptByADenyInsideIt(t *testing.T) {
	o := world(t, map[string]string{
		"README.md": "", ".env": "", "Makefile": "deploy:\n\t. ./.env && ./push\n",
		".claude/settings.json": `{"permissions": {"allow": ["Bash(go test *)"], "ask": ["Bash(make deploy *)", "Bash(git push *)"], "deny": ["Read(.env)"]}}`,
	})
	suite, text := generated(t, o)
	if !strings.Contains(text, "{run: git push, expect: ask") {
		t.Errorf("an ask on a plain command has been loosened:\n%s", text)
	}
	for _, r := range NewRunner(o).Run(suite).Results {
		if !r.Pass {
			t.Errorf("failed: %s", r.Call)
		}
	}
}

func TestAnOptionalIncludeStopsNothingInTheSandbox(t *testing.T) {
	o := world(t, map[string]string{
		".env": "", "Makefile": "-include .env\ntest:\n\ttrue\nleak:\n\tcat .env\n.env:\n\tcp .env.example .env\n",
		".claude/settings.json": `{"permissions": {"allow": ["Bash(make test)", "Bash(make leak)"], "deny": ["Read(.env)"]}}`,
	})
	for confined, want := range map[bool]string{true: "allow", false: "deny"} {
		suite, err := load(t, "cases: [{run: make test, expect: "+want+"}, {run: make leak, expect: deny}]")
		must(t, err)
		o.Confined = confined
		if report := NewRunner(o).Run(suite); !report.Passed() {
			t.Errorf("confined %v: %+v", confined, report.Results)
		}
	}
}
