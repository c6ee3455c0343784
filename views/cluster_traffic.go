package views

import (
	"net"
	"net/netip"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
)

// reach is who can connect to the API, in words.
type reach struct {
	look        look
	title, text string
}

func (c Cluster) reach() reach {
	switch c.APIReach() {
	case cluster.ReachOpen:
		if c.PubliclyBalanced() {
			return reach{lookInfo, "Open", "Anyone can connect, since firewalls do not cover a public load balancer. Kubernetes still asks who they are."}
		}
		return reach{lookInfo, "Open", "Anyone can connect. Kubernetes still asks who they are."}
	case cluster.ReachRestricted:
		return reach{lookLocked, "Restricted", "Only the private network and " + cluster.All(c.Spec.Network.Allow.API) + " can connect. " + c.otherWays()}
	case cluster.ReachPrivate:
		return reach{lookLocked, "Private", "Only the private network can connect. " + c.otherWays()}
	case cluster.ReachUnconfirmed:
		return reach{lookWarn, "Not confirmed", "The spec restricts it. k3yard confirms that once no change is under way, and nothing above needs attention."}
	case cluster.ReachUnmanaged:
	}
	return reach{lookIdle, "Up to you", "k3yard keeps no firewall on existing hosts."}
}

func (c Cluster) otherWays() string {
	return "Personal kubeconfigs work from anywhere that reaches k3yard." +
		either(c.Spec.Network.APIAddress == "", "", " k3yard does not know who can connect through your own address.")
}

func (c Cluster) frontTitle() string {
	switch count := len(c.Spec.BalancerPlaces()); {
	case c.atOwnAddress():
		return "Your own API address"
	case count > 1:
		return cluster.Count(count, either(c.PubliclyBalanced(), "API load balancer", "private API load balancer"))
	}
	return either(c.PubliclyBalanced(), "API load balancer", "Private API load balancer")
}

func (c Cluster) ingressText() string {
	if c.Spec.IngressBalanced() {
		return "Traefik, behind " + cluster.Count(len(c.Spec.IngressPlaces()), "load balancer") + " with the PROXY protocol."
	}
	return "Traefik, on ports 80 and 443 of the nodes."
}

// recordType is that of the DNS record that points at an address. An existing host's may be a name.
func recordType(address string) string {
	parsed, err := netip.ParseAddr(address)
	if err != nil {
		return "CNAME"
	}
	return either(parsed.Is4(), "A", "AAAA")
}

func balancerEndpoint(b cluster.Balancer, address netip.Addr) string {
	return net.JoinHostPort(address.String(), strconv.Itoa(b.ListenPort()))
}

func (c Cluster) privateNodes() bool { return c.Spec.Network.NAT.On() }
