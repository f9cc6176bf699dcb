package policy_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
)

// Laws 1 and 7 of docs/decisions.md, for rules with terms and for descriptions.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.checks", "600") != nil || flag.Set("rapid.nofailfile", "true") != nil || flag.Set("rapid.shrinktime", "3s") != nil {
		panic("rapid's flags have changed")
	}
	os.Exit(m.Run())
}

func oneOf(choices ...string) *rapid.Generator[string] { return rapid.SampledFrom(choices) }

var (
	anyTools = oneOf("",
		"tools: {mcp__b__t: {operation: op, operations: {get: {effect: read, target: '{path}'}, pay: {effect: external, amount: n}}}}\n",
		"tools: {mcp__b__t: {operation: op, effect: read, operations: {get: {}, pay: {}}}}\n",
	)
	anyCall = oneOf(
		`mcp__b__t {"op": "pay", "n": 5}`, `mcp__b__t {"op": "pay", "n": 500}`, `mcp__b__t {"op": "pay", "n": "5"}`, `mcp__b__t {"op": "get", "path": "docs/secret.md"}`,
		`Bash {"command": "git push", "n": 5}`, `Bash {"command": "grep -r x docs", "n": 500}`, "cat docs/secret.md", "git push",
	)
)

// drawRules returns lines of the form "LIST RULE".
func drawRules(t *rapid.T, lists ...string) []string {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		list := oneOf(lists...).Draw(t, "list")
		rule := oneOf("mcp__b__t", "mcp__b__t", "mcp__b", "Bash", "Bash(git *)", "Read(docs/**)", "Read(secret.md)", "External(*)").Draw(t, "rule") +
			oneOf("", "", ", operation: pay", ", operation: get").Draw(t, "operation") +
			oneOf("", "", ", when: args.n > 100", ", when: args.n <= 100", ", when: amount > 1").Draw(t, "when")
		if list == "ask" {
			rule += oneOf("", ", approvers: [a]", ", quorum: 2", ", grant: required").Draw(t, "demand")
		}
		return list + " {rule: " + rule + "}"
	}), 0, 5).Draw(t, "rules")
}

func policyText(rules []string) (text string) {
	for _, list := range []string{"allow", "ask", "deny"} {
		text += list + ":\n"
		for _, line := range rules {
			if rule, ok := strings.CutPrefix(line, list+" "); ok {
				text += "  - " + rule + "\n"
			}
		}
	}
	return text
}

// looser reports whether after lets through, or demands less, than before.
func looser(before, after action.Decision) bool {
	dropped := slices.ContainsFunc(before.Needs.Approvals, func(a action.Approval) bool {
		return !strings.Contains(fmt.Sprint(after.Needs.Approvals), fmt.Sprint(a))
	})
	return before.Verdict.Stricter(after.Verdict) || after.Verdict != action.Deny && (dropped || before.Needs.Outbound && !after.Needs.Outbound)
}

func TestLaw1WithTerms(t *testing.T) {
	places, project := newProject(t)
	rapid.Check(t, func(t *rapid.T) {
		tools, rules, call := anyTools.Draw(t, "tools"), drawRules(t, "allow", "allow", "ask", "deny"), anyCall.Draw(t, "call")
		judge := func(rules []string) action.Decision {
			rules = rapid.Permutation(rules).Draw(t, "order")
			cut := rapid.IntRange(0, len(rules)).Draw(t, "cut")
			w := compile(config.Build(places, project, config.Inline{Name: "a", Text: tools + policyText(rules[:cut])}, config.Inline{Name: "b", Text: policyText(rules[cut:])}))
			if len(w.policy.Problems()) > 0 {
				t.Fatal(w.policy.Problems())
			}
			return w.decide(call)
		}
		before := judge(rules)
		if again := judge(rules); looser(before, again) || looser(again, before) {
			t.Fatalf("source or order changed %+v to %+v", before, again)
		}
		if after := judge(append(rules, drawRules(t, "ask", "deny")...)); looser(before, after) {
			t.Fatalf("more asks and denies loosened %+v to %+v", before, after)
		}
	})
}

func TestLaw7WithDescriptions(outer *testing.T) {
	places, project := newProject(outer)
	rapid.Check(outer, func(t *rapid.T) {
		write(outer, places.User+"/policy.yaml", anyTools.Draw(t, "user's tools")+policyText(drawRules(t, "allow", "ask", "deny")))
		call := anyCall.Draw(t, "call")
		write(outer, project+"/.verge/policy.yaml", "")
		alone := compile(config.Load(places, project)).decide(call)
		write(outer, project+"/.verge/policy.yaml", "degraded: [Bash]\n"+anyTools.Draw(t, "repository's tools")+policyText(drawRules(t, "allow", "ask", "deny")))
		w := compile(config.Load(places, project))
		if got := w.decide(call); looser(alone, got) || got.Needs.SafeRead && !alone.Needs.SafeRead && alone.Verdict != action.Deny || w.policy.Degraded() != nil {
			t.Fatalf("an untrusted file loosened %+v to %+v", alone, got)
		}
	})
}

func TestTrustIsBoundToDescriptionsAndTerms(t *testing.T) {
	places, project := newProject(t)
	verdict := func(text string) action.Verdict {
		write(t, project+"/.verge/policy.yaml", text)
		return compile(config.Load(places, project)).decide(customer(`"action": "read", "id": 7`)).Verdict
	}
	before := verdict(crm)
	if err := config.Trust(places, project); err != nil || before != action.Pass || verdict(crm) != action.Allow {
		t.Fatal(err, before, verdict(crm))
	}
	for old, changed := range map[string]string{"<= 100": "<= 900", "sensitive: true": "sensitive: false", "[finance]": "[finance], expires: 9h", "agents:": "degraded: [Bash]\nagents:"} {
		if got := verdict(strings.Replace(crm, old, changed, 1)); got != action.Pass {
			t.Errorf("trust outlasts %q: %s", changed, got)
		}
	}
}
