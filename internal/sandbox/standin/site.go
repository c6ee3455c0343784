package standin

import (
	"net/netip"
)

// Site is what sets one cloud's machines apart from the others'.
type Site struct {
	Name        string
	PublicRange netip.Prefix
	// Interface names a machine's only one.
	Interface string
	firstID   int64
}

// The sites. Their ids lie between Hetzner's and the hosts'.
var (
	Azure = Site{Name: "azure", PublicRange: netip.MustParsePrefix("127.65.0.0/16"), Interface: "eth0", firstID: 1 << 32}
	GCE   = Site{Name: "gce", PublicRange: netip.MustParsePrefix("127.66.0.0/16"), Interface: "ens4", firstID: 2 << 32}
)

// MachineID turns a number that the cloud never gives out twice into the id of a machine.
func (s Site) MachineID(serial int64) int64 { return s.firstID + serial }

// Runs reports whether a machine's id is one of the site's.
func (s Site) Runs(id int64) bool { return id>>32 == s.firstID>>32 }

// FreePublic returns the lowest public address that is not taken in any project.
func (s Site) FreePublic(taken func(netip.Addr) bool) (netip.Addr, bool) {
	return FreeAddress(s.PublicRange, 2, 1, taken)
}

// FreeAddress returns the lowest address of a range that is not taken, leaving out so many at its start and at its end.
func FreeAddress(within netip.Prefix, first, last int, taken func(netip.Addr) bool) (netip.Addr, bool) {
	addr := within.Masked().Addr()
	for i := 0; addr.Is4() && i < 1<<(32-within.Bits())-last; i, addr = i+1, addr.Next() {
		if i >= first && !taken(addr) {
			return addr, true
		}
	}
	return netip.Addr{}, false
}
