package azure

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/k3yard/k3yard/internal/cloud"
)

// listMachines joins four listings, since a machine's own shows neither its power nor its addresses.
// The inventory's interfaces and addresses would not do: they can be minutes older than the machine.
func (p *Provider) listMachines(ctx context.Context) (cloud.Resources, error) {
	vms, err := p.readMachines(ctx, nil)
	if err != nil {
		return nil, err
	}
	var parts partsByRef
	if len(vms) > 0 {
		if parts, err = p.readDetails(ctx, vms); err != nil {
			return nil, err
		}
	}
	listed := make(cloud.Resources, len(vms))
	for i, vm := range vms {
		listed[i] = p.fromMachine(vm).Resource
		if err := p.wire(ctx, &listed[i], primaryInterface(vm), parts); err != nil {
			return nil, err
		}
	}
	for _, before := range p.Listing().Resources.OfKind(cloud.Machine) {
		if _, still := listed.Find(before.Ref()); !still && before.Owner != "" {
			p.expectParts()
		}
	}
	return listed, nil
}

type partsByRef map[cloud.Ref]cloud.Resource

// fillDiskSizes asks a machine's disk for its size, which Azure leaves out of a machine that is deallocated.
func fillDiskSizes(resources cloud.Resources) {
	for i, r := range resources {
		if r.Kind == cloud.Machine && r.Owner != "" && r.SizeGB == 0 {
			disk, _ := resources.Find(cloud.Ref{Kind: cloud.Disk, ID: placeOf(r).with(diskSuffix).id()})
			resources[i].SizeGB = disk.SizeGB
		}
	}
}

func (p *Provider) expectParts() {
	for _, kind := range partKinds {
		p.Expect(kind)
	}
}

func (p *Provider) readMachines(ctx context.Context, options *armcompute.VirtualMachinesClientListAllOptions) ([]*armcompute.VirtualMachine, error) {
	return gather(ctx, p.api.machines.NewListAllPager(options),
		func(page armcompute.VirtualMachinesClientListAllResponse) []*armcompute.VirtualMachine {
			return page.Value
		})
}

// readDetails gives the machines their power states, and returns all interfaces and addresses.
// It does so for all, since a node's machine stays the node's when someone replaces its tags.
func (p *Provider) readDetails(ctx context.Context, vms []*armcompute.VirtualMachine) (partsByRef, error) {
	if p.catalogue.latest.Load() == nil {
		_, _ = p.Catalogue(ctx) // Without it the machines' prices are unknown, and no more.
	}
	statuses, err := p.readMachines(ctx, &armcompute.VirtualMachinesClientListAllOptions{StatusOnly: new("true")})
	if err != nil {
		return nil, err
	}
	views := map[cloud.Ref]*armcompute.VirtualMachineInstanceView{}
	for _, status := range statuses {
		views[refTo(status.ID)] = value(status.Properties).InstanceView
	}
	for _, vm := range vms {
		if vm.Properties != nil {
			vm.Properties.InstanceView = views[refTo(vm.ID)]
		}
	}
	parts := partsByRef{}
	for _, kind := range []cloud.Kind{cloud.Interface, cloud.Address} {
		listed, err := p.list(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, part := range listed {
			parts[part.Ref()] = part
		}
	}
	return parts, nil
}

func (p *Provider) readMachine(ctx context.Context, at place) (*armcompute.VirtualMachine, error) {
	got, err := p.api.machines.Get(ctx, at.group, at.name, &armcompute.VirtualMachinesClientGetOptions{Expand: new(armcompute.InstanceViewTypesInstanceView)})
	return &got.VirtualMachine, err
}

func (p *Provider) getMachine(ctx context.Context, at place) (found, error) {
	vm, err := p.readMachine(ctx, at)
	if err != nil {
		return found{}, err
	}
	machine := p.fromMachine(vm)
	err = p.wire(ctx, &machine.Resource, primaryInterface(vm), nil)
	return machine, err
}

// wire gives a machine the addresses and the firewall of its interface.
// It asks for a part that a listing has skipped only if the machine is k3yard's.
func (p *Provider) wire(ctx context.Context, machine *cloud.Resource, attached cloud.Ref, listed partsByRef) error {
	find := func(ref cloud.Ref) (cloud.Resource, error) {
		if part, ok := listed[ref]; ok || ref.ID == "" || listed != nil && machine.Owner == "" {
			return part, nil
		}
		part, err := p.get(ctx, ref.Kind, placeOf(cloud.Resource{ID: ref.ID}))
		if absent(err) {
			return cloud.Resource{}, nil
		}
		return part.Resource, err
	}
	nic, err := find(attached)
	if err != nil {
		return err
	}
	machine.Links, machine.FirewallIDs, machine.AddressIDs = nic.Links, nic.FirewallIDs, nic.AddressIDs
	if len(nic.AddressIDs) == 0 {
		return nil
	}
	address, err := find(cloud.Ref{Kind: cloud.Address, ID: nic.AddressIDs[0]})
	machine.PublicIP = address.PublicIP
	return err
}

// PowerOn implements cloud.Provider.
func (p *Provider) PowerOn(ctx context.Context, machine cloud.Resource) error {
	at := placeOf(machine)
	return p.stir(ctx, machine, func(ctx context.Context) (operation, error) {
		return begun(p.api.machines.BeginStart(ctx, at.group, at.name, nil))
	})
}

// Reset implements cloud.Provider. It is Azure's restart, which a crash cannot leave half done,
// and which cuts the power of a system that does not shut down. It looks first, because the listing can be minutes old.
func (p *Provider) Reset(ctx context.Context, machine cloud.Resource) error {
	at := placeOf(machine)
	current, err := p.getMachine(ctx, at)
	switch {
	case absent(err):
		return p.Gone(machine)
	case err != nil:
		return explain(err)
	case current.State == cloud.Off:
		return p.PowerOn(ctx, current.Resource)
	}
	return p.stir(ctx, current.Resource, func(ctx context.Context) (operation, error) {
		return begun(p.api.machines.BeginRestart(ctx, at.group, at.name, nil))
	})
}

// stir begins a change to a machine, which is then watched until the change is through.
func (p *Provider) stir(ctx context.Context, machine cloud.Resource, send sender) error {
	_, err := start(ctx, send)
	switch {
	case absent(err):
		return p.Gone(machine)
	case err != nil:
		return p.Failed(cloud.Machine, explain(err))
	}
	machine.State = cloud.Pending
	p.Put(machine)
	return nil
}
