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
	// Balancer is the location of the load balancer that answers there, if one does.
	Balancer string
	// Address is host:port.
	Address string
	// Private says that it can be reached only from inside the cluster's network.
	Private bool
}

// Balanced reports whether the API is reached through its balancers. A server that began
// alone is reached directly until its certificate names one.
func (c *Cluster) Balanced() bool {
	return c.Spec.HasBalancer() && !slices.ContainsFunc(c.RunningServers(), func(n Node) bool { return n.Setup.Balancers == "" })
}

// Fronted is Balanced, for the internet. The servers' own ports are then closed to it.
func (c *Cluster) Fronted() bool { return c.Spec.HasPublicBalancer() && c.Balanced() }

// ServingBalancers lists those to send people to. While the servers learn of new ones, they are the old ones.
func (c *Cluster) ServingBalancers() []Balancer {
	usable := func(balancers []Balancer) []Balancer {
		return slices.DeleteFunc(slices.Clone(balancers), func(b Balancer) bool { return len(b.Addresses()) == 0 || !c.Certified(b) })
	}
	if wanted := usable(c.WantedBalancers()); len(wanted) > 0 {
		return wanted
	}
	if old := usable(c.Balancers); len(old) > 0 {
		return old
	}
	return c.WantedBalancers()
}

// Endpoints lists the API's addresses, the best first: the user's own once every server's certificate names it, or else
// the public balancers', or else each server's. If the internet has no way in, they are private. It is empty until one is known.
func (c *Cluster) Endpoints() []Endpoint {
	name, _ := c.Spec.Network.API()
	switch {
	case c.Spec.External():
		return []Endpoint{{Address: c.Spec.ControlPlane.External.Address()}}
	case name != "" && !slices.ContainsFunc(c.RunningServers(), func(n Node) bool { return n.Setup.APIName != name }):
		return []Endpoint{{Address: c.Spec.OwnEndpoint()}}
	case c.Fronted():
		return c.balancerEndpoints(false)
	case c.Spec.Can().Network && (c.Spec.Network.NAT.On() || len(c.Spec.Network.Allow.API) == 0):
		return c.PrivateEndpoints()
	}
	return c.serverEndpoints(false)
}

// PrivateEndpoints lists the API's addresses inside the cluster's network.
func (c *Cluster) PrivateEndpoints() []Endpoint {
	if c.Balanced() {
		return c.balancerEndpoints(true)
	}
	return c.serverEndpoints(true)
}

func (c *Cluster) balancerEndpoints(private bool) []Endpoint {
	var endpoints []Endpoint
	for _, b := range c.ServingBalancers() {
		address := b.PublicIP
		if private {
			address = b.PrivateIP
		}
		if address.IsValid() {
			endpoints = append(endpoints, Endpoint{Balancer: b.Location, Address: net.JoinHostPort(address.String(), strconv.Itoa(b.ListenPort())), Private: private})
		}
	}
	return endpoints
}

func (c *Cluster) serverEndpoints(private bool) []Endpoint {
	servers := c.RunningServers()
	if len(servers) == 0 {
		servers = c.Members(ControlPool)
	}
	var endpoints []Endpoint
	for _, n := range bastionsLast(servers) {
		host, known := n.Reach(), n.Reach() != ""
		if private {
			host, known = n.PrivateIP.String(), n.PrivateIP.IsValid()
		}
		if known && (len(endpoints) == 0 || !n.Leaving() && !n.Gone) {
			endpoints = append(endpoints, Endpoint{Server: n.Name, Address: net.JoinHostPort(host, strconv.Itoa(APIPort)), Private: private})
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

// OwnEndpoint is the user's own address for the API. If that names no port, it has the balancers'.
func (s *Spec) OwnEndpoint() string {
	name, port := s.Network.API()
	if name == s.Network.APIAddress && s.HasBalancer() {
		port = strconv.Itoa(s.BalancerPort())
	}
	return net.JoinHostPort(name, port)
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
