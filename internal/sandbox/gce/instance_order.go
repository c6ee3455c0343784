package gce

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const maxDiskGB = 64 << 10

// insertInstance refuses at once only what is wrong with the order. Stock and quota fail its operation, and until then the instance shows.
func (r *request) insertInstance() (*operation, *refusal) {
	order, refused := decode[instance](r)
	if refused != nil {
		return nil, refused
	}
	if len(order.Disks) != 1 || len(order.NetworkInterfaces) != 1 {
		return nil, invalid("resource", order.Name, "An instance of the sandbox has one disk and one network interface.")
	}
	zone := r.http.PathValue("zone")
	m := &machine{instance: *order, Hardware: standin.Machine{Name: order.Name, Location: zone, User: defaultUser}}
	m.Zone, m.Status, m.Tags = r.p.link("zones", zone), staging, tagsOf(m.Tags.Items)
	if refused := cmp.Or(m.check(), checkLabels(m.Labels), checkTags("resource.tags.items", m.Tags.Items), m.Metadata.check(), r.build(m), r.connect(m)); refused != nil {
		return nil, refused
	}
	if refused := add(r, r.p.Instances, "instance", m); refused != nil {
		return nil, refused
	}
	m.Hardware.ID, m.Hardware.UserData, m.Hardware.SSHKeys = r.Site.MachineID(r.state.Serial), m.Metadata.effectiveUserData(), m.Metadata.keys()

	op, project := r.begin(verbInsert, &m.meta, r.delays.instance), r.Project(r.p.Name)
	r.checkStock(op, m)
	switch most := project.Faults().MostMachines; {
	case op.Fate != nil:
	case project.Faults().LacksQuota(path.Base(m.MachineType), quotaOf):
		op.doom(http.StatusForbidden, "QUOTA_EXCEEDED", "Quota '%s' exceeded.  Limit: 0.0 in region %s.", quotaOf(path.Base(m.MachineType)), regionOf(zone))
	case most != nil && r.p.withinQuota() > *most:
		op.doom(http.StatusForbidden, "QUOTA_EXCEEDED", "Quota 'INSTANCES' exceeded.  Limit: %d.0 in region %s.", *most, regionOf(zone))
	case !m.nic().IP.IsValid():
		op.doom(http.StatusBadRequest, "IP_SPACE_EXHAUSTED", "IP space of '%s' is exhausted.", shown(m.nic().Subnetwork))
	case project.TakeFailedCreate():
		op.doom(http.StatusServiceUnavailable, "INTERNAL_ERROR", "Internal error. Please try again or contact Google Support.")
	}
	return &op.operation, nil
}

// withinQuota counts the instances, less those that will not come to be.
func (p *project) withinQuota() (count int) {
	for link := range p.Instances {
		if op := p.underway(link); op == nil || op.Type != verbInsert || op.Fate == nil {
			count++
		}
	}
	return count
}

// build checks that the type, the image and the disk go together.
func (r *request) build(m *machine) *refusal {
	types := r.p.machineTypes(m.Hardware.Location)
	i := slices.IndexFunc(types, func(t *machineType) bool { return t.SelfLink == r.resolve(m.MachineType) })
	if i < 0 {
		return invalid("resource.machineType", m.MachineType, "The machine type does not exist in zone '"+m.Hardware.Location+"'.")
	}
	chosen, boot := types[i], &m.Disks[0]
	if !boot.Boot || boot.Wanted == nil {
		return invalid("resource.disks[0]", "", "The first disk must be a boot disk with initializeParams.")
	}
	system, refused := imageAt(r.resolve(boot.Wanted.Image))
	if refused := cmp.Or(refused, checkLabels(boot.Wanted.Labels)); refused != nil {
		return refused
	}
	diskType := r.resolve(cmp.Or(boot.Wanted.Type, m.Zone+"/diskTypes/"+chosen.diskTypes[0]))
	switch boot.SizeGB = cmp.Or(boot.Wanted.SizeGB, system.SizeGB); {
	case len(chosen.Accelerators) > 0:
		return invalid("resource.scheduling.onHostMaintenance", "MIGRATE", "Instances with guest accelerators do not support live migration.")
	case system.Architecture != chosen.Architecture:
		return invalid("resource.disks[0]", boot.Wanted.Image, "The boot disk's architecture is not compatible with the machine type's.")
	case diskType != m.Zone+"/diskTypes/"+path.Base(diskType) || !slices.Contains(chosen.diskTypes, path.Base(diskType)):
		return invalid("resource.disks[0].initializeParams.diskType", boot.Wanted.Type, "This disk type cannot be used by "+chosen.Name+" in this zone.")
	case boot.SizeGB < system.SizeGB || boot.SizeGB > maxDiskGB:
		return invalid("resource.disks[0].initializeParams.diskSizeGb", strconv.FormatInt(boot.SizeGB, 10), "Must be between the image's size and 65536.")
	}
	m.MachineType, boot.Wanted = chosen.SelfLink, nil
	m.Hardware.Cores, m.Hardware.MemoryGiB, m.Hardware.Image, m.Hardware.Arch = chosen.Cores, chosen.MemoryMB>>10, system.system, "x86"
	if chosen.Architecture == arm {
		m.Hardware.Arch = "arm"
	}
	return nil
}

// connect leaves the instance without an address if its subnetwork has none left.
func (r *request) connect(m *machine) *refusal {
	nic := m.nic()
	n, refused := idle(r, r.p.Networks, r.resolve(nic.Network))
	if refused != nil {
		return refused
	}
	s, refused := idle(r, r.p.Subnetworks, r.resolve(nic.Subnetwork))
	switch {
	case refused != nil:
		return refused
	case s.Network != n.SelfLink || path.Base(s.Region) != regionOf(m.Hardware.Location) || s.Purpose != "PRIVATE":
		return invalid("resource.networkInterfaces[0].subnetwork", nic.Subnetwork, "Must be one for instances, in the network and in the instance's region.")
	case nic.IP.IsValid() || len(nic.AccessConfigs) > 1 || slices.ContainsFunc(nic.AccessConfigs, func(a accessConfig) bool { return a.Type != "ONE_TO_ONE_NAT" || a.IP.IsValid() }):
		return invalid("resource.networkInterfaces[0]", "", "The sandbox chooses the addresses, and gives one of the type ONE_TO_ONE_NAT at most.")
	}
	within, all := netip.MustParsePrefix(s.Range), r.state.Machines()
	nic.Name, nic.Network, nic.Subnetwork = "nic0", n.SelfLink, s.SelfLink
	nic.IP, _ = standin.FreeAddress(within, 2, 2, func(addr netip.Addr) bool {
		return slices.ContainsFunc(all, func(other standin.Machine) bool { return other.Network == n.SelfLink && other.PrivateIP == addr })
	})
	m.Hardware.Network, m.Hardware.Subnet, m.Hardware.PrivateIP, m.Hardware.MTU = n.SelfLink, within, nic.IP, n.MTU
	m.Hardware.MAC = "42:01"
	for _, part := range nic.IP.AsSlice() {
		m.Hardware.MAC += fmt.Sprintf(":%02x", part)
	}
	return nil
}
