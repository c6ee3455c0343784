package azure

import (
	"maps"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// The kinds that a project's Resources has, besides standin.MachineKind.
const (
	Groups     = "resourceGroups"
	Networks   = "virtualNetworks"
	Firewalls  = "networkSecurityGroups"
	Addresses  = "publicIPAddresses"
	Interfaces = "networkInterfaces"
	Disks      = "disks"
)

const (
	networkType   = "Microsoft.Network/" + Networks
	firewallType  = "Microsoft.Network/" + Firewalls
	addressType   = "Microsoft.Network/" + Addresses
	interfaceType = "Microsoft.Network/" + Interfaces
	machineType   = "Microsoft.Compute/virtualMachines"
	diskType      = "Microsoft.Compute/" + Disks
)

// The provisioning states.
const (
	creating  = "Creating"
	updating  = "Updating"
	deleting  = "Deleting"
	succeeded = "Succeeded"
	failed    = "Failed"
)

type state struct {
	Serial        int64
	Subscriptions map[string]*subscription
}

func (s *state) next() int64 {
	s.Serial++
	return s.Serial
}

type subscription struct {
	ID, Tenant, ClientID, Secret string
	// Groups go by name and Resources by id, both in lower case.
	Groups     map[string]*group
	Resources  map[string]*resource
	Operations []*operation

	reads, writes bucket
}

type tags = map[string]string

// resource has the one of its last six fields that its type calls for.
type resource struct {
	ID, Type, Group, Name, Region string
	Zones                         []string
	Tags                          tags
	State                         string
	// Version changes with each write.
	Version int64

	Network   *network  `json:",omitempty"`
	Firewall  *firewall `json:",omitempty"`
	Address   *address  `json:",omitempty"`
	Interface *nic      `json:",omitempty"`
	Machine   *machine  `json:",omitempty"`
	Disk      *disk     `json:",omitempty"`
}

func (r *resource) key() string { return strings.ToLower(r.ID) }

func (r *resource) busy() bool { return r.State != succeeded && r.State != failed }

func (sub *subscription) groupID(name string) string {
	return "/subscriptions/" + sub.ID + "/resourceGroups/" + name
}

func (sub *subscription) resourceID(group, resourceType, name string) string {
	return sub.groupID(group) + "/providers/" + resourceType + "/" + name
}

func (sub *subscription) find(id string) *resource { return sub.Resources[strings.ToLower(id)] }

// where returns those that match, in the order of their ids.
func (sub *subscription) where(match func(*resource) bool) []*resource {
	var found []*resource
	for _, key := range slices.Sorted(maps.Keys(sub.Resources)) {
		if r := sub.Resources[key]; match(r) {
			found = append(found, r)
		}
	}
	return found
}

func (sub *subscription) first(match func(*resource) bool) *resource {
	for _, r := range sub.Resources {
		if match(r) {
			return r
		}
	}
	return nil
}

// Resources implements standin.Model.
func (s *state) Resources(project string) []standin.Resource {
	sub := s.Subscriptions[project]
	if sub == nil {
		return nil
	}
	var all []standin.Resource
	for _, key := range slices.Sorted(maps.Keys(sub.Groups)) {
		all = append(all, standin.Resource{Kind: Groups, Name: sub.Groups[key].Name, Labels: sub.Groups[key].Tags})
	}
	for _, r := range sub.where(func(*resource) bool { return true }) {
		_, kind, _ := strings.Cut(r.Type, "/")
		if r.Machine != nil {
			kind = standin.MachineKind
		}
		all = append(all, standin.Resource{Kind: kind, Name: r.Name, Labels: r.Tags})
	}
	return all
}
