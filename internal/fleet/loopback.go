package fleet

import (
	"net/netip"
	"strings"
)

// Loopback reports whether host is this machine, the only one that may be spoken to without TLS.
func Loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
