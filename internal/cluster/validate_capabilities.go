package cluster

import "reflect"

// mostDiskGB is what a disk with a master boot record holds.
const mostDiskGB = 2048

// validateCapabilities refuses what the provider cannot do, so that nothing is accepted and then ignored.
func (s *Spec) validateCapabilities(ps *Problems) {
	can, refuse := s.Can(), ps.refuse
	for _, group := range s.Groups() {
		const asTheyAre = "Existing hosts are taken as they are, and have no type, location or image."
		refuse(can.Inventory && len(group.ServerTypes) > 0, group.Path+".serverTypes", asTheyAre)
		refuse(can.Inventory && len(group.Locations) > 0, group.Path+".locations", asTheyAre)
		refuse(can.Inventory && group.Image != "", group.Path+".image", asTheyAre)
		refuse(!can.Network && group.PlacementGroup != "", group.Path+".placementGroup", "Existing hosts stand where they are.")
		refuse(!can.Inventory && len(group.Hosts) > 0, group.Path+".hosts", can.Title+" makes its machines to order, and has no hosts to name.")
		group.validateDisk(ps, can)
	}
	if can.Network {
		s.validateCloudExtras(ps)
	}
	refuse(!can.Subnetworks && s.Network.Subnetwork != "", "network.subnetwork", "Only Google Compute Engine has subnetworks to name.")
	refuse(can.Inventory && len(s.SSHKeys) > 0, "sshKeys", "k3yard does not change who can sign in to existing hosts.")
	refuse(!can.Network && s.Network.Range != "", "network.range", "k3yard makes no network here: the hosts keep their own addresses.")
	refuse(!can.Network && s.Network.Existing != "", "network.existing", "The hosts stay in the networks that they are in.")
	refuse(!can.Network && s.Network.Subnets.On(), "network.subnets", "k3yard makes no network here: the hosts keep their own addresses.")
	refuse(!can.Network && !reflect.ValueOf(s.Network.NAT).IsZero(), "network.nat", "The hosts reach the internet as they do now. The account can name a bastion for them.")
	refuse(!can.Balancer && !reflect.ValueOf(s.Network.APIBalancers).IsZero(), balancersPath, "k3yard makes no load balancer here. Name your own in network.apiAddress.")
	const noFirewall = "k3yard makes no firewall here, so this list would restrict nothing."
	refuse(!can.Network && s.Network.Allow.SSH != nil, "network.allow.ssh", noFirewall)
	refuse(!can.Network && s.Network.Allow.API != nil, "network.allow.api", noFirewall)
	const ownFirewall = "k3yard makes no firewall here. Open ports in the hosts' own."
	refuse(!can.Network && len(s.Network.Allow.NodePorts) > 0, "network.allow.nodePorts", ownFirewall)
	refuse(!can.Network && len(s.Network.Rules) > 0, "network.rules", ownFirewall)
	const onlyOnHetzner = "This add-on works only on Hetzner Cloud."
	refuse(!can.Controllers && s.Addons.CloudController.On(), "addons.hcloud-ccm.enabled", onlyOnHetzner)
	refuse(!can.Controllers && s.Addons.CSI.On(), "addons.hcloud-csi.enabled", onlyOnHetzner)
}

// validateCloudExtras is for what some clouds have and others lack.
func (s *Spec) validateCloudExtras(ps *Problems) {
	can, refuse, network := s.Can(), ps.refuse, s.Network
	for _, group := range s.Groups() {
		refuse(!can.PlacementGroups && group.PlacementGroup != "", group.Path+".placementGroup", "k3yard uses no placement groups on "+can.Title+". Spread the nodes over several locations.")
	}
	refuse(!can.ExistingNetwork && network.Existing != "", "network.existing", "On "+can.Title+", each cluster gets a network of its own.")
	refuse(!can.Routes && network.Subnets.On(), "network.subnets", "On "+can.Title+", all of a cluster's machines share one subnet.")
	refuse(!can.Routes && !reflect.ValueOf(network.NAT).IsZero(), "network.nat", "On "+can.Title+", every machine has a public address, behind the cluster's firewall.")
	if can.Subnetworks && network.Existing != "" && network.Subnetwork == "" {
		ps.Addf("network.subnetwork", "Name the subnetwork of %s in which the machines are to stand.", Quote(network.Existing))
	}
	refuse(can.Subnetworks && network.Existing == "" && network.Subnetwork != "", "network.subnetwork", "It belongs to the network that network.existing names.")
}

func (g Group) validateDisk(ps *Problems, can Capabilities) {
	switch path := g.Path + ".diskGB"; {
	case g.DiskGB == nil:
	case can.LeastDiskGB == 0:
		ps.refuse(true, path, "Here a machine comes with its disk.")
	case *g.DiskGB < can.LeastDiskGB || *g.DiskGB > mostDiskGB:
		ps.Addf(path, "Use %d to %d GB, not %d.", can.LeastDiskGB, mostDiskGB, *g.DiskGB)
	}
}
