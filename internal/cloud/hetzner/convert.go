package hetzner

import (
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// serviceUIDLabel is all that the cloud controller puts on its load balancers.
	serviceUIDLabel = "hcloud-ccm/service-uid"
	// nodeGroupLabel is what the autoscaler puts on its servers.
	nodeGroupLabel = "hcloud/node-group"
	// ownRulePrefix starts the description of each firewall rule that k3yard keeps.
	ownRulePrefix = "k3yard: "
	// startsWithin is how long a new server may show as off before Hetzner starts
	// it, and a new load balancer as outside its network.
	startsWithin = time.Minute
	// reservedAddresses are a subnet's first and last, and the gateway that it may hold.
	reservedAddresses = 3
	// labelSelector stands for whatever a firewall's selector matches, now or later.
	labelSelector cloud.Kind = "label selector"
)

func resource(kind cloud.Kind, id int64, name string, labels map[string]string) cloud.Resource {
	return cloud.Resource{Kind: kind, ID: formatID(id), Name: name, Owner: labels[cloud.OwnerLabel], State: cloud.Available}
}

func machineRef(id int64) cloud.Ref { return cloud.Ref{Kind: cloud.Machine, ID: formatID(id)} }

func fromServer(s *hcloud.Server) cloud.Resource {
	r := resource(cloud.Machine, s.ID, s.Name, s.Labels)
	r.Protected, r.NodeGroup = s.Protection.Delete, s.Labels[nodeGroupLabel]
	r.Location, r.Parked = locationName(s.Location), s.Status == hcloud.ServerStatusOff && !s.Locked
	r.PublicIP = address(s.PublicNet.IPv4.IP)
	r.AddressIDs = addressIDs(s.PublicNet.IPv4.ID, s.PublicNet.IPv6.ID)
	if s.ServerType != nil {
		r.Type = s.ServerType.Name
		r.Price, _ = serverPrice(s.ServerType, r.Location)
	}
	for _, link := range s.PrivateNet {
		r.Links = append(r.Links, cloud.Link{NetworkID: formatID(link.Network.ID), IP: address(link.IP), MAC: link.MACAddress})
	}
	for _, firewall := range s.PublicNet.Firewalls {
		if firewall.Status == hcloud.FirewallStatusApplied {
			r.FirewallIDs = append(r.FirewallIDs, formatID(firewall.Firewall.ID))
		}
	}
	switch {
	case s.Status == hcloud.ServerStatusDeleting:
		r.State = cloud.Deleting
	case r.Parked && time.Since(s.Created) > startsWithin:
		r.State = cloud.Off
	case s.Status != hcloud.ServerStatusRunning || len(r.Links) == 0 || len(r.FirewallIDs) < len(s.PublicNet.Firewalls):
		r.State = cloud.Pending
	}
	return r
}

func fromBalancer(b *hcloud.LoadBalancer) cloud.Resource {
	r := resource(cloud.Balancer, b.ID, b.Name, b.Labels)
	r.Protected = b.Protection.Delete
	r.ServiceUID, r.CreatedAt = b.Labels[serviceUIDLabel], b.Created
	r.Location, r.Private = locationName(b.Location), !b.PublicNet.Enabled
	r.PublicIP, r.PublicIPv6 = address(b.PublicNet.IPv4.IP), address(b.PublicNet.IPv6.IP)
	r.AddressIDs = addressIDs(b.PublicNet.IPv4.ID, b.PublicNet.IPv6.ID)
	if b.LoadBalancerType != nil {
		r.Type = b.LoadBalancerType.Name
		r.Price, _ = balancerPrice(b.LoadBalancerType, r.Location)
	}
	for _, link := range b.PrivateNet {
		r.Links = append(r.Links, cloud.Link{NetworkID: formatID(link.Network.ID), IP: address(link.IP)})
	}
	for _, target := range b.Targets {
		if target.Server != nil && target.Server.Server != nil {
			r.TargetIDs = append(r.TargetIDs, formatID(target.Server.Server.ID))
		}
	}
	incomplete := len(r.Links) == 0 || b.PublicNet.Enabled && !r.PublicIP.IsValid()
	isAPI := r.Owner != "" && r.ServiceUID == ""
	if isAPI {
		r.Front = frontOf(b)
	}
	switch {
	case incomplete && (!isAPI || time.Since(b.Created) < startsWithin):
		r.State = cloud.Pending
	case isAPI:
		r.Faults = balancerFaults(b)
	}
	return r
}

func fromVolume(v *hcloud.Volume) cloud.Resource {
	r := resource(cloud.Volume, v.ID, v.Name, v.Labels)
	r.Protected, r.SizeGB, r.Location = v.Protection.Delete, v.Size, locationName(v.Location)
	if v.Server != nil {
		r.Users = []cloud.Ref{machineRef(v.Server.ID)}
	}
	return r
}

func fromAddress(ip *hcloud.PrimaryIP) cloud.Resource {
	r := resource(cloud.Address, ip.ID, ip.Name, ip.Labels)
	r.Protected, r.PublicIP, r.Location = ip.Protection.Delete, address(ip.IP), locationName(ip.Location)
	switch {
	case ip.AssigneeID == 0:
	case ip.AssigneeType == "server":
		r.Users = []cloud.Ref{machineRef(ip.AssigneeID)}
	default:
		r.Users = []cloud.Ref{{Kind: cloud.Balancer, ID: formatID(ip.AssigneeID)}}
	}
	return r
}

func fromNetwork(n *hcloud.Network) cloud.Resource {
	r := resource(cloud.Network, n.ID, n.Name, n.Labels)
	r.Protected = n.Protection.Delete
	if n.IPRange != nil {
		r.Range = prefix(*n.IPRange)
	}
	for _, subnet := range n.Subnets {
		switch {
		case subnet.IPRange == nil:
		case subnet.Type == hcloud.NetworkSubnetTypeVSwitch:
			r.Reserved = append(r.Reserved, prefix(*subnet.IPRange))
		default:
			r.Zones, r.Subnets = append(r.Zones, string(subnet.NetworkZone)), append(r.Subnets, prefix(*subnet.IPRange))
			r.Addresses += 1<<(32-prefix(*subnet.IPRange).Bits()) - reservedAddresses
		}
	}
	for _, route := range n.Routes {
		if route.Destination != nil {
			r.Routes = append(r.Routes, cloud.Route{Destination: prefix(*route.Destination), Gateway: address(route.Gateway)})
		}
	}
	for _, server := range n.Servers {
		r.Users = append(r.Users, machineRef(server.ID))
	}
	for _, balancer := range n.LoadBalancers {
		r.Users = append(r.Users, cloud.Ref{Kind: cloud.Balancer, ID: formatID(balancer.ID)})
	}
	return r
}

func fromFirewall(f *hcloud.Firewall) cloud.Resource {
	r := resource(cloud.Firewall, f.ID, f.Name, f.Labels)
	for _, target := range f.AppliedTo {
		if target.Server != nil {
			r.Users = append(r.Users, machineRef(target.Server.ID))
		} else {
			r.Users = append(r.Users, cloud.Ref{Kind: labelSelector})
		}
	}
	for _, rule := range f.Rules {
		if name, own := ownRuleName(rule); own {
			r.Rules = append(r.Rules, fromRule(name, rule))
		} else if rule.Direction == hcloud.FirewallRuleDirectionIn {
			r.OtherRules = append(r.OtherRules, fromRule("", rule))
		}
	}
	return r
}

func ownRuleName(rule hcloud.FirewallRule) (string, bool) {
	if rule.Description == nil {
		return "", false
	}
	return strings.CutPrefix(*rule.Description, ownRulePrefix)
}

func fromRule(name string, rule hcloud.FirewallRule) cloud.Rule {
	own := cloud.Rule{Name: name, Protocol: string(rule.Protocol)}
	if rule.Port != nil {
		own.Port = *rule.Port
	}
	for _, source := range rule.SourceIPs {
		own.Sources = append(own.Sources, prefix(source))
	}
	return own
}

func toRules(rules []cloud.Rule) []hcloud.FirewallRule {
	out := make([]hcloud.FirewallRule, len(rules))
	for i, rule := range rules {
		out[i] = hcloud.FirewallRule{
			Direction:   hcloud.FirewallRuleDirectionIn,
			Protocol:    hcloud.FirewallRuleProtocol(rule.Protocol),
			Description: new(ownRulePrefix + rule.Name),
		}
		if rule.Port != "" {
			out[i].Port = new(rule.Port)
		}
		for _, source := range rule.Sources {
			out[i].SourceIPs = append(out[i].SourceIPs, *ipNet(source))
		}
	}
	return out
}

func fromPlacementGroup(g *hcloud.PlacementGroup) cloud.Resource {
	r := resource(cloud.PlacementGroup, g.ID, g.Name, g.Labels)
	for _, id := range g.Servers {
		r.Users = append(r.Users, machineRef(id))
	}
	return r
}

func fromSSHKey(k *hcloud.SSHKey) cloud.Resource {
	return resource(cloud.SSHKey, k.ID, k.Name, k.Labels)
}

func serverPrice(t *hcloud.ServerType, location string) (cluster.Price, bool) {
	for _, p := range t.Pricings {
		if locationName(p.Location) == location {
			return price(p.Hourly.Net, p.Monthly.Net)
		}
	}
	return cluster.Price{}, false
}

func balancerPrice(t *hcloud.LoadBalancerType, location string) (cluster.Price, bool) {
	for _, p := range t.Pricings {
		if locationName(p.Location) == location {
			return price(p.Hourly.Net, p.Monthly.Net)
		}
	}
	return cluster.Price{}, false
}

func price(hourly, monthly string) (cluster.Price, bool) {
	h, hourlyErr := decimal.NewFromString(hourly)
	m, monthlyErr := decimal.NewFromString(monthly)
	return cluster.Price{Hourly: h, Monthly: m}, hourlyErr == nil && monthlyErr == nil
}

func locationName(l *hcloud.Location) string {
	if l == nil {
		return ""
	}
	return l.Name
}

func addressIDs(ids ...int64) []string {
	var held []string
	for _, id := range ids {
		if id != 0 {
			held = append(held, formatID(id))
		}
	}
	return held
}

func address(ip net.IP) netip.Addr {
	parsed, _ := netip.AddrFromSlice(ip)
	return parsed.Unmap()
}

func prefix(network net.IPNet) netip.Prefix {
	bits, _ := network.Mask.Size()
	return netip.PrefixFrom(address(network.IP), bits)
}

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}
