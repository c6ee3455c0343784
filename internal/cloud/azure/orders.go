package azure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/k3yard/k3yard/internal/cloud"
)

// settled waits until nothing is being done to a resource, as after a crash. It is nil if there is none.
func (p *Provider) settled(ctx context.Context, kind cloud.Kind, at place, owner string) (*found, error) {
	var current found
	var unread error
	// Throttling is not sat out here: the engine shows it, and then repeats the order.
	err := until(ctx, func() (bool, time.Duration, error) {
		current, unread = p.get(ctx, kind, at)
		return unread != nil || current.Owner != owner || stateOf(current.provisioning) == cloud.Available, 0, nil //nolint:nilerr // It is returned below.
	})
	switch err = cmp.Or(err, unread); {
	case absent(err):
		return nil, nil
	case err != nil:
		return nil, err
	case current.Owner != owner:
		return nil, cloud.ErrNameTaken
	}
	return &current, nil
}

// ensure makes a resource unless its owner has it. It has to look first, since an order would overwrite whatever has the name.
func (p *Provider) ensure(ctx context.Context, kind cloud.Kind, at place, owner string, send sender) error {
	current, err := p.settled(ctx, kind, at, owner)
	if err == nil && (current == nil || current.broken()) {
		if err = carryOut(ctx, send); err == nil {
			current, err = p.settled(ctx, kind, at, owner)
		}
	}
	if err == nil && current == nil {
		err = fmt.Errorf("the %s %s was made, but does not show", kind, at.name)
	}
	if err != nil {
		p.Expect(kind)
		return p.Failed(kind, explain(err))
	}
	p.Put(current.Resource)
	return nil
}

// CreateMachine implements cloud.Provider. Azure accepts an order before it looks for room, and keeps a machine for which
// there is none. So a machine carries orderingTag until it is provisioned, and only one that has the tag is ever scrapped.
// Its address and interface belong to no zone, and so suit whichever choice comes next.
func (p *Provider) CreateMachine(ctx context.Context, order cloud.MachineOrder) (cloud.Resource, error) {
	if _, err := p.Catalogue(ctx); err != nil {
		return cloud.Resource{}, err
	}
	at := place{placeOf(order.Network).group, order.Name}
	machine, err := p.settled(ctx, cloud.Machine, at, order.Owner)
	if err == nil && (machine == nil || machine.misfired()) {
		machine, err = p.build(ctx, at, order, machine != nil)
	}
	if err == nil && machine.unfinished() {
		machine, err = p.accept(ctx, at)
	}
	if err != nil {
		p.Expect(cloud.Machine)
		return cloud.Resource{}, p.Failed(cloud.Machine, explain(err))
	}
	p.Put(machine.Resource)
	p.expectParts()
	return machine.Resource, nil
}

func (f found) unfinished() bool { return f.PartOf != "" }

func (f found) misfired() bool { return f.unfinished() && f.broken() }

func (p *Provider) build(ctx context.Context, at place, order cloud.MachineOrder, replacing bool) (*found, error) {
	if err := p.clear(ctx, at, order.Owner, replacing); err != nil {
		return nil, err
	}
	body, err := p.machineBody(at, order)
	if err != nil {
		return nil, err
	}
	if err := p.ensureWiring(ctx, at, order); err != nil {
		return nil, err
	}
	accepted, err := start(ctx, func(ctx context.Context) (operation, error) {
		// An order that arrives late, from before a crash, must not put orderingTag back.
		return begun(p.api.machines.BeginCreateOrUpdate(ctx, at.group, at.name, body, &armcompute.VirtualMachinesClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")}))
	})
	if err != nil {
		return nil, err
	}
	failure := accepted.wait(ctx)
	machine, err := p.settled(ctx, cloud.Machine, at, order.Owner)
	switch {
	case err != nil:
		return nil, err
	case machine != nil && !machine.misfired():
		return machine, nil
	}
	if err := p.clear(ctx, at, order.Owner, machine != nil); err != nil {
		return nil, err
	}
	return nil, cmp.Or(failure, fmt.Errorf("the machine %s could not be provisioned", at.name))
}

// clear takes away a machine that has failed, and its disk, which is bound to its zone.
func (p *Provider) clear(ctx context.Context, at place, owner string, hasMachine bool) error {
	if hasMachine {
		if err := p.scrap(ctx, cloud.Machine, at); err != nil {
			return err
		}
		p.expectParts()
	}
	disk, err := p.settled(ctx, cloud.Disk, at.with(diskSuffix), owner)
	if disk == nil {
		return err
	}
	return p.scrap(ctx, cloud.Disk, at.with(diskSuffix))
}

// scrap does not mark the resource as Deleting, which would stick to its successor of the same name.
func (p *Provider) scrap(ctx context.Context, kind cloud.Kind, at place) error {
	if err := carryOut(ctx, p.deletion(kind, at)); err != nil && !absent(err) {
		return err
	}
	p.Remove(cloud.Resource{Kind: kind, ID: at.id()})
	return nil
}

// accept takes orderingTag off a machine, and keeps the tags that a policy has added.
func (p *Provider) accept(ctx context.Context, at place) (*found, error) {
	vm, err := p.readMachine(ctx, at)
	if err != nil {
		return nil, err
	}
	kept := maps.Clone(vm.Tags)
	delete(kept, orderingTag)
	err = carryOut(ctx, func(ctx context.Context) (operation, error) {
		return begun(p.api.machines.BeginUpdate(ctx, at.group, at.name, armcompute.VirtualMachineUpdate{Tags: kept}, nil))
	})
	if err != nil {
		return nil, err
	}
	// An extension that a policy installs can keep the machine updating for minutes, which is no reason to wait.
	machine, err := p.getMachine(ctx, at)
	return &machine, err
}
