package azure

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/k3yard/k3yard/internal/cloud"
)

// The provisioning states that end an operation, and the one that ends a resource.
const (
	succeeded = "Succeeded"
	failed    = "Failed"
	canceled  = "Canceled"
	deleting  = "Deleting"
)

func stateOf(provisioning string) cloud.State {
	switch provisioning {
	case succeeded, failed, canceled:
		return cloud.Available
	case deleting:
		return cloud.Deleting
	}
	return cloud.Pending
}

// found is a resource as it was read.
type found struct {
	cloud.Resource
	provisioning string
}

func (f found) broken() bool { return f.provisioning == failed || f.provisioning == canceled }

// basics wants k3yard's name as well as its tags, because those spread: from a group to what a
// policy finds in it, and from a machine to a data disk that is added to it and to its copies.
func basics[State ~string](kind cloud.Kind, path, region *string, marks tags, state *State) found {
	_, at := parsePath(path)
	provisioning := string(value(state))
	r := cloud.Resource{Kind: kind, ID: at.id(), Name: at.name, Location: locationName(value(region)), State: stateOf(provisioning)}
	made := strings.EqualFold(at.name, at.group)
	if suffix, ofMachine := suffixes[kind]; ofMachine {
		if made = r.ID == value(marks[machineTag])+suffix; made {
			r.PartOf = strings.TrimSuffix(placeOf(r).name, suffix)
		}
	}
	if made {
		r.Owner = value(marks[cloud.OwnerLabel])
	}
	return found{r, provisioning}
}

func (f *found) usedBy(path *string) {
	if user := refTo(path); value(path) != "" && !slices.Contains(f.Users, user) {
		f.Users = append(f.Users, user)
	}
}

func fromGroup(group *armresources.ResourceGroup) found {
	return basics(cloud.Group, group.ID, group.Location, group.Tags, value(group.Properties).ProvisioningState)
}

func fromNetwork(network *armnetwork.VirtualNetwork) found {
	properties := value(network.Properties)
	f := basics(cloud.Network, network.ID, network.Location, network.Tags, properties.ProvisioningState)
	f.Zones = []string{f.Location}
	if ranges := value(properties.AddressSpace).AddressPrefixes; len(ranges) > 0 {
		f.Range, _ = netip.ParsePrefix(value(ranges[0]))
	}
	for _, subnet := range properties.Subnets {
		inner := value(subnet.Properties)
		for _, text := range oneOrMany(inner.AddressPrefix, inner.AddressPrefixes) {
			if prefix, err := netip.ParsePrefix(text); err == nil {
				f.Subnets = append(f.Subnets, prefix)
			}
		}
		for _, member := range inner.IPConfigurations {
			f.usedBy(member.ID)
		}
	}
	for _, peering := range properties.VirtualNetworkPeerings {
		f.usedBy(value(value(peering.Properties).RemoteVirtualNetwork).ID)
	}
	return f
}

func fromFirewall(group *armnetwork.SecurityGroup) found {
	properties := value(group.Properties)
	f := basics(cloud.Firewall, group.ID, group.Location, group.Tags, properties.ProvisioningState)
	f.Rules, f.OtherRules = fromRules(properties.SecurityRules)
	for _, nic := range properties.NetworkInterfaces {
		f.usedBy(nic.ID)
	}
	for _, subnet := range properties.Subnets {
		f.usedBy(subnet.ID)
	}
	return f
}

func fromAddress(address *armnetwork.PublicIPAddress) found {
	properties := value(address.Properties)
	f := basics(cloud.Address, address.ID, address.Location, address.Tags, properties.ProvisioningState)
	f.PublicIP, _ = netip.ParseAddr(value(properties.IPAddress))
	f.usedBy(value(properties.IPConfiguration).ID)
	f.usedBy(value(properties.NatGateway).ID)
	return f
}

func fromInterface(nic *armnetwork.Interface) found {
	properties := value(nic.Properties)
	f := basics(cloud.Interface, nic.ID, nic.Location, nic.Tags, properties.ProvisioningState)
	f.usedBy(value(properties.VirtualMachine).ID)
	if firewall := properties.NetworkSecurityGroup; firewall != nil {
		f.FirewallIDs = []string{refTo(firewall.ID).ID}
	}
	for _, configuration := range properties.IPConfigurations {
		inner := value(configuration.Properties)
		if len(properties.IPConfigurations) > 1 && !value(inner.Primary) {
			continue
		}
		link := cloud.Link{NetworkID: refTo(value(inner.Subnet).ID).ID, MAC: strings.ToLower(strings.ReplaceAll(value(properties.MacAddress), "-", ":"))}
		link.IP, _ = netip.ParseAddr(value(inner.PrivateIPAddress))
		f.Links = append(f.Links, link)
		if address := inner.PublicIPAddress; address != nil {
			f.AddressIDs = append(f.AddressIDs, refTo(address.ID).ID)
		}
	}
	return f
}

func fromDisk(disk *armcompute.Disk) found {
	properties := value(disk.Properties)
	f := basics(cloud.Disk, disk.ID, disk.Location, disk.Tags, properties.ProvisioningState)
	f.Location, f.SizeGB = locationName(f.Location, disk.Zones...), int(value(properties.DiskSizeGB))
	f.usedBy(disk.ManagedBy)
	return f
}

// fromMachine leaves the addresses to wire.
func (p *Provider) fromMachine(vm *armcompute.VirtualMachine) found {
	properties := value(vm.Properties)
	disk := value(value(properties.StorageProfile).OSDisk)
	f := basics(cloud.Machine, vm.ID, vm.Location, vm.Tags, properties.ProvisioningState)
	f.Type, f.Location = strings.ToLower(string(value(value(properties.HardwareProfile).VMSize))), locationName(f.Location, vm.Zones...)
	f.SizeGB, f.Price = int(value(disk.DiskSizeGB)), p.catalogue.price(f.Choice(), value(disk.OSType) == armcompute.OperatingSystemTypesWindows)
	if f.State != cloud.Deleting {
		f.State = powerState(value(properties.InstanceView))
	}
	if f.Owner == "" || vm.Tags[orderingTag] == nil {
		f.PartOf = ""
		return f
	}
	f.Name += unfinishedSuffix
	if f.State != cloud.Deleting {
		f.State = cloud.Pending
	}
	return f
}

// powerState pays no heed to provisioning, which any change to a running machine stirs or fails.
func powerState(view armcompute.VirtualMachineInstanceView) cloud.State {
	for _, status := range view.Statuses {
		switch value(status.Code) {
		case "PowerState/running":
			return cloud.Available
		case "PowerState/stopped", "PowerState/deallocated":
			return cloud.Off
		}
	}
	return cloud.Pending
}

func primaryInterface(vm *armcompute.VirtualMachine) cloud.Ref {
	attached := value(value(vm.Properties).NetworkProfile).NetworkInterfaces
	for _, nic := range attached {
		if len(attached) == 1 || value(value(nic.Properties).Primary) {
			return refTo(nic.ID)
		}
	}
	return cloud.Ref{}
}

// oneOrMany joins the two fields that Azure has for a list.
func oneOrMany(one *string, many []*string) []string {
	var all []string
	for _, text := range append([]*string{one}, many...) {
		if value(text) != "" {
			all = append(all, *text)
		}
	}
	return all
}
