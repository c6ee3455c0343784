package azure

import (
	"context"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/inventory"
	"github.com/k3yard/k3yard/internal/cluster"
)

// partKinds are what a machine is made of, in the order in which they can be deleted.
var partKinds = []cloud.Kind{cloud.Disk, cloud.Interface, cloud.Address}

func (p *Provider) source() inventory.Source {
	return inventory.Source{
		Watched: append([]cloud.Kind{cloud.Machine, cloud.Firewall, cloud.Network, cloud.Group}, partKinds...),
		List: func(ctx context.Context, kind cloud.Kind) (cloud.Resources, error) {
			listed, err := p.list(ctx, kind)
			return listed, explain(err)
		},
		Get: func(ctx context.Context, r cloud.Resource) (cloud.Resource, bool, error) {
			current, err := p.get(ctx, r.Kind, placeOf(r))
			if absent(err) {
				return cloud.Resource{}, false, nil
			}
			return current.Resource, err == nil, explain(err)
		},
		Relate: func(resources cloud.Resources) {
			fillGroups(resources)
			fillDiskSizes(resources)
		},
		ExtraDeleteTime: cluster.Azure.Can().ExtraDeleteTime,
	}
}

// list reads a kind in the whole subscription, so that more clusters take no more calls.
func (p *Provider) list(ctx context.Context, kind cloud.Kind) (cloud.Resources, error) {
	switch kind {
	case cloud.Machine:
		return p.listMachines(ctx)
	case cloud.Group:
		return p.listGroups(ctx)
	case cloud.Network:
		all, err := gather(ctx, p.api.networks.NewListAllPager(nil),
			func(page armnetwork.VirtualNetworksClientListAllResponse) []*armnetwork.VirtualNetwork {
				return page.Value
			})
		return convertAll(all, fromNetwork), err
	case cloud.Firewall:
		all, err := gather(ctx, p.api.firewalls.NewListAllPager(nil),
			func(page armnetwork.SecurityGroupsClientListAllResponse) []*armnetwork.SecurityGroup {
				return page.Value
			})
		return convertAll(all, fromFirewall), err
	case cloud.Address:
		all, err := gather(ctx, p.api.addresses.NewListAllPager(nil),
			func(page armnetwork.PublicIPAddressesClientListAllResponse) []*armnetwork.PublicIPAddress {
				return page.Value
			})
		return convertAll(all, fromAddress), err
	case cloud.Interface:
		all, err := gather(ctx, p.api.interfaces.NewListAllPager(nil),
			func(page armnetwork.InterfacesClientListAllResponse) []*armnetwork.Interface { return page.Value })
		return convertAll(all, fromInterface), err
	case cloud.Disk:
		all, err := gather(ctx, p.api.disks.NewListPager(nil), func(page armcompute.DisksClientListResponse) []*armcompute.Disk { return page.Value })
		return convertAll(all, fromDisk), err
	}
	return nil, noSuchKind(kind)
}

func convertAll[T any](items []*T, convert func(*T) found) cloud.Resources {
	resources := make(cloud.Resources, len(items))
	for i, item := range items {
		resources[i] = convert(item).Resource
	}
	return resources
}

func (p *Provider) get(ctx context.Context, kind cloud.Kind, at place) (found, error) {
	switch kind {
	case cloud.Machine:
		return p.getMachine(ctx, at)
	case cloud.Group:
		got, err := p.api.groups.Get(ctx, at.group, nil)
		return fromGroup(&got.ResourceGroup), err
	case cloud.Network:
		got, err := p.api.networks.Get(ctx, at.group, at.name, nil)
		return fromNetwork(&got.VirtualNetwork), err
	case cloud.Firewall:
		got, err := p.api.firewalls.Get(ctx, at.group, at.name, nil)
		return fromFirewall(&got.SecurityGroup), err
	case cloud.Address:
		got, err := p.api.addresses.Get(ctx, at.group, at.name, nil)
		return fromAddress(&got.PublicIPAddress), err
	case cloud.Interface:
		got, err := p.api.interfaces.Get(ctx, at.group, at.name, nil)
		return fromInterface(&got.Interface), err
	case cloud.Disk:
		got, err := p.api.disks.Get(ctx, at.group, at.name, nil)
		return fromDisk(&got.Disk), err
	}
	return found{}, noSuchKind(kind)
}

func (p *Provider) deletion(kind cloud.Kind, at place) sender {
	return func(ctx context.Context) (operation, error) {
		switch kind {
		case cloud.Machine:
			return begun(p.api.machines.BeginDelete(ctx, at.group, at.name, nil))
		case cloud.Group:
			return begun(p.api.groups.BeginDelete(ctx, at.group, nil))
		case cloud.Network:
			return begun(p.api.networks.BeginDelete(ctx, at.group, at.name, nil))
		case cloud.Firewall:
			return begun(p.api.firewalls.BeginDelete(ctx, at.group, at.name, nil))
		case cloud.Address:
			return begun(p.api.addresses.BeginDelete(ctx, at.group, at.name, nil))
		case cloud.Interface:
			return begun(p.api.interfaces.BeginDelete(ctx, at.group, at.name, nil))
		case cloud.Disk:
			return begun(p.api.disks.BeginDelete(ctx, at.group, at.name, nil))
		}
		return nil, noSuchKind(kind)
	}
}

func noSuchKind(kind cloud.Kind) error {
	return fmt.Errorf("%w: k3yard makes no %s on Azure", cloud.ErrRefused, kind)
}
