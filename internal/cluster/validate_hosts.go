package cluster

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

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
	}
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

func (s *Spec) validateHosts(ps *Problems) {
	usedIn, nodeNames := map[string]Group{}, map[string]string{}
	for _, group := range s.Groups() {
		if len(group.Hosts) > maxHosts {
			continue // validateSizes reports it.
		}
		if len(group.Hosts) > 0 && group.Count != nil {
			ps.Addf(group.Path+".count", "The count is %d, and %s named. Leave the count out, or the hosts.", *group.Count, hostsAre(len(group.Hosts)))
		}
		for i, host := range group.Hosts {
			path := item(group.Path+".hosts", i)
			switch earlier, used := usedIn[host.Name]; {
			case host.Name == "":
				ps.Addf(path, "Name a host of the account.")
			case used:
				ps.Addf(path, "%s is already in %s. A host can be only one node.", Quote(host.Name), earlier.Title())
			}
			switch other, taken := nodeNames[host.NodeName]; {
			case host.NodeName == "":
			case nodeNameFault(host.NodeName) != "":
				ps.Addf(path+".nodeName", "%s", nodeNameFault(host.NodeName))
			case taken:
				ps.Addf(path+".nodeName", "The node of %s already has this name.", Quote(other))
			}
			usedIn[host.Name], nodeNames[host.NodeName] = group, host.Name
			own := &Machines{Labels: host.Labels, Annotations: host.Annotations, Taints: host.Taints}
			Group{Machines: own, Role: group.Role, Path: path}.validate(ps, s)
		}
	}
}

func hostsAre(count int) string {
	if count == 1 {
		return "1 host is"
	}
	return fmt.Sprintf("%d hosts are", count)
}

// nodeNameFault holds a name to a label's length too, since the kubelet puts it into one.
func nodeNameFault(name string) string {
	if len(name) > maxHostname || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Sprintf("%s is no node name, which has up to %d letters, digits, hyphens and dots, and ends in a letter or digit.", Quote(strings.TrimSpace(name)), maxHostname)
	}
	return ""
}
