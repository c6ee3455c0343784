package hetzner

import (
	"context"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/k3yard/k3yard/internal/cloud"
)

// CreateNetwork implements cloud.Builder.
func (p *Provider) CreateNetwork(ctx context.Context, order cloud.NetworkOrder) error {
	options := hcloud.NetworkCreateOpts{Name: order.Name, Labels: ownerLabels(order.Order), IPRange: ipNet(order.Range)}
	for _, subnet := range order.Subnets {
		options.Subnets = append(options.Subnets, hcloud.NetworkSubnet{
			Type: hcloud.NetworkSubnetTypeCloud, IPRange: ipNet(subnet), NetworkZone: hcloud.NetworkZone(order.Zone),
		})
	}
	_, err := p.create(ctx, cloud.Network, order.Order, func(ctx context.Context) (cloud.Resource, error) {
		network, _, err := p.api.Network.Create(ctx, options)
		return converted(network, fromNetwork, err)
	})
	return err
}

// Attach implements cloud.Router.
func (p *Provider) Attach(ctx context.Context, machine, network cloud.Resource, address netip.Addr) error {
	_, _, err := p.api.Server.AttachToNetwork(ctx, &hcloud.Server{ID: numericID(machine)}, hcloud.ServerAttachToNetworkOpts{
		Network: &hcloud.Network{ID: numericID(network)}, IP: address.AsSlice(),
	})
	switch {
	case hcloud.IsError(err, hcloud.ErrorCodeServerAlreadyAttached):
		err = nil
	case hcloud.IsError(err, hcloud.ErrorCodeIPNotAvailable):
		p.Expect(cloud.Balancer) // Whatever has the address is not in the listing yet.
	}
	return p.begun(machine, err)
}

// AddRoute implements cloud.Router.
func (p *Provider) AddRoute(ctx context.Context, network cloud.Resource, route cloud.Route) error {
	return p.setRoute(ctx, network, route, true)
}

// DeleteRoute implements cloud.Router.
func (p *Provider) DeleteRoute(ctx context.Context, network cloud.Resource, route cloud.Route) error {
	return p.setRoute(ctx, network, route, false)
}

// setRoute looks first, because a network is listed seldom.
func (p *Provider) setRoute(ctx context.Context, network cloud.Resource, route cloud.Route, wanted bool) error {
	current, _, err := p.api.Network.GetByID(ctx, numericID(network))
	if err != nil {
		return explain(err)
	}
	if current == nil {
		return p.Gone(network)
	}
	seen := fromNetwork(current)
	taken := slices.ContainsFunc(seen.Routes, func(other cloud.Route) bool { return other.Destination == route.Destination })
	var action *hcloud.Action
	switch own := (hcloud.NetworkRoute{Destination: ipNet(route.Destination), Gateway: route.Gateway.AsSlice()}); {
	case wanted && !taken:
		action, _, err = p.api.Network.AddRoute(ctx, current, hcloud.NetworkAddRouteOpts{Route: own})
		seen.Routes = append(seen.Routes, route)
	case !wanted && slices.Contains(seen.Routes, route):
		action, _, err = p.api.Network.DeleteRoute(ctx, current, hcloud.NetworkDeleteRouteOpts{Route: own})
		seen.Routes = slices.DeleteFunc(seen.Routes, func(other cloud.Route) bool { return other == route })
	}
	if action != nil && err == nil {
		err = p.api.Action.WaitFor(ctx, action)
	}
	if err != nil {
		return p.failed(cloud.Network, err)
	}
	p.Put(seen)
	return nil
}
