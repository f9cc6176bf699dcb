package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/verge/verge/internal/testenv"
)

// public is an address for documentation. Like every other here, it is only ever
// given to the injected dialer.
const public = "203.0.113.7"

// TestMain lets the test binary stand in for Verge as ssh's ProxyCommand.
func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "pipe" {
		var port int
		_, _ = fmt.Sscan(os.Args[2], &port)
		if err := Pipe(port, os.Args[3], os.Args[4], os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// world is a proxy on a made-up network, in which every address leads to one
// loopback server.
type world struct {
	*Proxy
	t    *testing.T
	port int

	mu      sync.Mutex
	steps   []string // lookups, records and dials, in order
	records []Connection
}

type setting struct {
	server  net.Listener
	named   []string // every host under example.com is allowed by a wildcard
	answers []string // what any name resolves to; public by default
	change  func(*Config)
}

func start(t *testing.T, s setting) *world {
	t.Helper()
	w := &world{t: t}
	if s.answers == nil {
		s.answers = []string{public}
	}
	c := Config{
		Allow: func(host string, _ int) (bool, bool, string) {
			if named := slices.Contains(s.named, host); named || strings.HasSuffix(host, ".example.com") {
				return true, named, "sandbox.hosts"
			}
			return false, false, "denied by Connect(*) at policy.yaml:3.\r\n\x1b[2J"
		},
		Record: func(c Connection) error {
			w.step(fmt.Sprint("record ", c.Allowed))
			w.mu.Lock()
			defer w.mu.Unlock()
			w.records = append(w.records, c)
			return nil
		},
		Resolve: func(_ context.Context, host string) (found []netip.Addr, _ error) {
			w.step("resolve " + host)
			for _, a := range s.answers {
				found = append(found, netip.MustParseAddr(a))
			}
			return found, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			w.step("dial " + address)
			if s.server == nil {
				return nil, errors.New("nobody there")
			}
			return net.Dial("tcp", s.server.Addr().String())
		},
		Upstream: http.ProxyURL(nil),
		Folder:   t.TempDir(),
	}
	if s.change != nil {
		s.change(&c)
	}
	var err error
	w.Proxy, err = New(c)
	must(t, err)
	inside := listen(t)
	w.port = portOf(inside)
	go func() { _ = w.Serve(inside) }()
	return w
}

func (w *world) step(s string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steps = append(w.steps, s)
}

func (w *world) took(want ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.steps, want) {
		w.t.Errorf("steps = %q, want %q", w.steps, want)
	}
}

// send writes text to the proxy, and leaves the connection open.
func (w *world) send(text string) net.Conn {
	conn, err := net.Dial("tcp", loopback(w.port))
	must(w.t, err)
	w.t.Cleanup(func() { conn.Close() })
	must(w.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, text)
	must(w.t, err)
	return conn
}

// ask makes one request, and returns all that comes back.
func (w *world) ask(method, target string) string {
	answer, err := io.ReadAll(w.send(method + " " + target + " HTTP/1.1\r\nHost: decoy.example.com\r\nConnection: close\r\n\r\n"))
	must(w.t, err)
	return string(answer)
}

// shell runs a script with nothing in its environment but the proxy's variables.
func (w *world) shell(tool, script string, env ...string) string {
	testenv.Tool(w.t, tool)
	cmd := exec.Command(testenv.Tool(w.t, "sh"), "-c", script)
	cmd.Dir = w.t.TempDir()
	cmd.Env = slices.Concat(w.Env(w.port), env, []string{"HOME=" + cmd.Dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"})
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func serve(t *testing.T, h http.HandlerFunc) net.Listener {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.Listener
}

// serveTLS starts a server whose certificate is for example.com and the names below it.
func serveTLS(t *testing.T, h http.HandlerFunc) (net.Listener, *x509.CertPool) {
	s := httptest.NewUnstartedServer(h)
	s.Config.ErrorLog, s.TLS = quiet(), new(tls.Config)
	s.StartTLS()
	t.Cleanup(s.Close)
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	return s.Listener, roots
}

// shout answers only after its client has finished, which takes a half-close.
func shout(t *testing.T) net.Listener {
	l := listen(t)
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			heard, _ := io.ReadAll(conn)
			fmt.Fprint(conn, strings.ToUpper(string(heard)))
			conn.Close()
		}
	}()
	return l
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

func through(upstream string) func(*Config) {
	u, _ := url.Parse(upstream)
	return func(c *Config) { c.Upstream = http.ProxyURL(u) }
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in:\n%s", part, got)
		}
	}
}
