package hetzner

import (
	"net/netip"
	"slices"
)

const maxRoutes = 100

// route is checked and stored. Simulated traffic follows only the one to 0.0.0.0/0.
type route struct {
	Destination netip.Prefix `json:"destination"`
	Gateway     netip.Addr   `json:"gateway"`
}

func (n *network) addRoute(rt route) error {
	if text := rt.Destination.String(); text != "0.0.0.0/0" {
		if _, err := parsePrivateRange("destination", text, 32); err != nil {
			return err
		}
	}
	taken := slices.ContainsFunc(n.Routes, func(other route) bool { return other.Destination == rt.Destination })
	switch {
	case taken || rt.Destination.Bits() > 0 && n.overlaps(rt.Destination):
		return invalid("destination", "overlaps a subnet or a route")
	case !n.IPRange.Contains(rt.Gateway) || n.reserves(rt.Gateway):
		return invalid("gateway", "must be a usable address of the network")
	case len(n.Routes) >= maxRoutes:
		return limitExceeded("routes_per_network_limit")
	}
	n.Routes = append(n.Routes, rt)
	return nil
}

func addRoute(r *request, n *network) (reply, error) {
	var in route
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if err := n.addRoute(in); err != nil {
		return reply{}, err
	}
	return r.brief("add_route", ref(Networks, n.ID))
}

func deleteRoute(r *request, n *network) (reply, error) {
	var in route
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	i := slices.Index(n.Routes, in)
	if i < 0 {
		return reply{}, fail(codeNotFound, "route to %s not found", in.Destination)
	}
	n.Routes = slices.Delete(n.Routes, i, i+1)
	return r.brief("delete_route", ref(Networks, n.ID))
}
