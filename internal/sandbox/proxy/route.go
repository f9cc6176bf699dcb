package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/verge/verge/internal/action"
)

// route is a connection that has been allowed and recorded.
type route struct {
	Connection
	upstream *url.URL
	secrets  []secret
}

func (r *route) target() string { return net.JoinHostPort(r.Host, strconv.Itoa(r.Port)) }

// local reports whether the connection stays on this machine.
func (r *route) local() bool {
	return len(r.Addresses) > 0 && !slices.ContainsFunc(r.Addresses, func(a netip.Addr) bool { return !a.IsLoopback() })
}

// admit decides on a connection and records the decision. The scheme is "https"
// for any tunnel.
func (p *Proxy) admit(scheme string, target *url.URL) (*route, *failure) {
	r := new(route)
	refusal := p.decide(r, scheme, target)
	if r.Allowed = refusal == nil; !r.Allowed {
		r.Why = refusal.text
	}
	err := p.config.Record(r.Connection)
	if refusal == nil && err != nil {
		refusal = &failure{http.StatusServiceUnavailable, fmt.Sprintf("it could not be recorded (%v). Ask the user to run `verge doctor`.", err)}
	}
	if refusal != nil {
		return nil, &failure{refusal.status, "no connection to " + r.target() + ": " + refusal.text}
	}
	return r, nil
}

func (p *Proxy) decide(r *route, scheme string, target *url.URL) *failure {
	var valid bool
	if r.Host, r.Port, valid = endpoint(scheme, target); !valid {
		r.Host = printable(r.Host[:min(len(r.Host), longestName)])
		return &failure{http.StatusBadRequest, "that is not a host and port. Write the name in ASCII, and a port from 1 to 65535."}
	}
	ok, named, why := p.config.Allow(r.Host, r.Port)
	if r.Why = why; !ok {
		return &failure{http.StatusForbidden, cmp.Or(why, "no rule allows it. Ask the user to add "+r.Host+" to sandbox.hosts.")}
	}
	upstream, err := p.config.Upstream(&http.Request{URL: &url.URL{Scheme: scheme, Host: r.target()}})
	if err != nil { // The error may quote the upstream proxy's password.
		return &failure{http.StatusBadGateway, "the proxy set outside the sandbox is not a valid URL. Ask the user to correct HTTPS_PROXY and HTTP_PROXY."}
	}
	// Behind a company's proxy, outside names often resolve only there.
	found, err := p.resolve(r.Host)
	if err != nil && upstream == nil {
		return &failure{http.StatusBadGateway, err.Error()}
	}
	if refusal := p.checkAddresses(r, found, named); refusal != nil {
		return refusal
	}
	if upstream != nil && !r.local() {
		r.upstream, r.Upstream = upstream, upstream.Host
	}
	for _, s := range p.secrets {
		if s.Host == r.Host && (scheme == "https" || r.local()) {
			r.secrets, r.Credentials = append(r.secrets, s), append(r.Credentials, s.Variable)
		}
	}
	return nil
}

const longestName = 253

// endpoint gives the normalized host and the port that a URL or a CONNECT names.
func endpoint(scheme string, u *url.URL) (host string, port int, valid bool) {
	number, err := strconv.ParseUint(cmp.Or(u.Port(), usualPort(scheme)), 10, 16)
	host = action.Host(u.Host)
	return host, int(number), err == nil && number > 0 && validHost(host)
}

// validHost admits only spellings that the resolver reads as the rules did.
func validHost(host string) bool {
	if a, err := netip.ParseAddr(host); err == nil {
		return a.Zone() == ""
	}
	return len(host) <= longestName && !slices.Contains(strings.Split(host, "."), "") &&
		strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}

func (p *Proxy) resolve(host string) ([]netip.Addr, error) {
	if a, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{a}, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	found, err := p.config.Resolve(ctx, host)
	if err == nil && len(found) == 0 {
		err = errors.New("the name has no address")
	}
	return found, err
}

// checkAddresses keeps the addresses that may be dialled, and refuses if it had to drop them all.
func (p *Proxy) checkAddresses(r *route, found []netip.Addr, hostNamed bool) *failure {
	var refusal *failure
	for _, a := range found {
		a = a.Unmap()
		if kind := reserved(a); kind != "" && !hostNamed {
			if ok, named, _ := p.config.Allow(a.String(), r.Port); !ok || !named {
				refusal = &failure{http.StatusForbidden, fmt.Sprintf(
					"%s is a %s address, which a wildcard does not allow. Ask the user to name %s itself in sandbox.hosts.", a, kind, r.Host)}
				continue
			}
		}
		r.Addresses = append(r.Addresses, a)
	}
	if len(r.Addresses) == 0 {
		return refusal
	}
	// A machine with a broken IPv6 route would otherwise wait out each such address.
	slices.SortStableFunc(r.Addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return nil
}

// dial connects to the first checked address that answers.
func (p *Proxy) dial(ctx context.Context, r *route) (conn net.Conn, err error) {
	for i, a := range r.Addresses {
		wait := 3 * time.Second
		if i == len(r.Addresses)-1 {
			wait = patience
		}
		attempt, cancel := context.WithTimeout(ctx, wait)
		conn, err = p.config.Dial(attempt, "tcp", net.JoinHostPort(a.String(), strconv.Itoa(r.Port)))
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

// hostHeader spells the host as it was judged, whatever the client wrote.
func (r *route) hostHeader(scheme string) string {
	return strings.TrimSuffix(r.target(), ":"+usualPort(scheme))
}

func usualPort(scheme string) string {
	if scheme == "http" {
		return "80"
	}
	return "443"
}
