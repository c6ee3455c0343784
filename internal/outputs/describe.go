package outputs

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

// Describe gives a cluster's outputs as far as they are known. The hosts are those of its account.
func Describe(c *cluster.Cluster, hosts []*inventory.Host) Outputs {
	return Outputs{
		Summary: Summary{
			Name: c.Name(), Provider: c.Spec.Can().Name, Phase: c.Status.Phase, Version: c.Version, InitServer: c.Founder,
			ResourceGroup:   resourceGroup(c),
			API:             APIOutput{Public: publicEndpoints(c), Private: each(c.PrivateEndpoints(), endpoint), Reach: c.APIReach()},
			Network:         network(c),
			Balancers:       Balancers(c),
			NAT:             nat(c),
			CNI:             cni(&c.Spec),
			Ingress:         IngressOutput{Controller: cmp.Or(c.Spec.Ingress.Controller, cluster.NoController), ProxyProtocol: c.Spec.IngressBalanced(), Addresses: c.IngressAddresses()},
			RegistryMirrors: each(c.Spec.Registries.Mirrors, mirror),
			EmbeddedMirror:  c.Spec.SharesImages(),
			Addons:          addons(c),
			Rancher:         Rancher(c),
		},
		Nodes: each(c.Nodes, func(n cluster.Node) NodeOutput { return node(c, &n, hosts) }),
	}
}

func publicEndpoints(c *cluster.Cluster) []EndpointOutput {
	return each(slices.DeleteFunc(c.Endpoints(), func(e cluster.Endpoint) bool { return e.Private }), endpoint)
}

func endpoint(e cluster.Endpoint) EndpointOutput {
	return EndpointOutput{URL: "https://" + e.Address, Server: e.Server}
}

func network(c *cluster.Cluster) NetworkOutput {
	ranges := c.Spec.Network
	described := NetworkOutput{
		ID: c.NetworkID, Zone: c.Zone, Range: ranges.Range, Subnets: subnets(&c.Spec),
		Pods: each(ranges.PodRanges(), netip.Prefix.String), Services: each(ranges.ServiceRanges(), netip.Prefix.String),
	}
	if c.Spec.Can().Subnetworks {
		described.Subnetwork = cmp.Or(ranges.Subnetwork, c.Prefix())
	}
	if c.Spec.Can().Tags {
		described.Tags = []string{c.Prefix()}
	}
	return described
}

func resourceGroup(c *cluster.Cluster) string {
	if !c.Spec.Can().Groups {
		return ""
	}
	return c.Prefix()
}

func subnets(spec *cluster.Spec) []SubnetOutput {
	servers, workers, others := string(cluster.RoleControlPlane), string(cluster.RoleWorker), []string(nil)
	if spec.Can().Balancer {
		others = append(others, "balancer")
	}
	if spec.Network.NAT.On() {
		others = append(others, string(cluster.RoleNAT))
	}
	switch own := spec.Network.Subnets; {
	case own.On():
		return []SubnetOutput{{own.ControlPlane, []string{servers}}, {own.Workers, []string{workers}}, {own.Balancers, others}}
	case spec.Can().Subnetworks:
		return []SubnetOutput{{spec.Network.Range, []string{servers, workers}}}
	case spec.Can().Network && spec.Network.Existing == "":
		return []SubnetOutput{{spec.Network.Subnet().String(), append([]string{servers, workers}, others...)}}
	}
	return []SubnetOutput{}
}

// Balancers lists those of the API, then those of the ingress.
func Balancers(c *cluster.Cluster) []BalancerOutput {
	return append(balancers("api", c.Balancers), balancers("ingress", c.Ingress)...)
}

// balancers leaves out the public addresses of a private one, which Hetzner keeps for it though they take no traffic.
func balancers(purpose string, recorded []cluster.Balancer) []BalancerOutput {
	return each(recorded, func(b cluster.Balancer) BalancerOutput {
		described := BalancerOutput{Name: b.Name, Purpose: purpose, Location: b.Location, Public: !b.Private, PrivateAddress: text(b.PrivateIP)}
		if described.Public {
			described.IPv4, described.IPv6 = text(b.PublicIP), text(b.PublicIPv6)
		}
		return described
	})
}

func nat(c *cluster.Cluster) *NATOutput {
	switch n := c.NAT; {
	case n != nil:
		return &NATOutput{
			Name: n.Name, ServerType: n.ServerType, Location: n.Location, PublicAddress: text(n.PublicIP), PrivateAddress: text(n.PrivateIP), SSH: direct(c, n),
		}
	case c.Spec.Network.NAT.On():
		return &NATOutput{}
	}
	return nil
}

func cni(spec *cluster.Spec) CNIOutput {
	if spec.External() {
		return CNIOutput{} // Whoever runs the control plane has chosen it.
	}
	chosen := spec.Network.CNI
	described := CNIOutput{Name: spec.Plugin(), WireGuard: spec.PodsEncrypted()}
	switch {
	case described.Name == cluster.Flannel:
		described.Backend = spec.FlannelBackend()
	case chosen.Routed():
		described.Backend = string(cluster.Native)
	case described.Name == cluster.Canal && described.WireGuard:
		described.Backend = "wireguard"
	case described.Name != cluster.NoPlugin:
		described.Backend = "vxlan"
	}
	return described
}

func mirror(m cluster.Mirror) MirrorOutput {
	return MirrorOutput{Registry: m.Registry, Endpoints: known(m.Endpoints...)}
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
		Name: n.Name, Pool: n.Pool, Role: n.Role, Phase: cmp.Or(n.Phase, cluster.NodePending), Host: n.Host, Autoscaled: n.Autoscaled,
		PublicAddresses: []string{}, PrivateAddresses: known(text(n.PrivateIP), text(n.SecondIP)),
		ServerType: n.ServerType, Location: n.Location, Zone: c.Zone,
		PodRanges: known(n.PodRanges...), APIEndpoint: apiURL(n.Setup.Join, cmp.Or(n.Setup.JoinPort, cluster.APIPort)), SSH: access(c, n, hosts),
	}
	if !n.BehindBastion {
		described.PublicAddresses = known(n.Reach())
	}
	if n.Role == cluster.RoleControlPlane && n.Reached(cluster.Configured) {
		described.APIEndpoint = apiURL(n.PrivateIP, cluster.APIPort)
	} else if c.Spec.External() {
		described.APIEndpoint = "https://" + c.Spec.JoinAddress()
	}
	return described
}

func apiURL(address netip.Addr, port int) string {
	if !address.IsValid() {
		return ""
	}
	return "https://" + net.JoinHostPort(address.String(), strconv.Itoa(port))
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
