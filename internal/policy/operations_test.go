package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/schema"
	"github.com/verge/verge/internal/tool"
	"github.com/verge/verge/internal/tree"
)

// world is a project in a home folder, under a policy.
type world struct {
	set    *config.Set
	policy *policy.Policy
	// who is what every call has in common.
	who action.Call
}

func newProject(t testing.TB) (config.Places, string) {
	t.Helper()
	root, _ := filepath.EvalSymlinks(t.TempDir())
	places := config.DefaultPlaces(root + "/home")
	places.Managed, places.System = root+"/etc/claude", root+"/etc/verge"
	for _, name := range []string{".git/HEAD", ".env", "apps/api/a.go", "apps/web/b.js", "docs/secret.md", "docs/guide.md"} {
		write(t, places.Home+"/project/"+name, "dummy\n")
	}
	return places, places.Home + "/project"
}

func write(t testing.TB, name, text string) {
	t.Helper()
	if os.MkdirAll(filepath.Dir(name), 0o755) != nil || os.WriteFile(name, []byte(text), 0o644) != nil {
		t.Fatal("cannot write", name)
	}
}

func compile(set *config.Set) *world {
	p := policy.Compile(set, "", tree.New(set.Places.Home).Real)
	p.UseSchemas(schema.Compile)
	return &world{set, p, action.Call{Mode: action.ModeDefault, Dir: set.Project}}
}

func newWorld(t *testing.T, text string) *world {
	t.Helper()
	places, project := newProject(t)
	w := compile(config.Build(places, project, config.Inline{Text: text}))
	if problems := w.policy.Problems(); len(problems) > 0 {
		t.Fatal(problems)
	}
	return w
}

// understand takes a command, or a tool's name and its JSON input.
func (w *world) understand(text string) (*policy.Judge, *policy.Request, error) {
	call := w.who
	call.Tool, call.Input = "Bash", fmt.Appendf(nil, `{"command": %q}`, text)
	if name, input, ok := strings.Cut(text, " {"); ok {
		call.Tool, call.Input = name, []byte("{"+input)
	}
	judge := w.policy.For(call, nil)
	recorder := &reach.Recorder{View: tree.New(w.set.Places.Home), Project: w.set.Project, Guard: judge}
	req, err := tool.Understand(tool.Context{Recorder: recorder, Catalog: w.policy.Catalog(), Config: w.set}, call)
	return judge, req, err
}

func (w *world) decide(text string) action.Decision {
	judge, req, err := w.understand(text)
	if err != nil {
		return action.Decision{Verdict: action.Deny, Reasons: []action.Reason{{Message: err.Error()}}}
	}
	return judge.Decide(req)
}

// expect runs lines of the form "VERDICT CALL".
func (w *world) expect(t *testing.T, script string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		want, call, _ := strings.Cut(strings.TrimSpace(line), " ")
		if d := w.decide(call); string(d.Verdict) != want {
			t.Errorf("%s: got %s, want %s: %+v", call, d.Verdict, want, d.Reasons)
		}
	}
}

const crm = `
tools:
  mcp__crm__manage_customer:
    environment: production
    operation: action
    operations:
      read: {effect: read, target: "customer/{id}", sensitive: true}
      pay:  {effect: external, target: "customer/{id}", amount: amount, reversible: false}
allow:
  - Bash(make test)
  - {rule: mcp__crm__manage_customer, operation: read}
  - {rule: mcp__crm__manage_customer, operation: pay, when: args.amount <= 100}
ask:
  - {rule: mcp__crm__manage_customer, operation: pay, when: args.amount > 100, approvers: [finance]}
deny:
  - Connect(*.prod.example.com)
  - {rule: External(publish), reason: Releases go through CI.}
budgets:
  - {rule: mcp__crm__manage_customer, operation: pay, amount: 10000, per: 24h}
agents:
  reviewer: {deny: [External(*)]}
`

func customer(args string) string { return "mcp__crm__manage_customer {" + args + "}" }

func checkCustomers(t *testing.T, w *world) {
	t.Helper()
	w.expect(t, strings.ReplaceAll(`
		allow make test
		deny npm publish
		deny curl https://db.prod.example.com/
		allow % {"action": "read", "id": 7}
		allow % {"action": "pay", "id": "a", "amount": 1e2}
		ask % {"action": "pay", "id": 7, "amount": 100.00000000000000001}
		deny % {"action": "pay", "id": 7, "amount": "5000"}
		deny % {"action": "pay", "id": 7, "amount": -1}
		deny % {"action": "pay", "id": 7, "amount": 1e999}
		deny % {"action": "pay", "id": 7, "amount": null}
		deny % {"action": "pay", "id": 7}
		deny % {"action": "pay", "id": 7, "amount": 1, "Amount": 5000}
		deny % {"action": "pay", "id": 7, "amount": 1, "amount": 5000}
		deny % {"action": "Pay", "id": 7, "amount": 1}
		deny % {"id": 7}
		deny % {"action": "read"}
		deny % {"action": "read", "id": "7/admin"}
		deny % {"action": "read", "id": ".."}
		deny % {"action": "read", "id": "7\u00252Fadmin"}
		deny % {"action": "read", "id": [7]}`, "%", "mcp__crm__manage_customer"))

	d := w.decide(customer(`"id": 1234567890123456789, "amount": 5.0e3, "action": "pay"`))
	a, needs := d.Action, d.Needs
	got := fmt.Sprintln(a.Operation, a.Effect, a.Target, a.Amount, a.Environment, a.Reversible, string(a.Arguments), needs.Approvals, needs.Budgets[0].Amount, needs.Budgets[0].Per, needs.Outbound)
	if got != `pay external customer/1234567890123456789 5000 production false {"action":"pay","amount":5000,"id":1234567890123456789} [{[finance] 1 []}] 10000 24h0m0s true`+"\n" {
		t.Error(got)
	}
	if needs := w.decide(customer(`"action": "read", "id": 7`)).Needs; !needs.SensitiveRead || needs.Authority() || needs.Consequential {
		t.Errorf("%+v", needs)
	}
	w.who.Agent = "reviewer"
	w.expect(t, "deny "+customer(`"action": "pay", "id": 7, "amount": 1`)+"\nallow "+customer(`"action": "read", "id": 7`))
}

func TestOperations(t *testing.T) { checkCustomers(t, newWorld(t, crm)) }

func TestTheDesignsExample(t *testing.T) {
	design, err := os.ReadFile("../../../shared/design.md")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("the design is absent")
	} else if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(design), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	checkCustomers(t, newWorld(t, example))
}

func TestTargetsAreOrdinaryEffects(t *testing.T) {
	newWorld(t, `
tools:
  open: {effect: read, target: "{path}"}
  doc: {effect: read, target: "docs/{name}"}
  save: {effect: write, target: "./docs/{name}"}
  ping: {effect: external, target: "https://{region}.example.test/v1"}
  note: {effect: write, input: {type: object, required: [n], properties: {n: {type: integer, maximum: 5}}}}
allow: [open, doc, save, ping, note]
deny: [Read(docs/secret.md), Connect(prod.example.test)]
`).expect(t, `
		allow open {"path": "docs/guide.md"}
		deny open {"path": "docs/secret.md"}
		ask open {"path": ".env"}
		allow doc {"name": "guide.md"}
		deny doc {"name": "secret.md"}
		deny open {"path": "docs/secret.md/a://b"}
		allow save {"name": "new.md"}
		deny save {"name": "secret.md"}
		allow ping {"region": "dev"}
		deny ping {"region": "PROD"}
		deny ping {"region": "other.test#"}
		allow note {"n": 5.0}
		deny note {"n": 6}
		deny note {}`)
}

func TestTermsOnAnyRule(t *testing.T) {
	w := newWorld(t, `
allow:
  - {rule: Bash(mytool *), when: args.timeout < 10}
  - {rule: Bash(ship *), grant: required}
  - {rule: Edit(apps/**), when: user == "ana"}
  - {rule: Bash(broken), when: "1 <"}
ask:
  - {rule: Bash(git push *), approvers: [ops], expires: 1h}
  - {rule: External(*), quorum: 2, evidence: [ticket], expires: 2m}
deny:
  - {rule: Read(docs/secret.md), when: user != "ana"}
budgets: [{rule: Bash(git push *), count: 3, per: 1d}]
`)
	w.expect(t, `
		allow ls
		allow Bash {"command": "mytool x", "timeout": 5}
		pass Bash {"command": "mytool x", "timeout": 50}
		deny Bash {"command": "mytool x", "timeout": "5"}
		deny mytool x
		deny broken
		deny ship it
		deny cat docs/secret.md
		pass touch apps/x`)
	w.who.User, w.who.Grant = "ana", "g"
	w.expect(t, "allow ship it\nallow cat docs/secret.md\nallow touch apps/x")
	if needs := w.decide("sh -c 'git -C . push'").Needs; fmt.Sprint(needs.Approvals) != "[{[ops] 1 []} {[] 2 [ticket]}]" || needs.Expires != action.Span(2*time.Minute) || len(needs.Budgets) != 1 {
		t.Errorf("%+v", needs)
	}
	if faults := w.policy.Lint(); len(faults) != 1 || faults[0].Source.String() != "policy:6:32" {
		t.Error(faults)
	}
}

func TestAPlainAskHidesNoApprovers(t *testing.T) {
	for _, name := range []string{"guide.md", "secret.md"} {
		w := newWorld(t, "ask: [Read(*.md), {rule: Read("+name+"), approvers: [legal]}]")
		if d := w.decide("grep -r x docs"); len(d.Needs.Approvals) != 1 {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestKindsOfCall(t *testing.T) {
	w := newWorld(t, "tools: {look: {effect: read, target: 'ticket/{id}'}}\nallow: [Read(./.env)]")
	w.who.Dispatched = true
	for call, want := range map[string]string{
		"ls": "", "cat .env": "sensitive", "cat ~/.ssh/id_dummy": "sensitive", "cat .env.example": "", "touch x": "consequential", "git push": "outbound consequential",
		`WebFetch {"url": "https://example.test"}`: "outbound", `look {"id": 1}`: "safe", `send_mail {"n": 1}`: "outbound consequential",
	} {
		n, got := w.decide(call).Needs, []string{}
		for i, is := range []bool{n.Outbound, n.Consequential, n.SensitiveRead, n.SafeRead} {
			if is {
				got = append(got, []string{"outbound", "consequential", "sensitive", "safe"}[i])
			}
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %v, want %s", call, got, want)
		}
	}
}

func TestVersion(t *testing.T) {
	version := newWorld(t, crm).policy.Version()
	if newWorld(t, "# a comment\n"+crm).policy.Version() != version {
		t.Error("a comment changes the version")
	}
	for old, changed := range map[string]string{"<= 100": "<= 101", "finance": "sales", "10000": "10001", "production": "staging"} {
		if newWorld(t, strings.Replace(crm, old, changed, 1)).policy.Version() == version {
			t.Errorf("%s keeps the version", changed)
		}
	}
}

func TestScopes(t *testing.T) {
	w := newWorld(t, crm)
	if err := os.Symlink("../web", w.set.Project+"/apps/api/link"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ scope, within, outside []string }{
		{
			[]string{"Edit(apps/api/**)", "Bash(go test *)"},
			[]string{"cat docs/guide.md", "git status", "cd apps/api && sed -i s/a/b/ a.go", "rm apps/api/a.go", "go test ./...", `Write {"file_path": "apps/api/n"}`, `TodoWrite {}`},
			[]string{
				"touch apps/web/x", "go test > out", "mv apps/web/b.js apps/api/", "touch apps/api/link/x", "touch apps/api/../x", "touch $F", "mytool", "git push",
				"cat ~/notes", "rm -rf /tmp", "curl example.test", `Edit {"file_path": "docs/guide.md"}`, customer(`"action": "read", "id": 7`),
			},
		},
		{[]string{"Bash", "Edit(apps/api/**)"}, []string{"mytool"}, []string{"echo > x"}},
		{[]string{"Read(apps/**)"}, []string{"cat apps/web/b.js"}, []string{"cat docs/guide.md", "grep -r x .", "touch apps/x"}},
		{
			[]string{`{rule: mcp__crm__manage_customer, operation: pay, when: amount <= 50}`},
			[]string{customer(`"action": "pay", "id": 7, "amount": 50`)},
			[]string{customer(`"action": "pay", "id": 7, "amount": 51`), customer(`"action": "read", "id": 7`)},
		},
	} {
		scope, err := w.policy.Scope(c.scope, "")
		if err != nil {
			t.Fatal(err)
		}
		for _, call := range slices.Concat(c.within, c.outside) {
			judge, req, _ := w.understand(call)
			if err := judge.Within(scope, req); (err == nil) != slices.Contains(c.within, call) {
				t.Errorf("%s in %s: %v", call, c.scope, err)
			}
		}
	}
}

func TestNarrower(t *testing.T) {
	p := newWorld(t, crm).policy
	parent, _ := p.Scope([]string{"Edit(apps/**)", "Bash(git *)", "mcp__docs", "{rule: mcp__crm__manage_customer, when: amount <= 100}"}, "")
	for entry, want := range map[string]bool{
		"Edit(apps/**)": true, "Edit(apps/api/*.go)": true, "Read(docs/**)": true, "Bash(git log *)": true, "mcp__docs__find": true,
		"{rule: mcp__crm__manage_customer, operation: pay, when: amount <= 50}": true,
		"Edit(./**)": false, "Edit(apps2/**)": false, "Edit(a.go)": false, "Read(~/**)": false, "Bash": false, "Bash(gitk)": false, "mcp__crm__manage_customer": false, "*": false,
	} {
		child, err := p.Scope([]string{entry}, "")
		if err != nil || (child.Narrower(parent) == nil) != want {
			t.Errorf("%s: want %t (%v)", entry, want, err)
		}
	}
}
