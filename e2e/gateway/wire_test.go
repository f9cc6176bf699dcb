//go:build unix

package gateway

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

func TestPassesAsDecided(t *testing.T) {
	allSides(t, func(t *testing.T, s sides) {
		c := newWorld(t, policy).connect(s)
		for _, id := range []string{"0", "9007199254740993", `"a"`} {
			c.send(`{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"act","arguments":{"z":9007199254740993,"a":"\u0041"},"x":1.0}}`)
			if got, want := c.next(), `{"jsonrpc":"2.0","id":`+id+`,"result":`+oddResult+`}`; got != want {
				t.Fatalf("got  %s\nwant %s", got, want)
			}
		}
		c.wantReceived(`"params":{"name":"act","arguments":{"a":"A","z":9007199254740993},"x":1.0}}`, 3)

		c.expect(toolCall("look", `{"path":"notes"}`), done)
		c.expect(toolCall("look", `{"path":"./x/../.env"}`), `Read\(\./\.env\).*`+denied)
		c.expect(toolCall("drop", `{}`), denied)
		c.expect(toolCall("DROP", `{}`), `-32602`)
		c.expect(request("tools/list", `{}`), `"tools":\[\{"name":"look","inputSchema":\{"type":"object"\}\}\],"nextCursor":"2","ttlMs":60000,"cacheScope":"private"`)
		c.expect(request("tools/list", `{"cursor":"2"}`), `"act".*"pay".*"other"`)
		c.wantReceived(".env", 0)
		c.wantReceived(`"drop"`, 0)
		c.verge("log", "verify")
	})
}

func TestPolicyChangeHoldsAtOnce(t *testing.T) {
	c := newWorld(t, policy).connect(sides{})
	for range 5 {
		c.expect(toolCall("look", `{}`), done)
		c.write("project/.claude/settings.local.json", `{"permissions": {"deny": ["mcp__s"]}}`)
		c.expect(toolCall("look", `{}`), denied)
		c.expect(request("resources/list", `{}`), `"resources":\[\]`)
		c.expect(request("resources/read", `{"uri":"note://one"}`), `-31403`)
		c.must(os.Remove(c.project + "/.claude/settings.local.json"))
	}
}

func TestOtherMethods(t *testing.T) {
	c := newWorld(t, `{version: 1, allow: [mcp__s__act], deny: [mcp__s__sampling/createMessage, "mcp__s__prompts/get(name:secret)"]}`).connect(sides{}, "--hold", "0s")
	env := `"file://` + c.project + `/.env"`
	c.expect(request("resources/list", `{}`), `note://one`)
	c.expect(request("resources/read", `{"uri":"note://one"}`), done)
	c.expect(request("resources/read", `{"uri":`+env+`}`), `-31403.*Read\(\./\.env\)`)
	c.expect(request("resources/subscribe", `{"uri":`+env+`}`), `-31403`)
	c.expect(request("subscriptions/listen", `{"notifications":{"resourceSubscriptions":[`+env+`]}}`), `-31403`)
	c.expect(request("prompts/get", `{"name":"plain"}`), done)
	c.expect(request("prompts/get", `{"name":"secret"}`), `-31403`)
	c.expect(request("prompts/get", `{"name":"plain","arguments":{"path":".env"}}`), `-31403`)
	c.wantReceived(".env", 0)

	c.verge("approve", "--yes", c.expect(request("admin/reset", `{}`), `-31403.*"approval":"(\w+)"`))
	c.wantReceived("admin/reset", 0)
	c.expect(request("admin/reset", `{}`), done)

	c.expect(toolCall("act", `{"do":"ask","method":"sampling/createMessage"}`), `"answer":.*-31403`)
	c.expect(toolCall("act", `{"do":"ask","method":"roots/list"}`), `"id":0,"method":"roots/list"`)
	inside := `{"uri":"file://` + c.project + `"}`
	c.expect(`{"jsonrpc":"2.0","id":0,"result":{"roots":[{"uri":"file:///"},`+inside+`,{"uri":`+env+`}]}}`, `"answer"`)
	c.wantReceived(`"roots":[`+inside+`]`, 1)
}

func TestBadClient(t *testing.T) {
	for _, s := range []sides{{}, {client: true}} {
		t.Run(fmt.Sprint(s), func(t *testing.T) {
			c := newWorld(t, `{version: 1, allow: [mcp__s]}`).connect(s)
			c.expect(`smuggled`, `"id":null.*-32700`)
			c.expect(`[`+toolCall("act", `{"smuggled":1}`)+`]`, `-32600.*batches`)
			c.expect(toolCall("act", `{}`, `,"NAME":"smuggled"`), `"id":1.*-32600`)
			c.expect(toolCall("act", `{"smuggled":1,"smuggled":2}`), `"id":1.*-32600.*duplicate`)
			c.expect(toolCall("act", `{"path":"smuggled","Path":"b"}`), `-32602.*letter case`)
			const idLast = `{"method":"tools/call","params":{"name":"act","arguments":{"id":8,"smuggled":"%s"}},"jsonrpc":"2.0","id":7}`
			c.expect(fmt.Sprintf(idLast, `\ud800`), `"id":7.*-32700`)
			if !s.client {
				c.expect(fmt.Sprintf(idLast, strings.Repeat("x", 17<<20)), `"id":7.*limit of 16 MiB`)
			}
			c.expect(toolCall("act", `["smuggled"]`), `-32602`)
			c.expect(request("Tools/Call", `{"name":"smuggled"}`), `-32601`)
			c.expect(toolCall("act", `{"smuggled":"`+strings.Repeat("x", 16<<20)+`"}`), `"id":1.*limit of 16 MiB`)
			c.send(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"act","arguments":{"smuggled":1}}}`)
			c.send(`{"jsonrpc":"2.0","id":5,"result":{"smuggled":1}}`)
			c.expect(toolCall("act", `{}`), done)
			c.wantReceived("smuggled", 0)
			testenv.Find(c, c.verge("log", "--json"), "unreadable MCP message")
		})
	}
}

func TestToolsThatRulesCannotTellApart(t *testing.T) {
	c := newWorld(t, `{version: 1, allow: [mcp__s__get_it, mcp__s__put_it]}`).connect(sides{})
	c.expect(toolCall("get_it", `{}`), done)
	c.expect(toolCall("put.it", `{}`), done)
	c.expect(toolCall("get.it", `{}`), `cannot tell.*`+denied)
	c.wantReceived("get.it", 0)
}

func TestSecretInATargetStaysOutOfTheLedger(t *testing.T) {
	w := newWorld(t, `version: 1
tools:
  mcp__s__look: {effect: read, target: "item/{id}/{token}"}
  mcp__s__pay: {effect: external, target: "item/{id}/{auth.password}"}
  mcp__s__act: {effect: connect, target: "https://{api_key}.example.com/"}
  mcp__s__other: {effect: write, target: "./out/{token}"}
deny: [mcp__s__other]
`)
	c := w.connect(sides{}, "--hold", "0s")
	c.expect(toolCall("look", `{"id":"seen","token":"Q-Z"}`), done)
	c.expect(toolCall("look", `{"id":"seen","token":"`+strings.Repeat("Q-Z", 2000)+`"}`), done)
	c.expect(toolCall("other", `{"token":"Q-Z"}`), denied)
	c.expect(toolCall("act", `{"api_key":"Q-Z"}`), pending)
	pay := toolCall("pay", `{"id":"seen","auth":{"password":"Q-Z"}}`)
	c.verge("approve", "--yes", c.expect(pay, pending))
	c.expect(toolCall("pay", `{"id":"seen","auth":{"password":"Q-Z2"}}`), pending)
	c.expect(pay, done)
	c.wantReceived(`"password":"Q-Z"`, 1)
	log := c.verge("log", "--json")
	if testenv.Find(c, log, `item/seen/\[redacted\]`); strings.Contains(strings.ToUpper(log), "Q-Z") {
		t.Errorf("the secret is in:\n%s", log)
	}
}

func TestBadServer(t *testing.T) {
	allSides(t, func(t *testing.T, s sides) {
		c := newWorld(t, policy).connect(s)
		c.expect(toolCall("look", `{"do":"noise"}`), done)
		c.expect(toolCall("look", `{"do":"garble"}`), `not valid.*"status":"failed"`)
		if !s.server {
			c.expect(toolCall("look", `{"do":"prefix"}`), `other text`)
		}
		if !s.client {
			c.expect(toolCall("look", `{"do":"flood"}`), `limit of 64 MiB`)
		}
		c.expect(toolCall("look", `{"do":"die"}`), `"status":"failed"`)
		c.expect(toolCall("act", `{"do":"die"}`), unknown)
		c.expect(toolCall("act", `{"do":"die"}`), denied)
		c.wantReceived(`"die"`, 2)
		c.expect(toolCall("look", `{}`), done)
		if !s.server {
			c.wantReceived(`"initialize"`, 3)
		}
		for range 2 {
			c.expect(toolCall("act", `{"do":"invalid"}`), `"code":-32602,"message":"bad input"`)
		}
	})
}

func TestServerThatReadsNothing(t *testing.T) {
	c := newWorld(t, policy).launch(false, "--timeout", "1s", "--", "sleep", "120")
	c.expect(request("prompts/get", `{"name":"`+strings.Repeat("x", 1<<20)+`"}`), `stopped reading`)
	c.expect(request("ping", `{}`), `no answer within 1s`)
}

func TestRequestsBeforeTheEndOfInputAreAnswered(t *testing.T) {
	w := newWorld(t, policy)
	c := w.launch(false, "--", w.self, "server", "received")
	c.send(initialize + "\r\n\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + toolCall("look", `{}`))
	w.must(c.stdin.Close())
	testenv.Find(w, c.next(), `serverInfo`)
	testenv.Find(w, c.next(), done)
	w.must(c.cmd.Wait())
}

func TestChildrenEndWithTheGateway(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*client) error{
		"end of input": func(c *client) error { return c.stdin.Close() },
		"TERM":         func(c *client) error { return c.cmd.Process.Signal(syscall.SIGTERM) },
		"KILL":         func(c *client) error { return c.cmd.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			c := newWorld(t, policy).connect(sides{})
			pids := strings.Split(c.expect(toolCall("act", `{"do":"spawn"}`), `"pids":\[(.*)\]`), ",")
			running := func(pid string) bool {
				id, _ := strconv.Atoi(pid)
				stat, _ := os.ReadFile("/proc/" + pid + "/stat") // nobody may be there to reap it
				return syscall.Kill(id, 0) == nil && !strings.Contains(string(stat), ") Z ")
			}
			if !running(pids[0]) || !running(pids[1]) || !running(pids[2]) {
				t.Fatal("the server and its child do not run:", pids)
			}
			c.must(end(c))
			testenv.Eventually(c, "the server and its child ended", func() bool { return !running(pids[0]) && !running(pids[1]) && !running(pids[2]) })
		})
	}
}

func TestIDAnsweredAsAString(t *testing.T) {
	allSides(t, func(t *testing.T, s sides) {
		newWorld(t, policy).connect(s, "--timeout", "20s").expect(toolCall("look", `{"do":"quote"}`), `"id":1,.*`+done)
	})
}

func TestChangedLaunchIsNotStarted(t *testing.T) {
	w := newWorld(t, policy)
	w.connect(sides{}).expect(toolCall("look", `{}`), done)
	changed := []string{"--", "/bin/sh", "-c", `: > started; exec "$0" server received`, w.self}
	out, err := w.vergeCommand(append([]string{"gateway", "--name", "s"}, changed...)...).CombinedOutput()
	testenv.Find(w, string(out), `was not started.*verge pins accept s`)
	if _, missing := os.Stat(w.project + "/started"); err == nil || missing == nil {
		t.Fatalf("the gateway ended with %v, and looking for the command's file gave %v", err, missing)
	}
	testenv.Find(w, w.verge("pins", "accept", "s", "--yes"), `> started`)
	w.launch(false, changed...).expect(toolCall("look", `{}`), done)
}

func TestHTTPGuards(t *testing.T) {
	w := newWorld(t, policy)
	const token = "dummy-token-of-some-length"
	c := w.launch(true, "--token-file", w.write("token", "\uFEFF"+token+"\r\n"), "--", w.self, "server", "received")
	stateless := toolCall("look", `{}`, `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`)
	for _, try := range []struct {
		status  int
		body    string
		headers []string
	}{
		{http.StatusUnauthorized, initialize, []string{"Authorization", ""}},
		{http.StatusUnauthorized, initialize, []string{"Authorization", "Bearer " + token + "x"}},
		{http.StatusForbidden, initialize, []string{"Host", "localhost.example.com"}},
		{http.StatusForbidden, initialize, []string{"Origin", "http://example.com"}},
		{http.StatusForbidden, initialize, []string{"Origin", "null"}},
		{http.StatusUnsupportedMediaType, initialize, []string{"Content-Type", "text/plain"}},
		{http.StatusNotFound, initialize, []string{"Mcp-Session-Id", "gone"}},
		{http.StatusBadRequest, toolCall("look", `{}`), nil},
		{http.StatusBadRequest, stateless, []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "drop"}},
		{http.StatusOK, stateless, []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "=?base64?bG9vaw==?="}},
		{http.StatusOK, initialize, []string{"Origin", "http://localhost:3000"}},
	} {
		res := c.post(try.body, append([]string{"Authorization", "Bearer " + token}, try.headers...)...)
		if res.Body.Close(); res.StatusCode != try.status {
			t.Errorf("%v: status %d, want %d", try.headers, res.StatusCode, try.status)
		}
	}
	w.wantReceived(`"initialize"`, 1)
	w.wantReceived(`"tools/call"`, 1)
}

func TestUsage(t *testing.T) {
	w := newWorld(t, policy)
	for args, want := range map[string]string{
		"-- true":                                     "--name is required",
		"--name a__b -- true":                         "double",
		"--name s":                                    "either --upstream",
		"--name s --upstream localhost:1":             "http or https",
		"--name s --listen 192.0.2.1:1 -- true":       "needs --token-file",
		"--name s -- ./no-such-server":                "no-such-server",
		"--name s --grant nosuchgrant -- true":        "--grant",
		"--name s --listen :0 --token-file . -- true": "regular file",
	} {
		cmd := w.vergeCommand(strings.Fields("gateway " + args)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v, want status 2 and %q in: %s", args, cmd.ProcessState, want, out)
		}
	}
}
