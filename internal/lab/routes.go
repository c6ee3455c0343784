//go:build linux

package lab

import (
	"errors"
	"net/netip"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// setRoutes gives each private network's router the routes that the cloud has for it.
func (n *network) setRoutes(routes []hetzner.Route) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.routes = routes
	var err error
	for id := range n.private {
		err = errors.Join(err, n.reroute(id))
	}
	return err
}

// openPort lets routes lead to a machine whose cable has been plugged in.
func (n *network) openPort(id int64, c cable) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.private[id].ports[c.address] = c.port
	return n.reroute(id)
}

// closePort comes before a cable is unplugged.
func (n *network) closePort(id int64, c cable) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.private[id].ports, c.address)
	return n.reroute(id)
}

// reroute leaves out a route while no machine that is on has its gateway's address.
func (n *network) reroute(id int64) error {
	router := n.private[id]
	wanted := map[netip.Prefix]netip.Addr{}
	var err error
	for _, route := range n.routes {
		port, open := router.ports[route.Gateway]
		if route.NetworkID != id || !open {
			continue
		}
		wanted[route.Destination] = route.Gateway
		if router.gateways[route.Destination] != route.Gateway {
			err = errors.Join(err, router.namespace.ip("route replace %s via %s dev %s", route.Destination, route.Gateway, port))
		}
	}
	for destination := range router.gateways {
		if !wanted[destination].IsValid() {
			err = errors.Join(err, router.namespace.ip("route delete %s", destination))
		}
	}
	router.gateways = wanted
	return err
}
