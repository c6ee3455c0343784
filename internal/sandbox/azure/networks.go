package azure

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// smallestSubnet leaves three addresses, besides the five that Azure keeps.
const smallestSubnet = 29

var subnetName = namePattern(80)

type network struct {
	Ranges  []string
	Subnets []subnet
}

type subnet struct {
	Name            string
	Range           netip.Prefix
	DefaultOutbound *bool
}

func (n *network) subnet(name string) (subnet, bool) {
	if i := slices.IndexFunc(n.Subnets, func(s subnet) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return n.Subnets[i], true
	}
	return subnet{}, false
}

type networkProperties struct {
	provisioning
	AddressSpace struct {
		Prefixes []string `json:"addressPrefixes"`
	} `json:"addressSpace"`
	Subnets []document[subnetProperties] `json:"subnets"`
}

type subnetProperties struct {
	Prefix          string `json:"addressPrefix"`
	DefaultOutbound *bool  `json:"defaultOutboundAccess,omitempty"`
	Members         []link `json:"ipConfigurations,omitempty"`
}

func networkKind() kind {
	return kind{
		name: networkType, version: networkVersion, validName: namePattern(64), put: putNetwork, show: showNetwork,
		inUse: refuseWhileUsed(http.StatusBadRequest, "InUseSubnetCannotBeDeleted"),
	}
}

func parseRange(text string) (netip.Prefix, *problem) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || prefix != prefix.Masked() || !prefix.Addr().Is4() || prefix.Bits() > smallestSubnet {
		return prefix, invalid("InvalidCIDRNotation", "The address prefix '%s' is not valid.", text)
	}
	return prefix, nil
}

func putNetwork(q *request, r *resource) (action, *problem) {
	body, bad := read[networkProperties](q, r)
	if bad != nil {
		return "", bad
	}
	made := &network{Ranges: body.Properties.AddressSpace.Prefixes}
	var space []netip.Prefix
	for _, text := range made.Ranges {
		prefix, bad := parseRange(text)
		if bad != nil {
			return "", bad
		}
		space = append(space, prefix)
	}
	if len(space) == 0 {
		return "", invalid("VirtualNetworkMustHaveAtLeastOneAddressPrefix", "The virtual network %s has no address space.", r.Name)
	}
	for _, asked := range body.Properties.Subnets {
		prefix, bad := parseRange(asked.Properties.Prefix)
		switch {
		case bad != nil:
			return "", bad
		case !subnetName.MatchString(asked.Name):
			return "", invalid("InvalidResourceName", "The subnet name '%s' is invalid.", asked.Name)
		case !slices.ContainsFunc(space, func(whole netip.Prefix) bool { return whole.Overlaps(prefix) && whole.Bits() <= prefix.Bits() }):
			return "", invalid("NetcfgSubnetRangeOutsideVnet", "The subnet '%s' is outside the virtual network's address space.", asked.Name)
		case slices.ContainsFunc(made.Subnets, func(other subnet) bool { return other.Range.Overlaps(prefix) }):
			return "", invalid("NetcfgSubnetRangesOverlap", "The subnet '%s' overlaps another.", asked.Name)
		}
		made.Subnets = append(made.Subnets, subnet{asked.Name, prefix, asked.Properties.DefaultOutbound})
	}
	for _, member := range q.sub.usersOf(r) {
		if kept, _ := made.subnet(member.Interface.Subnet); !kept.Range.Contains(member.Interface.IP) {
			return "", invalid("InUseSubnetCannotBeDeleted", "The subnet %s is in use by %s.", member.Interface.Subnet, member.ID)
		}
	}
	r.Network = made
	return update, nil
}

func showNetwork(q *request, r *resource) json.RawMessage {
	properties := networkProperties{provisioning: provisioning{r.State}}
	properties.AddressSpace.Prefixes = r.Network.Ranges
	for _, s := range r.Network.Subnets {
		shown := subnetProperties{Prefix: s.Range.String(), DefaultOutbound: s.DefaultOutbound}
		for _, member := range q.sub.usersOf(r) {
			if strings.EqualFold(member.Interface.Subnet, s.Name) {
				// Azure spells these in capitals.
				shown.Members = append(shown.Members, link{strings.ToUpper(member.configurationID())})
			}
		}
		properties.Subnets = append(properties.Subnets, document[subnetProperties]{ID: r.ID + "/subnets/" + s.Name, Name: s.Name, Properties: shown})
	}
	return encode(documentOf(r, properties))
}
