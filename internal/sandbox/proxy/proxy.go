// Package proxy is the only way out of a strict jail: an HTTP proxy that runs
// outside it. It knows nothing of policy, and asks [Config.Allow] instead.
//
// Every connection takes the same steps. The host is judged before it is looked
// up, since a lookup already sends its name out. It is looked up once, the
// addresses are judged, the decision is recorded, and only those addresses are
// dialled, so a name that changes its answer gains nothing.
//
// Tunnels are not opened up, except to a host that has a [Credential].
package proxy

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// patience bounds each step that waits for a peer before data flows. A
// connection that has been made may stay quiet for as long as it likes.
const patience = 30 * time.Second

// Config says whom a [Proxy] asks and tells. Its functions are called from many
// goroutines at once. Allow and Record are required.
type Config struct {
	// Allow judges a host or address, as action.Host spells it. Named says that a
	// rule gives this very host, without a wildcard, which opens local and private
	// addresses to it. Why gives the rule and, in a refusal, what to do.
	//
	// Allow only answers: it is also asked about private addresses that a host
	// resolves to, and by [Proxy.Env] about loopback with port 0, meaning any.
	Allow func(host string, port int) (ok, named bool, why string)
	// Record is told of each connection before it is dialled, and of each refusal.
	// An error refuses the connection. Most clients hide the text of a refused
	// tunnel, so the caller should also show refusals to the user.
	Record func(Connection) error

	// Credentials are added to requests on the way out. Allow must still allow their hosts.
	Credentials []Credential
	// Folder receives the certificate bundles that Credentials need. It must be
	// readable inside the jail, and is the caller's to remove.
	Folder string

	// Resolve and Dial default to the system's. Dial is given an address and port,
	// or the host and port of the upstream proxy.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	// Upstream names the user's own proxy. It defaults to [http.ProxyFromEnvironment].
	Upstream func(*http.Request) (*url.URL, error)
	// Roots verify the servers that receive credentials. Nil means the system's.
	Roots *x509.CertPool
}

// Connection is the decision on one tunnel or one plain HTTP request. It holds
// no path, header or token.
type Connection struct {
	Host    string
	Port    int
	Allowed bool
	// Why is Allow's reason, or the proxy's own for refusing.
	Why string
	// Addresses are those that passed the check, in the order they are tried.
	Addresses []netip.Addr
	// Upstream is the host and port of the user's own proxy, if it carries the connection.
	Upstream string
	// Credentials names the variables whose tokens may be added.
	Credentials []string
}

// Proxy serves one run of a command.
type Proxy struct {
	config    Config
	secrets   []secret
	authority *authority // nil without credentials
	trust     []string   // the variables that make clients trust the authority
}

// New makes a proxy. Without credentials it does no work and cannot fail.
func New(c Config) (*Proxy, error) {
	if c.Resolve == nil {
		c.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if c.Dial == nil {
		c.Dial = new(net.Dialer).DialContext
	}
	if c.Upstream == nil {
		c.Upstream = http.ProxyFromEnvironment
	}
	p := &Proxy{config: c}
	if len(c.Credentials) == 0 {
		return p, nil
	}
	var err error
	if p.secrets, err = newSecrets(c.Credentials); err != nil {
		return nil, err
	}
	if p.authority, err = newAuthority(p.secrets); err != nil {
		return nil, fmt.Errorf("making the certificates for sandbox.credentials: %w", err)
	}
	if p.trust, err = writeBundles(c.Folder, p.authority.pem); err != nil {
		return nil, fmt.Errorf("writing the certificates for sandbox.credentials: %w", err)
	}
	return p, nil
}

// Serve answers on the listener until that is closed, and then returns nil.
func (p *Proxy) Serve(inside net.Listener) error {
	err := newServer(p.handle).Serve(inside)
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.Scheme == "http":
		p.plain(w, r)
	default:
		fail(w, &failure{http.StatusBadRequest, "this is the sandbox's proxy: send CONNECT, or a request for a full http:// URL"})
	}
}

func newServer(h http.HandlerFunc) *http.Server {
	return &http.Server{Handler: h, ReadHeaderTimeout: patience, ErrorLog: quiet()}
}

// quiet keeps net/http from writing to the terminal, which belongs to the command.
func quiet() *log.Logger { return log.New(io.Discard, "", 0) }
