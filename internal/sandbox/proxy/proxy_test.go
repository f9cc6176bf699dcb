package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func bothWays(t *testing.T, host string, test func(t *testing.T, method, target string)) {
	t.Run("CONNECT "+host, func(t *testing.T) { test(t, "CONNECT", host+":80") })
	t.Run("GET "+host, func(t *testing.T) { test(t, "GET", "http://"+host+"/") })
}

func TestRefusedHostIsNeverLookedUp(t *testing.T) {
	bothWays(t, "secret.other.test", func(t *testing.T, method, target string) {
		w := start(t, setting{})
		answer := w.ask(method, target)
		contains(t, answer, "HTTP/1.1 403", "verge: no connection to secret.other.test:80", "policy.yaml:3.   [2J")
		w.took("record false")
	})
}

func TestJudgesResolvesRecordsThenDials(t *testing.T) {
	bothWays(t, "API.Example.com.", func(t *testing.T, method, target string) {
		w := start(t, setting{answers: []string{"2001:db8::1", "10.0.0.1", public}})
		contains(t, w.ask(method, target), "HTTP/1.1 502", "is allowed, but the connection failed")
		w.took("resolve api.example.com", "record true", "dial "+public+":80", "dial [2001:db8::1]:80")
	})
}

func TestUnrecordedConnectionIsRefused(t *testing.T) {
	bothWays(t, "a.example.com", func(t *testing.T, method, target string) {
		w := start(t, setting{change: func(c *Config) { c.Record = func(Connection) error { return errors.New("disk full") } }})
		contains(t, w.ask(method, target), "HTTP/1.1 503", "disk full")
		w.took("resolve a.example.com")
	})
}

func TestReservedAddressesMustBeNamed(t *testing.T) {
	for _, address := range strings.Fields(`127.0.0.1 127.9.9.9 ::1 0.0.0.0 0.1.2.3 :: 10.1.2.3 172.16.0.1 192.168.1.1 fd12::1 fec0::1
		169.254.0.9 fe80::1 100.64.0.1 100.127.255.255 224.0.0.1 ff02::1 255.255.255.255 169.254.169.254 168.63.129.16
		100.100.100.200 192.0.0.192 fd00:ec2::254 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::10.0.0.1 ::ffff:0:a00:1
		64:ff9b::a9fe:a9fe 64:ff9b::7f00:1 64:ff9b:1::1 2002:a00:1:: 2001::1`) {
		t.Run(address, func(t *testing.T) {
			plain := netip.MustParseAddr(address).Unmap().String()
			w := start(t, setting{answers: []string{address}})
			contains(t, w.ask("CONNECT", "a.example.com:443"), "HTTP/1.1 403", "name a.example.com itself")
			w.took("resolve a.example.com", "record false")

			w = start(t, setting{change: func(c *Config) { c.Allow = func(string, int) (bool, bool, string) { return true, false, "*" } }})
			contains(t, w.ask("GET", "http://"+net.JoinHostPort(address, "80")), "HTTP/1.1 403")
			w.took("record false")

			for _, named := range []string{"a.example.com", plain} {
				w = start(t, setting{answers: []string{address}, named: []string{named}})
				w.ask("CONNECT", "a.example.com:443")
				w.took("resolve a.example.com", "record true", "dial "+net.JoinHostPort(plain, "443"))
			}
		})
	}
	for _, address := range strings.Fields("203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::cb00:7107") {
		if kind := reserved(netip.MustParseAddr(address)); kind != "" {
			t.Errorf("%s counts as %s", address, kind)
		}
	}
}

func TestOddTargets(t *testing.T) {
	for target, want := range map[string]string{
		"2130706433:80":          "127.0.0.1:80: denied",
		"0x7f.1:80":              "127.0.0.1:80: denied",
		"a.example.com:0":        "not a host and port",
		"a.example.com:65979":    "not a host and port",
		"é.test:443":             "xn--9ca.test:443: denied",
		"a..example.com:443":     "not a host and port",
		"[fe80::1%25eth0]:443":   "not a host and port",
		"a.example.com@b.test:1": "b.test:1: denied",
		"/":                      "not a host and port",
	} {
		w := start(t, setting{})
		contains(t, w.ask("CONNECT", target), want)
		w.took("record false")
	}
	contains(t, start(t, setting{}).ask("GET", "/"), "HTTP/1.1 400")
}

func TestTunnelKeepsEarlyBytesAndHalfClose(t *testing.T) {
	conn := start(t, setting{server: shout(t)}).send("CONNECT a.example.com:22 HTTP/1.1\r\n\r\nearly")
	must(t, closeWrite(conn))
	answer, _ := io.ReadAll(conn)
	contains(t, string(answer), "HTTP/1.1 200", "\r\n\r\nEARLY")
}

func TestPlainRequestArrivesAsJudged(t *testing.T) {
	w := start(t, setting{server: serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, " ", r.RequestURI, " ", r.Header) })})
	contains(t, w.ask("GET", "http://a.example.com/x%2Fy?a=1;b"), "a.example.com /x%2Fy?a=1;b map[Connection:[close]]")
}

func TestStreamsAndUpgrades(t *testing.T) {
	w := start(t, setting{server: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			fmt.Fprint(w, "first\n")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return
		}
		conn, rw, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.Copy(conn, rw)
	})})
	await := func(lines *bufio.Scanner, want string) {
		for lines.Scan() {
			if lines.Text() == want {
				return
			}
		}
		t.Fatalf("%q never came: %v", want, lines.Err())
	}
	const request = "GET http://a.example.com/ HTTP/1.1\r\nHost: a.example.com\r\n"
	await(bufio.NewScanner(w.send(request+"\r\n")), "first")

	conn := w.send(request + "Connection: Upgrade\r\nUpgrade: echo\r\n\r\n")
	lines := bufio.NewScanner(conn)
	await(lines, "")
	fmt.Fprintln(conn, "ping")
	await(lines, "ping")
}

func TestUpstreamProxy(t *testing.T) {
	seen := make(chan string, 1)
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- r.RequestURI + " " + r.Header.Get("Proxy-Authorization")
		w.WriteHeader(http.StatusTeapot)
	})
	company := through("http://me:pw@proxy.test:8080")
	bothWays(t, "a.example.com", func(t *testing.T, method, target string) {
		w := start(t, setting{server: upstream, change: func(c *Config) {
			company(c)
			c.Resolve = func(context.Context, string) ([]netip.Addr, error) { return nil, errors.New("no DNS here") }
		}})
		contains(t, w.ask(method, target), "418")
		contains(t, <-seen, target+" Basic bWU6cHc=")
		w.took("record true", "dial proxy.test:8080")

		w = start(t, setting{server: upstream, change: company, answers: []string{"10.0.0.1"}})
		contains(t, w.ask(method, target), "HTTP/1.1 403")
		w.took("resolve a.example.com", "record false")
	})
	t.Run("data passes", func(t *testing.T) {
		outer := start(t, setting{server: shout(t)})
		inner := start(t, setting{change: func(c *Config) {
			through("http://" + loopback(outer.port))(c)
			c.Dial = func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", loopback(outer.port)) }
		}})
		var out strings.Builder
		must(t, Pipe(inner.port, "a.example.com", "22", strings.NewReader("twice"), &out))
		contains(t, out.String(), "TWICE")
	})
}

func TestForward(t *testing.T) {
	inside := listen(t)
	go Forward(inside, portOf(shout(t)))
	conn := (&world{t: t, port: portOf(inside)}).send("hello")
	must(t, closeWrite(conn))
	answer, _ := io.ReadAll(conn)
	contains(t, string(answer), "HELLO")
}

func TestNamedLoopbackGoesThroughTheProxy(t *testing.T) {
	if env := start(t, setting{named: []string{"127.0.0.1"}}).Env(1); !slices.Contains(env, "NO_PROXY=localhost,::1,0.0.0.0") {
		t.Errorf("Env = %q", env)
	}
}

func FuzzEndpoint(f *testing.F) {
	for _, seed := range []string{"a.example.com:443", "[::ffff:1.2.3.4]:1", "0x7f.1", "A。b.:80", "%41.b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, port, valid := endpoint("https", &url.URL{Host: text})
		if !valid {
			return
		}
		target := (&route{Connection: Connection{Host: host, Port: port}}).target()
		if again, samePort, _ := endpoint("https", &url.URL{Host: target}); again != host || samePort != port {
			t.Errorf("%q is judged as %s, which an upstream proxy would read as %s:%d", text, target, again, samePort)
		}
	})
}
