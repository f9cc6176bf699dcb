//go:build unix

package gateway

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/testenv"
)

func TestHeldCallRunsOnApproval(t *testing.T) {
	allSides(t, func(t *testing.T, s sides) {
		c := newWorld(t, policy).connect(s)
		c.send(toolCall("other", `{}`))
		id := c.awaitApproval()
		c.expect(`{"jsonrpc":"2.0","id":2,"method":"ping"}`, `"id":2,"result"`)
		c.wantReceived(`"name":"other"`, 0)
		c.verge("approve", "--yes", id)
		testenv.Find(c, c.next(), done)
	})
}

func TestRetryJoinsTheApproval(t *testing.T) {
	c := newWorld(t, policy).connect(sides{}, "--hold", "50ms")
	id := c.expect(toolCall("pay", `{"a":1,"b":2}`), pending)
	c.expect(toolCall("pay", `{"b":2.0,"a":1}`), `"approval":"`+id)
	c.verge("approve", "--yes", id)
	c.wantReceived(`"pay"`, 0)
	c.expect(toolCall("pay", `{"a":1,"b":2}`), done)
	c.expect(toolCall("pay", `{"a":1,"b":2}`), pending)
	c.wantReceived(`"pay"`, 1)
}

func TestStaleApproval(t *testing.T) {
	t.Parallel()
	const call = `{"amount":10}`
	for name, spoil := range map[string]func(c *client) (arguments string){
		"other arguments": func(*client) string { return `{"amount":11}` },
		"changed policy": func(c *client) string {
			c.write(".config/verge/policy.yaml", strings.Replace(policy, "effect: external", "effect: delete", 1))
			return call
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newWorld(t, policy).connect(sides{}, "--hold", "0s")
			id := c.expect(toolCall("pay", call), pending)
			c.verge("approve", "--yes", id)
			if c.expect(toolCall("pay", spoil(c)), pending) == id {
				t.Error("the call waits for the old approval")
			}
			c.wantReceived(`"pay"`, 0)
		})
	}
	t.Run("expired", func(t *testing.T) {
		c := newWorld(t, `{version: 1, ask: [{rule: mcp__s__pay, expires: 4s}]}`).connect(sides{}, "--hold", "0s")
		c.verge("approve", "--yes", c.expect(toolCall("pay", call), pending))
		time.Sleep(4 * time.Second)
		c.expect(toolCall("pay", call), pending)
		c.wantReceived(`"pay"`, 0)
	})
}

func TestAmbiguousTimeout(t *testing.T) {
	allSides(t, func(t *testing.T, s sides) {
		w := newWorld(t, policy)
		c := w.connect(s, "--timeout", "3s")
		stall := toolCall("act", `{"do":"stall"}`)
		id := c.expect(stall, `no answer within 3s.*`+unknown)
		c.expect(stall, `verge reconcile.*`+denied)
		testenv.Eventually(w, "the server heard of the cancellation", func() bool { return w.received("notifications/cancelled") == 1 })
		c.expect(toolCall("act", `{}`), done)
		w.wantReceived(`"stall"`, 1)

		w.verge("reconcile", id, "--failed")
		c.send(stall)
		testenv.Eventually(w, "the retry ran", func() bool { return w.received(`"stall"`) == 2 })
	})
}

func TestAbandonedCallNeverRuns(t *testing.T) {
	t.Parallel()
	cancel := func(c *client) {
		c.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	}
	for name, try := range map[string]struct {
		sides
		leave func(*client)
	}{
		"cancelled":           {sides{}, cancel},
		"cancelled over HTTP": {sides{client: true}, cancel},
		"end of input":        {sides{}, func(c *client) { c.stdin.Close() }},
	} {
		t.Run(name, func(t *testing.T) {
			c := newWorld(t, policy).connect(try.sides)
			c.send(toolCall("pay", `{}`))
			id := c.awaitApproval()
			try.leave(c)
			testenv.Eventually(c, "the wait ended", func() bool { return strings.Contains(c.verge("log", "--json"), "stopped waiting") })
			c.verge("approve", "--yes", id)
			testenv.Find(c, c.verge("approvals", "--all", "--json"), `"state":"approved"`)
			c.wantReceived(`"pay"`, 0)
		})
	}
}

func TestFollowUpContinuesTheCall(t *testing.T) {
	c := newWorld(t, policy).connect(sides{}, "--hold", "0s")
	first := toolCall("pay", `{"do":"input"}`)
	const state = `,"requestState":"s1","inputResponses":{"q":{"action":"accept"}}`
	c.verge("approve", "--yes", c.expect(first, pending))
	c.expect(first, `input_required`)
	c.expect(toolCall("pay", `{"do":"input","amount":1000}`, state), pending)
	c.expect(toolCall("pay", `{"do":"input"}`, state), done)
	c.expect(toolCall("pay", `{"do":"input"}`, state), pending)
	c.wantReceived(`"pay"`, 2)
}

func TestTaskIsNoOutcome(t *testing.T) {
	c := newWorld(t, policy).connect(sides{})
	receipts := func() int {
		return strings.Count(c.verge("log", "--json", "--tool", "mcp__s__act"), `"kind":"receipt"`)
	}
	c.expect(toolCall("act", `{"do":"task"}`), `"taskId":"t1"`)
	if receipts() != 0 {
		t.Fatal("a running task has a receipt")
	}
	c.expect(request("tasks/get", `{"taskId":"t1"}`), `completed`)
	testenv.Eventually(c, "the task had its receipt", func() bool { return receipts() == 1 })
}

func TestServersErrorIsNoSuccess(t *testing.T) {
	w := newWorld(t, policy+"budgets: [{rule: mcp__s__act, count: 5, per: 1h}]\n")
	c := w.connect(sides{})
	for _, do := range []string{"err", "err", "fault", "fault"} { // a retry is decided afresh
		c.expect(toolCall("act", `{"do":"`+do+`"}`), `no such row`)
	}
	c.expect(toolCall("act", `{"do":"task"}`), `"taskId":"t1"`)
	c.expect(request("tasks/cancel", `{"taskId":"t1"}`), `cancelled`)
	c.expect(toolCall("act", `{}`), `budget.*`+denied) // each may have had its effect
	var log string
	testenv.Eventually(w, "all five were recorded as failed", func() bool {
		log = w.verge("log", "--json", "--tool", "mcp__s__act")
		return strings.Count(log, `"status":"failed"`) == 5
	})
	if strings.Contains(log, "succeeded") || strings.Contains(log, "no such row") {
		t.Error("the ledger has a success, or the tool's output:", log)
	}
}

func TestJoinedCallGetsTheServersError(t *testing.T) {
	w := newWorld(t, policy)
	c, call := w.connect(sides{}), toolCall("act", `{"do":"err later"}`)
	c.send(call)
	c.send(strings.Replace(call, `"id":1`, `"id":2`, 1))
	testenv.Eventually(w, "one call joined the other", func() bool { return strings.Contains(w.verge("log", "--json"), "joined") })
	w.write("project/go on", "")
	testenv.Find(w, c.next(), `no such row`)
	testenv.Find(w, c.next(), `no such row`)
	w.wantReceived(`"err later"`, 1)
}

func TestAskedOnceUnderAnotherName(t *testing.T) {
	w := newWorld(t, `{version: 1, ask: [mcp__s, mcp__inner], budgets: [{rule: mcp__s__pay, count: 1, per: 1h}]}`)
	c := w.connect(sides{}, "--hold", "0s", "--name", "inner")
	testenv.Find(w, w.hook("PreToolUse", "u1", "pay", `{}`), `"ask"`)
	c.expect(toolCall("other", `{}`, usedAs("u1")), pending)
	c.expect(toolCall("pay", `{}`, usedAs("u1")), done)
	c.expect(toolCall("pay", `{}`, usedAs("u1")), pending)
	testenv.Find(w, w.hook("PreToolUse", "u2", "pay", `{}`), `"deny".*budget`)
}

func TestGrant(t *testing.T) {
	w := newWorld(t, policy)
	id := testenv.Find(w, w.verge("grant", "--json", "--agent", "bot", "--scope", "mcp__s__act"), `"id":"(\w+)"`)
	c := w.connect(sides{}, "--grant", id)
	c.expect(toolCall("act", `{}`), done)
	c.expect(toolCall("look", `{}`), denied)
	w.verge("revoke", id)
	c.expect(toolCall("act", `{}`), `revoked.*`+denied)
}

// hook runs Verge's hook as the client would, from this process unless through is given.
func (w *world) hook(event, id, tool, arguments string, through ...string) string {
	cmd := w.command(append(through, w.self, "verge", "hook", "claude", "--home", w.home)...)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(
		`{"hook_event_name":%q,"session_id":"s1","tool_use_id":%q,"cwd":%q,"permission_mode":"default","tool_name":"mcp__s__%s","tool_input":%s}`,
		event, id, w.project, tool, arguments))
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func usedAs(id string) string { return `,"_meta":{"claudecode/toolUseId":"` + id + `"}` }

func TestAskedOnceBehindTheHook(t *testing.T) {
	for _, s := range []sides{{}, {client: true}} {
		t.Run(fmt.Sprint(s), func(t *testing.T) {
			if s.client && runtime.GOOS != "linux" {
				t.Skip("only Linux says which process holds a connection")
			}
			w := newWorld(t, policy)
			c := w.connect(s, "--hold", "0s", "--policy", w.write("more.yaml", `{version: 1, ask: [{rule: mcp__s__act, quorum: 2}]}`))
			c.expect(toolCall("pay", `{"n":1}`, usedAs("forged")), pending)

			testenv.Find(w, w.hook("PreToolUse", "u1", "pay", `{"n": 2}`), `"ask"`)
			c.expect(toolCall("pay", `{"n":3}`, usedAs("u1")), pending)
			c.expect(toolCall("other", `{"n":2}`, usedAs("u1")), pending)
			c.expect(toolCall("pay", `{"n":2}`, usedAs("u1")), done)
			c.expect(toolCall("pay", `{"n":2}`, usedAs("u1")), pending)

			// What the hook leaves to the client, the client has prompted for.
			testenv.Find(w, w.hook("PreToolUse", "u2", "other", `{}`), `^$`)
			c.expect(toolCall("other", `{}`, usedAs("u2")), done)

			// The gateway's own rules still hold.
			testenv.Find(w, w.hook("PreToolUse", "u3", "act", `{}`), `"allow"`)
			c.expect(toolCall("act", `{}`, usedAs("u3")), pending)

			// Another client's prompt may have been declined.
			testenv.Find(w, w.hook("PreToolUse", "u4", "pay", `{"n":4}`, "timeout", "60"), `"ask"`)
			c.expect(toolCall("pay", `{"n":4}`, usedAs("u4")), pending)
		})
	}
}

func TestBudgetCountsOnceBehindTheHook(t *testing.T) {
	w := newWorld(t, policy+"budgets: [{rule: mcp__s__act, count: 3, per: 1h}]\n")
	c := w.connect(sides{})
	for _, id := range []string{"u1", "u2", "u3"} {
		testenv.Find(w, w.hook("PreToolUse", id, "act", `{}`), `"allow"`)
		c.expect(toolCall("act", `{}`, usedAs(id)), done)
		testenv.Find(w, w.hook("PostToolUse", id, "act", `{}`), `^$`)
	}
	testenv.Find(w, w.hook("PreToolUse", "u4", "act", `{}`), `"deny".*budget`)
	c.expect(toolCall("act", `{}`, usedAs("u4")), `budget.*`+denied)
}
