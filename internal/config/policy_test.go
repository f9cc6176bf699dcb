package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestPolicy(t *testing.T) {
	const text = `version: 1
allow:
  - Bash(make test)
ask:
deny: &never
  - {rule: External(publish), reason: Releases go through CI.}
agents:
  reviewer: {deny: *never}
baseline:
  off: [force-push]
programs:
  ship:
    flags: -v
    subcommands:
      now: {args: read, external: deploy, plain: true}
`
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "---\n" + text} {
		s := newWorld(t, files{userPolicy: saved}).load()
		var got []string
		for _, r := range s.Rules {
			got = append(got, fmt.Sprintf("%d %s %s|%s|%s", r.Source.Column, r.Verdict, r.Text, r.Agent, r.Reason))
		}
		ship := s.Programs[0]
		now := ship.Subcommands[0]
		got = append(got, fmt.Sprint(s.Problems, texts(s.BaselineOff), []string{ship.Name, ship.Flags, now.Name, now.Args, now.External}, now.Plain, now.Trusted))
		wantList(t, got, "5 allow Bash(make test)||", "12 deny External(publish)||Releases go through CI.",
			"12 deny External(publish)|reviewer|Releases go through CI.", "[] [force-push] [ship -v now read deploy] true true")
	}
	if s := newWorld(t, files{userPolicy: "# nothing yet\n"}).load(); len(s.Problems) > 0 {
		t.Error(s.Problems)
	}
}

func TestBrokenPolicyKeepsItsDenies(t *testing.T) {
	const laughs = "\na: &a [x,x,x,x,x,x,x,x]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b,*b,*b,*b,*b]\nd: [*c,*c,*c,*c,*c,*c,*c,*c]"
	for text, want := range map[string]string{
		"denny: ['Bash(a: b)']":                                     `2:1 unknown key "denny" in the policy; the nearest valid key is "deny"`,
		"deny:\n- {rule: 'Bash(a: b)', resaon: x}":                  `3:24 unknown key "resaon" in a rule; the nearest valid key is "reason"`,
		"deny:\n- Bash(a: b)":                                       `3:3 YAML reads the ": "`,
		"deny: 'Bash(a: b)'":                                        "2:7 deny must be a list",
		"deny: ['Bash(a: b)', 7]":                                   "2:22 this entry holds no rule",
		"deny: ['Bash(a: b)']\ndeny: []":                            `3:1 the key "deny" is repeated`,
		"version: 2\ndeny: ['Bash(a: b)']":                          "2:10 this Verge reads version 1",
		"programs: {p: {plain: yes}}\ndeny: ['Bash(a: b)']":         "2:23 plain must be true or false",
		"deny:\n\t- 'Bash(a: b)' # why":                             "3:0 not valid YAML",
		"deny:\n  - rule: 'Bash(a: b)'\n    reason: no: never":      "4:0 not valid YAML",
		"deny: [{reason: Ask Bash, rule: 'Bash(a: b)'}]\n}":         "not valid YAML",
		"agents:\n  r: {deny: ['Bash(a: b)']}\n}":                   "not valid YAML",
		"deny: [\n  'Bash(a: b)',\n":                                "not valid YAML",
		"---\ndeny: ['Bash(a: b)']":                                 "3:1 not valid YAML: the file holds a second document",
		"agents:\n  r:\n    deny:\n    - 'Bash(a: b)'\n   x: 'y":    "not valid YAML",
		"deny: ['Bash(a: b)']\nprograms: &p {p: {subcommands: *p}}": "not valid YAML",
		"deny: ['Bash(a: b)']" + laughs:                             "aliases repeat too much",
	} {
		s := newWorld(t, files{userPolicy: "allow: [A]\n" + text}).load()
		wantList(t, inForce(s.Rules), "deny Bash(a: b)")
		if len(s.Problems) != 1 || !strings.Contains(place(s.Problems[0].Source)+" "+s.Problems[0].Message, want) {
			t.Errorf("%s: want %q, got %v", text, want, s.Problems)
		}
		if agent := s.Rules[len(s.Rules)-1].Agent; (agent == "r") != strings.HasPrefix(text, "agents") {
			t.Errorf("%s: the deny is for agent %q", text, agent)
		}
	}
}

// For each object of the schema, the parser knows the same keys, and takes
// the same kinds of value for each.
func TestSchemaMatchesParser(t *testing.T) {
	schema := readTree("../../docs/policy.schema.json")
	defs := schema.get("$defs")
	samples := map[string]string{"null": "null", "boolean": "true", "number": "1", "string": "x", "array": "[]", "object": "{}"}
	for _, object := range []struct {
		schema         *node
		keys, template string
	}{
		{schema, policyKeys, "{%s}"},
		{defs.get("rule"), ruleKeys, "ask: [{%s}]"},
		{defs.get("entry"), scopeKeys, "degraded: [{%s}]"},
		{defs.get("agent"), agentKeys, "agents: {a: {%s}}"},
		{defs.get("baseline"), baselineKeys, "baseline: {%s}"},
		{defs.get("program"), programKeys, "programs: {p: {%s}}"},
		{defs.get("sandbox"), sandboxKeys, "sandbox: {%s}"},
		{defs.get("server"), serverKeys, "servers: {s: {%s}}"},
		{defs.get("credential"), credentialKeys, "sandbox: {credentials: {T: {%s}}}"},
	} {
		var keys []string
		for _, property := range object.schema.get("properties").members() {
			key := property.key
			keys = append(keys, key)
			if ref := property.get("$ref"); ref != nil {
				property = defs.get(strings.TrimPrefix(ref.text, "#/$defs/"))
			}
			types := []string{property.get("type").str()}
			for _, name := range property.get("type").items() {
				types = append(types, name.text)
			}
			if property.get("const").is(kindNumber) {
				types = []string{"number"}
			}
			if types[0] == "integer" {
				types[0] = "number"
			}
			for name, sample := range samples {
				if key == "expires" && name == "string" {
					sample = "1h"
				}
				members := key + ": " + sample
				for _, required := range object.schema.get("required").items() {
					if required.text != key {
						members += ", " + required.text + ": x"
					}
				}
				var l layer
				if l.readPolicy(fmt.Sprintf(object.template, members)); l.broken() == slices.Contains(types, name) {
					t.Errorf("%s: the schema takes %q, and the parser says %v", members, types, l.problems)
				}
			}
		}
		wantList(t, keys, strings.Fields(object.keys)...)
		if !object.schema.get("additionalProperties").is(kindBool) {
			t.Errorf("the schema takes unknown keys beside %s", object.keys)
		}
	}
}
