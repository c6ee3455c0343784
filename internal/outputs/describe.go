package outputs

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

// Describe gives a cluster's outputs as far as they are known. The hosts are those of its account.
func Describe(c *cluster.Cluster, hosts []*inventory.Host) Outputs {
	return Outputs{
		Summary: Summary{
			Name: c.Name(), Provider: c.Spec.Can().Name, Phase: c.Status.Phase, Version: c.Version, InitServer: c.Founder,
			API:             APIOutput{Public: publicEndpoints(c), Private: privateEndpoints(c)},
			Network:         network(c),
			Balancers:       balancers(c),
			CNI:             CNIOutput{Name: "flannel", Backend: c.Spec.FlannelBackend()},
			Ingress:         IngressOutput{Controller: "none"},
			RegistryMirrors: []MirrorOutput{},
			Addons:          addons(c),
		},
		Nodes: each(c.Nodes, func(n cluster.Node) NodeOutput { return node(c, &n, hosts) }),
	}
}

func publicEndpoints(c *cluster.Cluster) []EndpointOutput {
	return each(c.Endpoints(), func(e cluster.Endpoint) EndpointOutput {
		return EndpointOutput{URL: "https://" + e.Address, Server: e.Server}
	})
}

func privateEndpoints(c *cluster.Cluster) []EndpointOutput {
	return each(c.PrivateEndpoints(), func(e cluster.Endpoint) EndpointOutput {
		return EndpointOutput{URL: "https://" + e.Address, Server: e.Server}
	})
}

func network(c *cluster.Cluster) NetworkOutput {
	ranges := c.Spec.Network
	described := NetworkOutput{
		ID: c.NetworkID, Zone: c.Zone, Range: ranges.Range, Subnets: []SubnetOutput{},
		Pods: each(ranges.PodRanges(), netip.Prefix.String), Services: each(ranges.ServiceRanges(), netip.Prefix.String),
	}
	if c.Spec.Can().Network && ranges.Existing == "" {
		users := []string{string(cluster.RoleControlPlane), string(cluster.RoleWorker), "balancer"}
		described.Subnets = append(described.Subnets, SubnetOutput{Range: ranges.Subnet().String(), For: users})
	}
	return described
}

func balancers(c *cluster.Cluster) []BalancerOutput {
	return each(c.Balancers, func(b cluster.Balancer) BalancerOutput {
		return BalancerOutput{Name: b.Name, Purpose: "api", IPv4: text(b.PublicIP), IPv6: text(b.PublicIPv6), PrivateAddress: text(b.PrivateIP)}
	})
}

// addons goes by the spec, since the status is empty until the engine's first pass.
func addons(c *cluster.Cluster) []AddonOutput {
	return each(addon.Enabled(&c.Spec), func(a addon.Addon) AddonOutput {
		for _, status := range c.Status.Addons {
			if status.Name == a.Name && status.Installed {
				return AddonOutput{Name: a.Name, Version: status.Version, State: Installed}
			}
		}
		return AddonOutput{Name: a.Name, Version: a.Version, State: Pending}
	})
}

func node(c *cluster.Cluster, n *cluster.Node, hosts []*inventory.Host) NodeOutput {
	described := NodeOutput{
		Name: n.Name, Pool: n.Pool, Role: n.Role, Phase: cmp.Or(n.Phase, cluster.NodePending), Host: n.Host,
		PublicAddresses: []string{}, PrivateAddresses: known(text(n.PrivateIP), text(n.SecondIP)),
		ServerType: n.ServerType, Location: n.Location, Zone: c.Zone,
		PodRanges: known(n.PodRanges...), APIEndpoint: apiURL(n.Setup.Join), SSH: access(n, hosts),
	}
	if !n.BehindBastion {
		described.PublicAddresses = known(n.Reach())
	}
	if n.Role == cluster.RoleControlPlane && n.Reached(cluster.Configured) {
		described.APIEndpoint = apiURL(n.PrivateIP)
	}
	return described
}

func apiURL(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return fmt.Sprintf("https://%s", netip.AddrPortFrom(address, cluster.APIPort))
}

func text(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.String()
}

// known drops the empty texts, and never returns nil.
func known(texts ...string) []string {
	kept := []string{}
	for _, t := range texts {
		if t != "" {
			kept = append(kept, t)
		}
	}
	return kept
}

// each never returns nil.
func each[In, Out any](items []In, convert func(In) Out) []Out {
	converted := make([]Out, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
