// Package loopback tells whether an address is one that only this machine can reach.
package loopback

import (
	"net/netip"
	"net/url"
	"strings"
)

// Is reports whether HOST or HOST:PORT is localhost or a loopback address. It looks up no name,
// because whoever owns a name can point it here.
func Is(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
