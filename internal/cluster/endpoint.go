package cluster

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Endpoint is a place where people reach the API.
type Endpoint struct {
	// Server is the node that answers there. It is empty for a load balancer, or the user's own address.
	Server string
	// Address is host:port.
	Address string
}

// Fronted reports whether the API is reached through its balancer. A server that began
// alone is reached directly until its certificate names one.
func (c *Cluster) Fronted() bool {
	return c.Spec.HasBalancer() && !slices.ContainsFunc(c.RunningServers(), func(n Node) bool { return !n.Setup.Balancer.PublicIP.IsValid() })
}

// Endpoints lists the API's addresses, the best first: the user's own once every server's
// certificate names it, or else the balancer's, or else each server's. It is empty until one is known.
func (c *Cluster) Endpoints() []Endpoint {
	port := strconv.Itoa(APIPort)
	servers := c.RunningServers()
	name, ownPort := c.Spec.Network.API()
	switch {
	case name != "" && !slices.ContainsFunc(servers, func(n Node) bool { return n.Setup.APIName != name }):
		return []Endpoint{{Address: net.JoinHostPort(name, ownPort)}}
	case c.Fronted() && c.Balancer.PublicIP.IsValid():
		return []Endpoint{{Address: net.JoinHostPort(c.Balancer.PublicIP.String(), port)}}
	case c.Fronted():
		return nil
	case len(servers) == 0:
		servers = c.Members(ControlPool)
	}
	var endpoints []Endpoint
	for _, n := range bastionsLast(servers) {
		if n.Reach() != "" && (len(endpoints) == 0 || !n.Leaving() && !n.Gone) {
			endpoints = append(endpoints, Endpoint{Server: n.Name, Address: net.JoinHostPort(n.Reach(), port)})
		}
	}
	return endpoints
}

// bastionsLast keeps a server that people may not reach from being a kubeconfig's default.
func bastionsLast(servers []Node) []Node {
	var direct, behind []Node
	for _, n := range servers {
		if n.BehindBastion {
			behind = append(behind, n)
		} else {
			direct = append(direct, n)
		}
	}
	return append(direct, behind...)
}

// Endpoint is the first of the API's addresses. It is empty until it is known.
func (c *Cluster) Endpoint() string {
	if endpoints := c.Endpoints(); len(endpoints) > 0 {
		return endpoints[0].Address
	}
	return ""
}

// API splits the user's own address for the API. The name is empty if there is none.
func (n Network) API() (name, port string) {
	name, port, err := net.SplitHostPort(n.APIAddress)
	if err != nil {
		return n.APIAddress, strconv.Itoa(APIPort)
	}
	return name, port
}

// tidyAPIAddress also reads a URL, as a kubeconfig has it.
func tidyAPIAddress(text string) string {
	text = keyword(text)
	if parsed, err := url.Parse(text); err == nil && parsed.Scheme == "https" && parsed.User == nil && strings.Trim(parsed.RequestURI(), "/") == "" {
		if text = parsed.Host; parsed.Port() == "" {
			text += ":443"
		}
	}
	if address, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return address.String()
	}
	return strings.TrimSuffix(text, ".")
}
