package azure

import (
	"context"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/k3yard/k3yard/internal/cloud"
)

const subnetName = "nodes"

// CreateNetwork implements cloud.Builder. The cluster's resource group comes first, under the same name.
func (p *Provider) CreateNetwork(ctx context.Context, order cloud.NetworkOrder) error {
	if len(order.Subnets) != 1 {
		return fmt.Errorf("%w: a cluster on Azure has one subnet", cloud.ErrRefused)
	}
	at := place{order.Name, order.Name}
	err := p.ensure(ctx, cloud.Group, at, order.Owner, func(ctx context.Context) (operation, error) {
		_, err := p.api.groups.CreateOrUpdate(ctx, at.group, armresources.ResourceGroup{Location: &order.Zone, Tags: ownerTags(order.Order)}, nil)
		return nil, err
	})
	if err != nil {
		return err
	}
	network := armnetwork.VirtualNetwork{Location: &order.Zone, Tags: ownerTags(order.Order), Properties: &armnetwork.VirtualNetworkPropertiesFormat{
		AddressSpace: &armnetwork.AddressSpace{AddressPrefixes: []*string{new(order.Range.String())}},
		// Each machine goes out by its own address, so the shared way out, whose default depends on the API's version, stays shut.
		Subnets: []*armnetwork.Subnet{{Name: new(subnetName), Properties: &armnetwork.SubnetPropertiesFormat{
			AddressPrefix: new(order.Subnets[0].String()), DefaultOutboundAccess: new(false),
		}}},
	}}
	return p.ensure(ctx, cloud.Network, at, order.Owner, func(ctx context.Context) (operation, error) {
		return begun(p.api.networks.BeginCreateOrUpdate(ctx, at.group, at.name, network, nil))
	})
}

// ensureWiring makes a machine's public address and its interface, which is behind the firewall from the start.
func (p *Provider) ensureWiring(ctx context.Context, machine place, order cloud.MachineOrder) error {
	region, _ := zonesOf(order.Location)
	at := machine.with(addressSuffix)
	address := armnetwork.PublicIPAddress{
		Location: &region, Tags: partTags(machine, order.Owner), SKU: &armnetwork.PublicIPAddressSKU{Name: new(armnetwork.PublicIPAddressSKUNameStandard)},
		Properties: &armnetwork.PublicIPAddressPropertiesFormat{
			PublicIPAllocationMethod: new(armnetwork.IPAllocationMethodStatic), PublicIPAddressVersion: new(armnetwork.IPVersionIPv4),
		},
	}
	err := p.ensure(ctx, cloud.Address, at, order.Owner, func(ctx context.Context) (operation, error) {
		return begun(p.api.addresses.BeginCreateOrUpdate(ctx, at.group, at.name, address, nil))
	})
	if err != nil {
		return err
	}
	nic := armnetwork.Interface{Location: &region, Tags: partTags(machine, order.Owner), Properties: &armnetwork.InterfacePropertiesFormat{
		NetworkSecurityGroup: &armnetwork.SecurityGroup{ID: p.path(cloud.Firewall, placeOf(order.Firewall))},
		IPConfigurations: []*armnetwork.InterfaceIPConfiguration{{Name: new("primary"), Properties: &armnetwork.InterfaceIPConfigurationPropertiesFormat{
			Primary: new(true), PrivateIPAllocationMethod: new(armnetwork.IPAllocationMethodDynamic),
			Subnet: &armnetwork.Subnet{ID: new(*p.path(cloud.Network, placeOf(order.Network)) + "/subnets/" + subnetName)},
			PublicIPAddress: &armnetwork.PublicIPAddress{
				ID: p.path(cloud.Address, at), Properties: &armnetwork.PublicIPAddressPropertiesFormat{DeleteOption: new(armnetwork.DeleteOptionsDelete)},
			},
		}}},
	}}
	at = machine.with(interfaceSuffix)
	return p.ensure(ctx, cloud.Interface, at, order.Owner, func(ctx context.Context) (operation, error) {
		return begun(p.api.interfaces.BeginCreateOrUpdate(ctx, at.group, at.name, nic, nil))
	})
}
