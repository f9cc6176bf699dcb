package proxy

import "net/netip"

// reserved names the kind of an address that is not on the public internet, and
// returns "" for one that is.
func reserved(a netip.Addr) string {
	a = a.Unmap().WithZone("")
	in := func(prefixes ...string) bool {
		for _, p := range prefixes {
			if netip.MustParsePrefix(p).Contains(a) {
				return true
			}
		}
		return false
	}
	carried := func(at int) netip.Addr { return netip.AddrFrom4([4]byte(a.AsSlice()[at:])) }
	switch {
	case in("169.254.169.254/32", "168.63.129.16/32", "100.100.100.200/32", "192.0.0.192/32", "fd00:ec2::254/128"):
		return "cloud metadata"
	case a.IsLoopback(), a.IsUnspecified(), in("0.0.0.0/8"): // Dialling 0.0.0.0 reaches this machine.
		return "local"
	case a.IsMulticast():
		return "multicast"
	case a.IsLinkLocalUnicast():
		return "link-local"
	case a.IsPrivate(), in("100.64.0.0/10", "fec0::/10", "64:ff9b:1::/48"):
		return "private"
	case in("64:ff9b::/96"): // NAT64
		return reserved(carried(12))
	case in("2002::/16"): // 6to4
		return reserved(carried(2))
	case in("192.0.0.0/24", "240.0.0.0/4", "2001::/32"), !a.Is4() && !in("2000::/3"):
		return "reserved"
	}
	return ""
}
