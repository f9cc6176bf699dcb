package proxy

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verge/verge/internal/testenv"
)

const token = "dummy-token-123"

func holding(host string, roots *x509.CertPool) func(*Config) {
	return func(c *Config) { c.Credentials, c.Roots = []Credential{{"TOKEN", host, token}}, roots }
}

// judge says which of the two it was sent, without giving the token away.
func judge(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	switch all := fmt.Sprint(r.Header, r.URL, password); {
	case r.URL.Path == "/away":
		http.Redirect(w, r, "https://other.example.com/", http.StatusFound)
	case strings.Contains(all, token):
		w.Header().Set("Echo", r.Header.Get("Authorization"))
		fmt.Fprintln(w, "real at", r.Host)
	case strings.Contains(all, "verge_placeholder_"):
		fmt.Fprintln(w, "placeholder at", r.Host)
	}
}

func TestCurlWithCredential(t *testing.T) {
	secure, roots := serveTLS(t, judge)
	plain := serve(t, judge)
	for _, c := range []struct {
		name, arguments, want string
		server                net.Listener
		address               string
	}{
		{"bearer", "https://api.example.com", "real at api.example.com", secure, public},
		{"echoed header", "https://api.example.com", "Echo: Bearer verge_placeholder_", secure, public},
		{"another port", "https://API.example.com:8443", "real at api.example.com:8443", secure, public},
		{"kept alive", "https://api.example.com/away https://api.example.com", "real at", secure, public},
		{"basic", `-u "me:$TOKEN" https://api.example.com`, "real at", secure, public},
		{"query", `"https://api.example.com/?$TOKEN"`, "placeholder at", secure, public},
		{"TRACE", "-X TRACE https://api.example.com", "placeholder at", secure, public},
		{"another host", "-k https://other.example.com", "placeholder at other", secure, public},
		{"host below", "-k https://x.api.example.com", "placeholder at x.api", secure, public},
		{"another Host header", "-H 'Host: other.example.com' https://api.example.com", "421", secure, public},
		{"redirect", "-k --location-trusted https://api.example.com/away", "placeholder at other", secure, public},
		{"plain HTTP", "http://api.example.com", "placeholder at", plain, public},
		{"plain HTTP in a tunnel", "-p http://api.example.com", "placeholder at", plain, public},
		{"plain HTTP to loopback", "http://api.example.com", "real at", plain, "127.0.0.1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := start(t, setting{server: c.server, answers: []string{c.address}, named: []string{"api.example.com"}, change: holding("API.example.com", roots)})
			arguments := c.arguments
			if !strings.Contains(arguments, "$TOKEN") {
				arguments = `-H "Authorization: Bearer $TOKEN" ` + arguments
			}
			out := w.shell("curl", "env; curl -sSi "+arguments)
			contains(t, out, c.want)
			w.mu.Lock()
			defer w.mu.Unlock()
			if strings.Contains(fmt.Sprint(out, w.records), token) {
				t.Errorf("the token got out:\n%s\n%v", out, w.records)
			}
		})
	}
}

func TestUnverifiedServerGetsNothing(t *testing.T) {
	server, roots := serveTLS(t, func(http.ResponseWriter, *http.Request) { t.Error("the server got a request") })
	for host, roots := range map[string]*x509.CertPool{"api.example.com": x509.NewCertPool(), "wrong.test": roots} {
		w := start(t, setting{server: server, named: []string{host}, change: holding(host, roots)})
		contains(t, w.shell("curl", `curl -sS -H "X-Key: $TOKEN" https://`+host), "failed to verify certificate")
	}
}

func TestCredentialForAnAddress(t *testing.T) {
	server, roots := serveTLS(t, judge)
	w := start(t, setting{server: server, named: []string{"127.0.0.1"}, change: holding("127.0.0.1", roots)})
	contains(t, w.shell("curl", `curl -sS -H "X-Key: $TOKEN" https://`+server.Addr().String()), "real at")
}

func TestGitPushesAndClonesWithCredential(t *testing.T) {
	folder := t.TempDir()
	backend := &cgi.Handler{Path: testenv.Tool(t, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + folder, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me", "HOME=" + folder}}
	server, roots := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	w := start(t, setting{server: server, change: holding("git.example.com", roots)})
	contains(t, w.shell("git", `set -e; url="https://me:$TOKEN@git.example.com/r.git"
		git init -qb main --bare "$SERVED/r.git"; git init -qb main a; echo content > a/f; git -C a add f
		git -C a -c user.name=n -c user.email=e commit -qm m; git -C a push -q "$url" main
		git clone -q "$url" b; echo "cloned $(cat b/f)"`, "SERVED="+folder), "cloned content")
}

func TestOtherProtocolsPassToACredentialsHost(t *testing.T) {
	w := start(t, setting{server: shout(t), change: holding("git.example.com", nil)})
	var out strings.Builder
	must(t, Pipe(w.port, "git.example.com", "22", strings.NewReader("ssh-2.0"), &out))
	contains(t, out.String(), "SSH-2.0")
}

func TestAuthorityVouchesForItsHostsAlone(t *testing.T) {
	for _, own := range []string{"api.example.com", public} {
		a, err := newAuthority([]secret{{Credential: Credential{Host: own}}})
		must(t, err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(a.pem)
		for _, host := range []string{"api.example.com", public, "other.example.com", "203.0.113.8", "2001:db8::1"} {
			certificate, err := issue(leafFor([]secret{{Credential: Credential{Host: host}}}), &a.issuer)
			must(t, err)
			if _, err := certificate.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots}); (err == nil) != (host == own) {
				t.Errorf("the authority for %s, vouching for %s: %v", own, host, err)
			}
		}
	}
}

func TestBundlesKeepTheUsersRoots(t *testing.T) {
	own := filepath.Join(t.TempDir(), "company.pem")
	must(t, os.WriteFile(own, []byte("company root\n"), 0o600))
	for _, name := range []string{"NODE_EXTRA_CA_CERTS", "npm_config_cafile"} {
		t.Setenv(name, own)
		w := start(t, setting{change: holding("a.example.com", nil)})
		contains(t, w.shell("cat", `cat "$`+name+`"`), "-----END CERTIFICATE-----\ncompany root")
	}
}

func TestBadCredentials(t *testing.T) {
	for want, c := range map[string]Credential{
		"is not one host": {"TOKEN", "*.example.com", token},
		"TOKEN is empty":  {"TOKEN", "example.com", ""},
		"line break":      {"TOKEN", "example.com", token + "\r\nX: y"},
	} {
		_, err := New(Config{Credentials: []Credential{c}, Folder: t.TempDir()})
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, token) {
			t.Errorf("got %q, want %q and no token", text, want)
		}
	}
}

func BenchmarkNewWithCredential(b *testing.B) {
	c := Config{Folder: b.TempDir()}
	holding("api.example.com", nil)(&c)
	for b.Loop() {
		_, err := New(c)
		must(b, err)
	}
}
