package sandbox

import (
	"net/http"
	"net/netip"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

// internet joins the clouds, so that a machine of one reaches the public addresses of the others.
type internet struct{ *Sandbox }

func (i internet) running(id int64) compute.Neighbour {
	for _, cloud := range i.standIns {
		if cloud.Site.Runs(id) {
			return cloud
		}
	}
	return i.cloud
}

// holding is nil for an address that is no cloud's public one.
func (i internet) holding(addr netip.Addr) compute.Neighbour {
	for _, cloud := range i.standIns {
		if cloud.Site.PublicRange.Contains(addr) {
			return cloud
		}
	}
	if i.cloud.PublicRange().Contains(addr) {
		return i.cloud
	}
	return nil
}

func (i internet) Route(from int64, to netip.AddrPort) (int64, netip.AddrPort, error) {
	home, abroad := i.running(from), i.holding(to.Addr())
	if abroad == nil || abroad == home {
		return home.Route(from, to)
	}
	source, err := home.Depart(from, to)
	if err != nil {
		return 0, to, err
	}
	return abroad.Arrive(source, to)
}

func (i internet) Reach(from int64, to netip.Addr) (int64, bool) {
	return i.running(from).Reach(from, to)
}

func (i internet) DefaultGateway(from int64, source netip.Addr) (int64, bool) {
	return i.running(from).DefaultGateway(from, source)
}

// serveProxy leaves it to Hetzner to refuse an address that is no cloud's.
func (s *Sandbox) serveProxy(w http.ResponseWriter, r *http.Request) {
	to, _ := netip.ParseAddrPort(r.Host) // no range holds the zero address
	for _, cloud := range s.standIns {
		if cloud.Site.PublicRange.Contains(to.Addr()) {
			cloud.ServeProxy(w, r)
			return
		}
	}
	s.cloud.ServeHTTP(w, r)
}
