package action

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Host returns the host that an address reaches, in the one form that rules are
// matched against: lower case, with no user, port, brackets or final dot, and a
// numeric address in its usual notation. The address is a URL, a host, or
// scp's user@host:path.
//
// It is not url.Parse, because the programs that take these addresses accept
// many that url.Parse refuses.
func Host(address string) string {
	host := strings.TrimSpace(address)
	if scheme, rest, ok := strings.Cut(host, ":/"); ok && !strings.ContainsAny(scheme, "/@.") &&
		(strings.HasPrefix(rest, "/") || strings.HasPrefix(strings.ToLower(scheme), "http")) {
		host = strings.TrimLeft(rest, `/\`)
	}
	if end := strings.IndexAny(host, `/\?#`); end >= 0 {
		host = host[:end]
	}
	host = host[strings.LastIndexByte(host, '@')+1:]
	if inner, _, ok := strings.Cut(host, "]"); ok && strings.HasPrefix(inner, "[") {
		host = inner[1:]
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	host, _, _ = strings.Cut(host, ":")
	if decoded, err := url.PathUnescape(host); err == nil {
		host = decoded
	}
	host = strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(host, "。", ".")), ".")
	if ip, ok := numericHost(host); ok {
		return ip.String()
	}
	return host
}

// numericHost reads an address as inet_aton does: 2130706433, 0x7f.1 and
// 0177.0.0.1 are all 127.0.0.1.
func numericHost(host string) (netip.Addr, bool) {
	parts := strings.Split(host, ".")
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var ip uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		ip = ip<<bits | n
	}
	return netip.AddrFrom4([4]byte{byte(ip >> 24), byte(ip >> 16), byte(ip >> 8), byte(ip)}), true
}

// FilePath returns the path that a file URL names.
func FilePath(address string) (string, bool) {
	if len(address) < 5 || !strings.EqualFold(address[:5], "file:") {
		return "", false
	}
	name := address[5:]
	if rest, ok := strings.CutPrefix(name, "//"); ok {
		name = rest
		if host, _, _ := strings.Cut(rest, "/"); strings.EqualFold(host, "localhost") || host == "127.0.0.1" {
			name = rest[len(host):]
		}
	}
	if end := strings.IndexAny(name, "?#"); end >= 0 {
		name = name[:end]
	}
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	return name, true
}
