// Package peers times a decision beside cedar-go's, on equivalent rules. It is a
// module of its own so that Verge does not depend on its peers.
//
//	go test -bench . -benchtime 200ms
package peers

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cedar-policy/cedar-go"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/policy"
	"github.com/verge/verge/internal/reach"
	"github.com/verge/verge/internal/tool"
	"github.com/verge/verge/internal/tree"
)

// shape is a family of rules, in both languages. In each text, # stands for the
// rule's number. Every tenth rule denies, and the others allow.
type shape struct {
	name         string
	verge, cedar string
	// operation describes one operation of the tool, if it has a description.
	operation string
	// tool and input are the call that a rule matches, and action is Cedar's name for it.
	tool, input, action string
}

var shapes = []shape{
	{
		name: "tools", verge: `{rule: mcp__s__t#, when: args.amount <= 100}`,
		cedar: `(principal, action == Action::"t#", resource) when { context.amount <= 100 };`,
		tool:  "mcp__s__t#", input: `{"id": "7", "amount": 50}`, action: "t#",
	},
	{
		name: "operations", verge: `{rule: mcp__s__t, operation: op#, when: args.amount <= 100}`,
		cedar:     `(principal, action == Action::"op#", resource) when { context.amount <= 100 };`,
		operation: `op#: {effect: external, target: "customer/{id}", amount: amount}`,
		tool:      "mcp__s__t", input: `{"action": "op#", "id": "7", "amount": 50}`, action: "op#",
	},
	{
		name: "paths", verge: `Edit(apps/a#/**)`,
		cedar: `(principal, action == Action::"Write", resource) when { context.file_path like "/project/apps/a#/*" };`,
		tool:  "Write", input: `{"file_path": "/project/apps/a#/main.go"}`, action: "Write",
	},
}

func numbered(text string, i int) string { return strings.ReplaceAll(text, "#", fmt.Sprint(i)) }

// engine decides on the call that rule i matches. Prepare returns the step from a
// prepared request to the verdict, and whole the way there from JSON.
type engine struct {
	name           string
	prepare, whole func(i int) func() bool
}

func (s shape) onVerge(t testing.TB, rules int) engine {
	var lists [2]strings.Builder
	var tools strings.Builder
	for i := range rules {
		lists[min(i%10, 1)].WriteString("\n  - " + numbered(s.verge, i))
		tools.WriteString("\n      " + numbered(s.operation, i))
	}
	text := "deny:" + lists[0].String() + "\nallow:" + lists[1].String()
	if s.operation != "" {
		text += "\ntools:\n  mcp__s__t:\n    operation: action\n    operations:" + tools.String()
	}
	set := config.Build(config.Places{}, "/project", config.Inline{Text: text})
	p := policy.Compile(set, "", tree.New(set.Places.Home).Real)
	if len(p.Problems()) > 0 {
		t.Fatal(p.Problems())
	}
	call := func(i int) action.Call {
		return action.Call{Tool: numbered(s.tool, i), Input: []byte(numbered(s.input, i)), Dir: set.Project, Mode: action.ModeDefault}
	}
	understand := func(call action.Call) (*policy.Judge, *policy.Request) {
		judge := p.For(call, nil)
		recorder := &reach.Recorder{View: tree.New(set.Places.Home), Project: set.Project, Guard: judge}
		req, err := tool.Understand(tool.Context{Recorder: recorder, Catalog: p.Catalog(), Config: set}, call)
		if err != nil {
			t.Fatal(err)
		}
		return judge, req
	}
	return engine{"verge", func(i int) func() bool {
		// The judge keeps the parsed arguments, as Cedar's request does, and no verdict.
		judge, req := understand(call(i))
		return func() bool { return judge.Decide(req).Verdict == action.Allow }
	}, func(i int) func() bool {
		call := call(i)
		return func() bool {
			judge, req := understand(call)
			return judge.Decide(req).Verdict == action.Allow
		}
	}}
}

func (s shape) onCedar(t testing.TB, rules int) engine {
	var text strings.Builder
	for i := range rules {
		text.WriteString([]string{"forbid ", "permit "}[min(i%10, 1)] + numbered(s.cedar, i) + "\n")
	}
	set, err := cedar.NewPolicySetFromBytes("policy", []byte(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	entities := cedar.EntityMap{}
	request := func(name string, input []byte) cedar.Request {
		req := cedar.Request{Principal: cedar.NewEntityUID("Agent", "a"), Action: cedar.NewEntityUID("Action", cedar.String(name)), Resource: cedar.NewEntityUID("Tool", "t")}
		if err := json.Unmarshal(input, &req.Context); err != nil {
			t.Fatal(err)
		}
		return req
	}
	allows := func(req cedar.Request) bool {
		verdict, _ := cedar.Authorize(set, entities, req)
		return verdict == cedar.Allow
	}
	return engine{"cedar", func(i int) func() bool {
		req := request(numbered(s.action, i), []byte(numbered(s.input, i)))
		return func() bool { return allows(req) }
	}, func(i int) func() bool {
		name, input := numbered(s.action, i), []byte(numbered(s.input, i))
		return func() bool { return allows(request(name, input)) }
	}}
}

func TestTheRulesAreEquivalent(t *testing.T) {
	for _, s := range shapes {
		for _, e := range []engine{s.onVerge(t, 100), s.onCedar(t, 100)} {
			for i := range 100 {
				if want := i%10 != 0; e.prepare(i)() != want || e.whole(i)() != want {
					t.Errorf("%s on %s: rule %d", e.name, s.name, i)
				}
			}
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	for _, s := range shapes {
		for _, rules := range []int{100, 10_000} {
			for _, e := range []engine{s.onVerge(b, rules), s.onCedar(b, rules)} {
				for i, decide := range []func() bool{e.prepare(rules/2 + 1), e.whole(rules/2 + 1)} {
					b.Run(fmt.Sprintf("%s/%d/%s/%s", s.name, rules, []string{"prepared", "json"}[i], e.name), func(b *testing.B) {
						decide() // what is compiled at first use is not timed, on either side
						for b.Loop() {
							if !decide() {
								b.Fatal("not allowed")
							}
						}
					})
				}
			}
		}
	}
}
