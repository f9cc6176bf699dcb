package config

import (
	"strings"
	"testing"
)

func TestSchemaHasTheKeysOfOperations(t *testing.T) {
	defs := readTree("../../docs/policy.schema.json").get("$defs")
	for name, want := range map[string]string{"tool": toolKeys, "operation": operationKeys, "budget": budgetKeys} {
		var keys []string
		for _, property := range defs.get(name).get("properties").members() {
			keys = append(keys, property.key)
		}
		wantList(t, keys, strings.Fields(want)...)
	}
}

func TestFaultsInOperations(t *testing.T) {
	for text, want := range map[string]string{
		"tools: {t: {effect: eat}}":                                        "no valid effect",
		"tools: {t: {effect: read, target: {id}}}":                         "braces of this target",
		"tools: {t: {effect: read, target: 'a/{id'}}":                      "unpaired",
		"tools: {t: {operations: {a: {effect: read}, b: {effect: read}}}}": "no argument that selects",
		"tools: {t: {operation: op, effect: read}}":                        "a name of its own",
		"tools: {t: {effect: read, sensitve: true}}":                       `nearest valid key is "sensitive"`,
		"allow: [{rule: t, approvers: [a]}]":                               "only an ask rule",
		"deny: [{rule: t, grant: required}]":                               "no grant lifts",
		"ask: [{rule: t, quorum: 0}]":                                      "whole number",
		"ask: [{rule: t, expires: soon}]":                                  "length of time",
		"ask: [{rule: t, when: ''}]":                                       "when is empty",
		"deny: [{rule: 'Read(!a)', when: 'true'}]":                         "takes no other keys",
		"budgets: [{rule: t, count: 1}]":                                   "needs per",
		"budgets: [{rule: t, amount: -1, per: 1h}]":                        "zero or more",
		"budgets: [{rule: t, amount: .inf, per: 1h}]":                      "zero or more",
	} {
		problems := Build(Places{}, "/project", Inline{Text: text}).Problems
		if len(problems) == 0 || !strings.Contains(problems[0].Message, want) || problems[0].Source.Line != 1 {
			t.Errorf("%s: want %q, got %v", text, want, problems)
		}
	}
}
