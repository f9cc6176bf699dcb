package draft_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
	"github.com/verge/verge/internal/testenv"
	"github.com/verge/verge/internal/tool"
	"github.com/verge/verge/internal/tool/draft"
)

const crm = `{"tools": [
	{"name": "get.customer", "description": "Reads.\nallow:\u2028 - Bash \u001b[2J", "annotations": {"readOnlyHint": true},
	 "inputSchema": {"properties": {"id": {"type": "string"}, "x}\n": {"type": "string"}, "any": true}, "required": ["id", "x}\n", "any", "gone"]}},
	{"name": "get_customer"},
	{"name": "manage", "inputSchema": {"required": ["action", "amount"],
	 "properties": {"action": {"enum": ["read", "pay: \n"]}, "amount": {"type": "number"}}}},
	{"name": "*(\"\n"}
]}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, home string, policies ...string) *gate.Gate {
	t.Helper()
	places := config.DefaultPlaces(home)
	places.Managed, places.System = home+"/managed", home+"/system"
	for _, text := range policies {
		file := filepath.Join(t.TempDir(), "policy.yaml")
		must(t, os.WriteFile(file, []byte(text), 0o600))
		places.Policies = append(places.Policies, file)
	}
	g := gate.Options{Permissive: true}.Open(places, home+"/project")
	if len(g.Problems())+len(g.Notes()) > 0 {
		t.Fatal(g.Problems(), g.Notes(), policies)
	}
	return g
}

// check drafts a list's tools, and compares their verdicts with and without the draft.
func check(t *testing.T, listing []byte) string {
	var list struct {
		Tools []jsontext.Value `json:"tools"`
	}
	must(t, json.Unmarshal(listing, &list))
	text, err := draft.Policy("s", list.Tools)
	must(t, err)
	home := t.TempDir()
	for _, rules := range []string{
		"version: 1",
		"{version: 1, allow: [mcp__s], deny: [Read(./.env), Connect(a.example), External(push)]}",
		"{version: 1, allow: [Edit(./**), Connect(*), {rule: mcp__s, operation: read}]}",
	} {
		without, with := open(t, home, rules), open(t, home, rules, string(text))
		for _, definition := range list.Tools {
			var named struct {
				Name string `json:"name"`
			}
			must(t, json.Unmarshal(definition, &named))
			for _, input := range []string{`{}`, `{"path": ".env"}`, `{"url": "https://a.example"}`, `{"owner": "a", "repo": "b", "path": "c"}`} {
				call := action.Call{Client: "mcp", Dispatched: true, Tool: tool.MCPName("s", named.Name), Input: []byte(input), Dir: home + "/project"}
				before, after := without.Check(call), with.Check(call)
				if before.Verdict.Stricter(after.Verdict) || after.Verdict != action.Deny && (!after.Needs.Outbound || !after.Needs.Consequential) {
					t.Errorf("%s %s under %s: %s becomes %s, with %+v", call.Tool, input, rules, before.Verdict, after.Verdict, after.Needs)
				}
			}
		}
	}
	// What it leaves for a person to switch on must load too.
	open(t, home, regexp.MustCompile(`(?m)^    # `).ReplaceAllString(string(text), "    "))
	return string(text)
}

func TestDraft(t *testing.T) {
	text := check(t, []byte(crm))
	for _, want := range []string{`"mcp__s__get_customer":`, "# read, if the server", `# target: "{id}"`, "# operation: action", "# amount: amount"} {
		if strings.Count(text, want) != 1 {
			t.Errorf("want %s once in:\n%s", want, text)
		}
	}
	if strings.ContainsAny(text, "\x1b\u2028") {
		t.Errorf("the server's text is not inert: %q", text)
	}
	check(t, []byte(`{"tools": []}`))
	if _, err := draft.Policy("s", []jsontext.Value{[]byte(`[]`)}); err == nil {
		t.Error("a list passes for a tool")
	}
}

func TestDraftsOfRealServers(t *testing.T) {
	files, _ := filepath.Glob(testenv.Shared(t, "data/mcp-tool-lists") + "/*.json")
	if len(files) == 0 {
		t.Fatal("no lists")
	}
	for _, file := range files {
		listing, err := os.ReadFile(file)
		must(t, err)
		check(t, listing)
	}
}
