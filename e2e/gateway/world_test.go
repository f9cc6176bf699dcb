//go:build unix

// Package gateway tests verge gateway as a process, between scripted clients and
// servers. The test binary stands in for verge and for the server.
package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/verge/verge/internal/cli"
	"github.com/verge/verge/internal/sandbox"
	"github.com/verge/verge/internal/testenv"
)

// patience is how long a test waits for what must happen.
const patience = time.Minute

func TestMain(m *testing.M) {
	sandbox.Main()
	switch role, _, _ := strings.Cut(strings.Join(os.Args[1:], " "), " "); role {
	case "verge":
		os.Exit(cli.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	case "server":
		serveStdio(os.Args[2])
	case "stubborn":
		time.Sleep(2 * patience)
	default:
		os.Exit(m.Run())
	}
}

const policy = `version: 1
tools:
  mcp__s__look: {effect: read}
  mcp__s__pay: {effect: external}
allow: [mcp__s__act]
ask: [mcp__s__pay]
deny: [mcp__s__drop]
`

// world is a home with a policy, and a project that denies reading .env.
type world struct {
	*testing.T
	home, project, self string
}

func newWorld(t *testing.T, policy string) *world {
	t.Parallel()
	w := &world{T: t, home: t.TempDir()}
	var err error
	w.self, err = os.Executable()
	w.must(err)
	w.project = filepath.Join(w.home, "project")
	w.write(".config/verge/policy.yaml", policy)
	w.write("project/.claude/settings.json", `{"permissions": {"deny": ["Read(./.env)"]}}`)
	w.write("project/.env", "KEY=dummy\n")
	return w
}

func (w *world) must(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(name, text string) string {
	path := filepath.Join(w.home, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (w *world) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = w.project, []string{"HOME=" + w.home, "PATH=/usr/bin:/bin"}
	return cmd
}

func (w *world) vergeCommand(args ...string) *exec.Cmd {
	return w.command(append([]string{w.self, "verge"}, args...)...)
}

func (w *world) verge(args ...string) string {
	w.Helper()
	out, err := w.vergeCommand(args...).CombinedOutput()
	if err != nil {
		w.Fatalf("verge %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// received counts how often the server has been sent a text.
func (w *world) received(text string) int {
	data, _ := os.ReadFile(filepath.Join(w.project, "received"))
	return strings.Count(string(data), text)
}

func (w *world) wantReceived(text string, times int) {
	if w.Helper(); w.received(text) != times {
		w.Fatalf("the server received %s %d times, want %d", text, w.received(text), times)
	}
}

// sides says which of the client and the server speak HTTP.
type sides struct{ client, server bool }

func allSides(t *testing.T, test func(t *testing.T, s sides)) {
	t.Parallel()
	for name, s := range map[string]sides{"stdio-stdio": {}, "stdio-http": {false, true}, "http-stdio": {true, false}, "http-http": {true, true}} {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

// client is the other end of one gateway.
type client struct {
	*world
	cmd          *exec.Cmd
	stdin        io.WriteCloser
	url, session string
	messages     chan string
}

// launch starts a gateway, and says nothing to it.
func (w *world) launch(listens bool, args ...string) *client {
	if listens {
		args = append([]string{"--listen", "127.0.0.1:0"}, args...)
	}
	c := &client{world: w, cmd: w.vergeCommand(append([]string{"gateway", "--name", "s"}, args...)...), messages: make(chan string, 100)}
	log, err := os.CreateTemp(w.home, "stderr")
	w.must(err)
	defer log.Close()
	logged := func() string { data, _ := os.ReadFile(log.Name()); return string(data) }
	c.cmd.Stderr = log
	c.stdin, err = c.cmd.StdinPipe()
	w.must(err)
	stdout, err := c.cmd.StdoutPipe()
	w.must(err)
	w.must(c.cmd.Start())
	w.Cleanup(func() {
		_ = c.cmd.Process.Kill()
		if _ = c.cmd.Wait(); w.Failed() {
			w.Log(logged())
		}
	})
	go c.collect(stdout)
	if listens {
		testenv.Eventually(w, "the gateway listened", func() bool { return strings.Contains(logged(), "/mcp") })
		c.url = testenv.Find(w, logged(), `http://\S+`)
	}
	return c
}

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`

// connect starts a gateway for the scripted server, and shakes hands.
func (w *world) connect(s sides, flags ...string) *client {
	received := filepath.Join(w.project, "received")
	upstream := []string{"--", w.self, "server", received}
	if s.server {
		remote := httptest.NewServer(&server{received, make(chan string, 1), func() { panic(http.ErrAbortHandler) }})
		w.Cleanup(remote.Close)
		upstream = []string{"--upstream", remote.URL}
	}
	c := w.launch(s.client, append(flags, upstream...)...)
	if s.client {
		res := c.post(initialize)
		c.session = res.Header.Get("Mcp-Session-Id")
		c.collect(res.Body)
		w.must(res.Body.Close())
	} else {
		c.send(initialize)
	}
	testenv.Find(w, c.next(), `"id":0,"result"`)
	c.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

func (c *client) collect(from io.Reader) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if line = strings.TrimSpace(strings.TrimPrefix(line, "data: ")); strings.HasPrefix(line, "{") {
			c.messages <- line
		}
		if err != nil {
			return
		}
	}
}

func (c *client) request(body string, headers ...string) *http.Request {
	req, _ := http.NewRequestWithContext(c.Context(), http.MethodPost, c.url, strings.NewReader(body))
	headers = append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Mcp-Session-Id", c.session}, headers...)
	for ; len(headers) > 0; headers = headers[2:] {
		req.Header.Set(headers[0], headers[1])
	}
	req.Host = req.Header.Get("Host")
	return req
}

func (c *client) post(body string, headers ...string) *http.Response {
	res, err := http.DefaultClient.Do(c.request(body, headers...))
	c.must(err)
	return res
}

func (c *client) send(message string) {
	if c.url == "" {
		_, err := io.WriteString(c.stdin, message+"\n")
		c.must(err)
		return
	}
	go func() {
		if res, err := http.DefaultClient.Do(c.request(message)); err == nil {
			defer res.Body.Close()
			c.collect(res.Body)
		}
	}()
}

func (c *client) next() string {
	c.Helper()
	select {
	case message := <-c.messages:
		return message
	case <-time.After(patience):
		c.Fatal("the gateway said nothing")
		return ""
	}
}

func request(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// toolCall is a call with the id 1. More holds further parameters, each after a comma.
func toolCall(tool, arguments string, more ...string) string {
	return request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s%s}`, tool, arguments, strings.Join(more, "")))
}

// expect sends a message, and matches the next one as [testenv.Find] does.
func (c *client) expect(message, pattern string) string {
	c.Helper()
	c.send(message)
	return testenv.Find(c, c.next(), pattern)
}

// Patterns for a call's answers.
const (
	done    = `"text":"done`
	denied  = `"isError":true.*"status":"denied"`
	pending = `verge approve \w+.*"isError":true.*"status":"pending".*"approval":"(\w+)"`
	unknown = `verge reconcile \w+.*"status":"unknown".*"dispatch":"(\w+)"`
)

// awaitApproval returns the id of the approval that waits.
func (w *world) awaitApproval() string {
	var list string
	testenv.Eventually(w, "an approval was opened", func() bool { list = w.verge("approvals", "--json"); return strings.Contains(list, `"id"`) })
	return testenv.Find(w, list, `"id":"(\w+)"`)
}
