package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/verge/verge/internal/action"
	"github.com/verge/verge/internal/authority"
	"github.com/verge/verge/internal/authority/sqlite"
	"github.com/verge/verge/internal/config"
	"github.com/verge/verge/internal/gate"
)

// converse serves a client on stdio in front of an HTTP server, which sees the path
// /true when it is reached as degraded. It returns the way to make a request.
func converse(t *testing.T, policy string, options gate.Options, server http.HandlerFunc) func(method, params, want string) {
	home := t.TempDir()
	places := config.DefaultPlaces(home)
	places.Managed, places.Policies = filepath.Join(home, "managed"), []string{filepath.Join(home, "policy.yaml")}
	if err := os.WriteFile(places.Policies[0], []byte(policy), 0o600); err != nil {
		t.Fatal(err)
	}
	remote := httptest.NewServer(server)
	g := &Gateway{
		Name: "s", Gate: options.Open(places, home), Caller: action.Call{Dir: home}, Timeout: time.Minute, Log: func(string) {},
		Upstream: func(_ context.Context, degraded bool) (Target, error) {
			return Target{URL: fmt.Sprint(remote.URL, "/", degraded)}, nil
		},
	}
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	served := make(chan error)
	go func() { served <- g.ServeStdio(context.Background(), in, out) }()
	t.Cleanup(func() {
		if err := errors.Join(requests.Close(), <-served, g.Gate.Close()); err != nil {
			t.Error(err)
		}
		remote.Close()
	})
	lines := bufio.NewReader(answers)
	return func(method, params, want string) {
		t.Helper()
		fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
		if line, err := lines.ReadString('\n'); !strings.Contains(line, want) {
			t.Fatalf("%s %s: no %s in %s (%v)", method, params, want, line, err)
		}
	}
}

func received(r *http.Request) *message {
	body, _ := io.ReadAll(r.Body)
	m, _ := parseClient(body)
	return m
}

func reply(w http.ResponseWriter, m *message, result string) {
	fmt.Fprintf(w, "{\"jsonrpc\":\"2.0\",\n\"id\":%s,\"result\":%s}", m.id, result)
}

func TestDegradeReconnects(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	store := func(ctx context.Context, state string) (authority.Store, error) {
		if down.Load() {
			return nil, errors.New("it is down")
		}
		return sqlite.Open(ctx, state)
	}
	var mu sync.Mutex
	var seen []string
	ask := converse(t, `{version: 1, allow: [mcp__s], degraded: [mcp__s__look], budgets: [{rule: mcp__s__look, count: 9, per: 1h}],
  tools: {mcp__s__look: {effect: read}, mcp__s__act: {effect: write}}}`, gate.Options{Store: store}, func(w http.ResponseWriter, r *http.Request) {
		m := received(r)
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, r.URL.Path+" "+m.method)
		reply(w, m, `{"ok":1}`)
	})
	ask("initialize", `{}`, `"ok"`)
	ask("tools/call", `{"name":"look"}`, `"ok"`)
	ask("tools/call", `{"name":"act"}`, `"denied"`)
	ask("ping", `{}`, `"ok"`)
	down.Store(false)
	ask("tools/call", `{"name":"act"}`, `"ok"`)
	want := []string{"/false initialize", "/true initialize", "/true tools/call", "/true ping", "/false initialize", "/false tools/call"}
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(seen, want) {
		t.Errorf("the server saw %q, want %q", seen, want)
	}
}

func TestRemote(t *testing.T) {
	var sessions, resumed, calls atomic.Int32
	var cutOff atomic.Pointer[message]
	ask := converse(t, `{version: 1, allow: [mcp__s]}`, gate.Options{Store: sqlite.Open}, func(w http.ResponseWriter, r *http.Request) {
		switch m := received(r); {
		case r.Header.Get("Last-Event-Id") == "e1":
			resumed.Add(1)
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: %s\n\n", response(cutOff.Load().id, "result", object{{"resumed", number(1)}}).raw)
		case r.Method != http.MethodPost:
		case m.method == "initialize":
			w.Header().Set(headerSession, fmt.Sprint(sessions.Add(1)))
			reply(w, m, `{"protocolVersion":"2025-06-18"}`)
		case r.Header.Get(headerSession) == "1":
			w.WriteHeader(http.StatusNotFound)
		case m.method == "tools/list":
			reply(w, m, `{"tools":[{"name":"é","inputSchema":{"properties":{"a":{"properties":{"n":{"x-mcp-header":"N"}}}}}}]}`)
		case m.params.text("name") == "cut":
			calls.Add(1)
			cutOff.Store(m)
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "id: e1\nretry: 10\ndata:\n\n")
		case m.params.text("name") == "busy":
			w.WriteHeader(http.StatusTooManyRequests)
		case m.params.text("name") == "lost":
			w.WriteHeader(http.StatusGatewayTimeout)
		default:
			reply(w, m, `{"headers":"`+r.Header.Get(headerVersion)+" "+r.Header.Get(headerName)+" "+r.Header.Get(headerParam+"N")+`"}`)
		}
	})
	ask("initialize", `{}`, `2025-06-18`)
	ask("tools/call", `{"name":"a"}`, `"headers":"2025-06-18  "`)
	ask("tools/call", `{"name":"cut"}`, `"resumed"`)
	ask("tools/call", `{"name":"busy"}`, `"status":"failed"`)
	ask("tools/call", `{"name":"lost"}`, `"status":"unknown"`)
	ask("tools/call", `{"name":"é","arguments":{"a":{"n":1e2}},"_meta":{"`+metaVersion+`":"2026-07-28"}}`, `"2026-07-28 =?base64?w6k=?= 100"`)
	if sessions.Load() != 2 || resumed.Load() != 1 || calls.Load() != 1 {
		t.Errorf("%d sessions, %d resumptions, %d calls; want 2, 1, 1", sessions.Load(), resumed.Load(), calls.Load())
	}
}
