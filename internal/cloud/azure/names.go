package azure

import (
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
)

// The tags that only Azure's resources have.
const (
	// machineTag holds the id of the machine that a resource is, or was made for.
	machineTag = "k3yard-machine"
	// orderingTag is on a machine until Azure has found room for it and provisioned it.
	orderingTag = "k3yard-ordering"
)

const (
	addressSuffix   = "-ip"
	interfaceSuffix = "-nic"
	diskSuffix      = "-disk"
	// unfinishedSuffix keeps a machine that still has orderingTag from being taken for its node's.
	unfinishedSuffix = " (unfinished)"
)

// suffixes follow a machine's name in those of its parts.
var suffixes = map[cloud.Kind]string{cloud.Machine: "", cloud.Disk: diskSuffix, cloud.Interface: interfaceSuffix, cloud.Address: addressSuffix}

// types are the Resource Manager's names for the kinds that a group holds.
var types = map[cloud.Kind]string{
	cloud.Machine:   "Microsoft.Compute/virtualMachines",
	cloud.Disk:      "Microsoft.Compute/disks",
	cloud.Interface: "Microsoft.Network/networkInterfaces",
	cloud.Address:   "Microsoft.Network/publicIPAddresses",
	cloud.Firewall:  "Microsoft.Network/networkSecurityGroups",
	cloud.Network:   "Microsoft.Network/virtualNetworks",
}

// place finds a resource of a known kind. A group's own has its name twice.
type place struct{ group, name string }

// id is in lower case, because Azure ignores case and spells one name in several ways.
func (at place) id() string { return strings.ToLower(at.group + ":" + at.name) }

func (at place) with(suffix string) place { return place{at.group, at.name + suffix} }

func placeOf(r cloud.Resource) place {
	group, name, _ := strings.Cut(r.ID, ":")
	return place{group, name}
}

func (p *Provider) path(kind cloud.Kind, at place) *string {
	return new("/subscriptions/" + p.account.Subscription + "/resourceGroups/" + at.group + "/providers/" + types[kind] + "/" + at.name)
}

// parsePath finds the topmost resource in a path, which for an IP configuration is its interface.
func parsePath(path *string) (resourceType string, at place) {
	switch parts := strings.Split(value(path), "/"); {
	case len(parts) > 8:
		return parts[6] + "/" + parts[7], place{parts[4], parts[8]}
	case len(parts) > 4:
		return "", place{parts[4], parts[4]}
	}
	return "", place{}
}

// refTo has no id for a type that k3yard does not list, and describes that resource in its kind.
func refTo(path *string) cloud.Ref {
	resourceType, at := parsePath(path)
	for kind, known := range types {
		if strings.EqualFold(resourceType, known) {
			return cloud.Ref{Kind: kind, ID: at.id()}
		}
	}
	return cloud.Ref{Kind: cloud.Kind("resource named " + at.name + " (" + resourceType + ")")}
}

type tags = map[string]*string

func ownerTags(order cloud.Order) tags { return tags{cloud.OwnerLabel: &order.Owner} }

func partTags(machine place, owner string) tags {
	return tags{cloud.OwnerLabel: &owner, machineTag: new(machine.id())}
}

// locationName is a catalogue's name for an availability zone, or for a region if there is none.
func locationName(region string, zones ...*string) string {
	if len(zones) != 1 {
		return strings.ToLower(region)
	}
	return strings.ToLower(region) + "-" + value(zones[0])
}

// zonesOf undoes locationName. No region has a hyphen.
func zonesOf(location string) (region string, zones []*string) {
	region, zone, zonal := strings.Cut(location, "-")
	if zonal {
		zones = []*string{&zone}
	}
	return region, zones
}
