package hetzner

import (
	"strconv"
	"strings"
)

type handler func(*request) (reply, error)

// routeTable maps a path, with {id} for its number, and a method to a handler.
// http.ServeMux cannot hold both /servers/actions/{id} and /servers/{id}/actions.
type routeTable map[string]map[string]handler

func newRouteTable() routeTable {
	t := routeTable{}
	addCatalogueRoutes(t)
	addActionRoutes(t)
	addSSHKeyRoutes(t)
	addNetworkRoutes(t)
	addFirewallRoutes(t)
	addPlacementGroupRoutes(t)
	addServerRoutes(t)
	addPrimaryIPRoutes(t)
	addBalancerRoutes(t)
	addVolumeRoutes(t)
	return t
}

func (t routeTable) add(route string, h handler) {
	method, path, _ := strings.Cut(route, " ")
	path = "/v1" + path
	if t[path] == nil {
		t[path] = map[string]handler{}
	}
	t[path][method] = h
}

func (t routeTable) match(r *request) (handler, error) {
	segments := strings.Split(r.path, "/")
	for i, segment := range segments {
		if id, err := strconv.ParseInt(segment, 10, 64); err == nil {
			r.id, segments[i] = id, "{id}"
		}
	}
	methods, ok := t[strings.Join(segments, "/")]
	if !ok {
		return nil, fail(codeNotFound, "the sandbox does not serve %s", r.path)
	}
	h, ok := methods[r.method]
	if !ok {
		return nil, fail(codeBadMethod, "the sandbox does not serve %s on %s", r.method, r.path)
	}
	return h, nil
}
