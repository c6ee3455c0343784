package front

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

const forwardedFor = "X-Forwarded-For"

// proxies are those whose word on a client's address counts.
type proxies []netip.Prefix

func parseProxies(given []string) (proxies, error) {
	var trusted proxies
	for text := range strings.FieldsSeq(strings.Join(given, " ")) {
		network, err := netip.ParsePrefix(text)
		if address, notOne := netip.ParseAddr(text); notOne == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%q is not an address or a range, such as 127.0.0.1 or 10.0.0.0/24", text)
		}
		if network = network.Masked(); network.Addr().Is4In6() {
			network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
		}
		if network.Bits() == 0 {
			return nil, fmt.Errorf("%s would let anyone choose their own address: name only the proxies", text)
		}
		trusted = append(trusted, network)
	}
	return trusted, nil
}

func (p proxies) trust(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// identifyClients puts the client's address in place of a trusted proxy's, and drops what any other peer says of forwarding.
func (p proxies) identifyClients(next http.Handler) http.Handler {
	if len(p) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		if peer := parseHop(r.RemoteAddr); p.trust(peer) {
			r.RemoteAddr = netip.AddrPortFrom(p.client(peer, r.Header.Values(forwardedFor)), 0).String()
		} else {
			dropForwarding(r.Header)
		}
		next.ServeHTTP(w, r)
	})
}

// client is the rightmost address that is no trusted proxy's. Whatever stands
// to the left of that one, or of something unreadable, the client may have written.
func (p proxies) client(peer netip.Addr, lines []string) netip.Addr {
	client, rest := peer, strings.Join(lines, ",")
	for p.trust(client) {
		comma := strings.LastIndexByte(rest, ',')
		hop := parseHop(rest[comma+1:])
		if !hop.IsValid() {
			break
		}
		client, rest = hop, rest[:max(comma, 0)]
	}
	return client
}

// parseHop reads an address with or without a port, and returns an invalid one for anything else.
func parseHop(text string) netip.Addr {
	text = strings.TrimSpace(text)
	address, _ := netip.ParseAddr(strings.Trim(text, "[]"))
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}

func dropForwarding(header http.Header) {
	for name := range header {
		if strings.HasPrefix(name, "X-Forwarded-") || name == "Forwarded" || name == "X-Real-Ip" || name == "X-Url-Scheme" {
			delete(header, name)
		}
	}
}
