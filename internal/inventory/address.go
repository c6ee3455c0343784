package inventory

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/k3yard/k3yard/internal/remote"
)

const (
	sshPort    = 22
	maxDNSName = 253
)

// fault is a sentence that says what is wrong with a value, or empty. It never quotes
// text that could not be read, since that may be a password in the wrong place.
type fault string

var (
	dnsName = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?(\.[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?)*$`)
	// Directory services give users names such as name@realm and DOMAIN\name.
	userName = regexp.MustCompile(`^\w[\w.@\\$-]{0,127}$`)
)

// blank includes the characters without width that come along from web pages.
func blank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

func trim(text string) string { return strings.TrimFunc(text, blank) }

func digits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// words splits text wherever people put a separator.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return blank(r) || strings.ContainsRune(",;|", r) })
}

// destination is [user@]address[:port], taken apart and not yet checked.
type destination struct{ user, address, port string }

func splitDestination(text string) destination {
	var d destination
	text = trim(text)
	if scheme, rest, found := strings.Cut(text, "://"); found && strings.EqualFold(scheme, "ssh") {
		text = strings.TrimSuffix(rest, "/")
	}
	if at := strings.LastIndex(text, "@"); at >= 0 {
		d.user, text = text[:at], text[at+1:]
	}
	d.address = text
	if inner, rest, closed := strings.Cut(text, "]"); closed && inner != "" && inner[0] == '[' && (rest == "" || rest[0] == ':') {
		d.address, d.port = inner[1:], strings.TrimPrefix(rest, ":")
	} else if strings.Count(text, ":") == 1 && !strings.Contains(text, "://") {
		d.address, d.port, _ = strings.Cut(text, ":")
	}
	d.address = strings.ToLower(d.address)
	return d
}

// fault is the first thing wrong with it.
func (d destination) fault() fault {
	_, address := readAddress(d.address)
	_, port := readPort(d.port)
	_, user := readUser(d.user)
	return cmp.Or(address, port, user)
}

func readAddress(text string) (string, fault) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return ip.Unmap().String(), ipFault(ip)
	}
	name := strings.TrimSuffix(text, ".")
	_, notRange := netip.ParsePrefix(text)
	switch {
	case text == "":
		return "", "Give the host's IP address or DNS name."
	case notRange == nil:
		return "", "This is a range. Give one address, without the slash and what follows it."
	case strings.Contains(text, "://"):
		return "", "This is a URL. Give the IP address or DNS name alone."
	case strings.Contains(text, ":"):
		return "", "This is no IPv6 address. With a port, write one as [2001:db8::1]:22."
	case len(name) > maxDNSName || !dnsName.MatchString(name):
		return "", "This is no IP address, and no DNS name, which has only letters from a to z, digits, hyphens and dots."
	case digits(name[strings.LastIndex(name, ".")+1:]):
		return "", "This is no IPv4 address, which has four numbers from 0 to 255, without leading zeros."
	}
	return name, ""
}

func ipFault(ip netip.Addr) fault {
	switch {
	case ip.Zone() != "":
		return "An address with a zone (%) works on one link only. Give another of the host's addresses."
	case ip.Unmap().IsUnspecified() || ip.IsMulticast():
		return "This address is not that of one machine."
	}
	return ""
}

func readPort(text string) (int, fault) {
	if text == "" {
		return sshPort, ""
	}
	// A spreadsheet may have given the number decimals.
	if whole, decimals, found := strings.Cut(text, "."); found && (decimals == "0" || decimals == "00") {
		text = whole
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, "A port is a whole number from 1 to 65535, in digits alone."
	}
	return int(port), ""
}

func readUser(text string) (string, fault) {
	switch {
	case text == "" || strings.EqualFold(text, remote.Root):
		return remote.Root, ""
	case strings.Contains(text, ":"):
		return "", "A user's name has no colon. A password goes into a field or column of its own."
	case !userName.MatchString(text):
		return "", "This is no user's name, which has letters from a to z, digits, dots, hyphens and underscores."
	}
	return text, ""
}

// readPrivate puts IPv4 first. It takes an address as `ip addr` shows it too, with its network's length.
func readPrivate(text string) ([]netip.Addr, fault) {
	var ips []netip.Addr
	for _, word := range words(text) {
		ip, err := netip.ParseAddr(strings.Trim(word, "[]"))
		if prefix, notPrefix := netip.ParsePrefix(word); notPrefix == nil && (prefix.IsSingleIP() || prefix != prefix.Masked()) {
			ip, err = prefix.Addr(), nil
		}
		switch ip = ip.Unmap(); {
		case err != nil:
			return nil, "A private address is one IP address, not a name or a range."
		case ipFault(ip) != "":
			return nil, ipFault(ip)
		case slices.ContainsFunc(ips, func(other netip.Addr) bool { return other.Is4() == ip.Is4() }):
			return nil, "Give at most one IPv4 and one IPv6 address."
		}
		ips = append(ips, ip)
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	return ips, ""
}
