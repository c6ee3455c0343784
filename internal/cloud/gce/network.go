package gce

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// reservedAddresses are the first two and the last two of each subnetwork.
const reservedAddresses = 4

// CreateNetwork implements cloud.Builder. The network gets one subnetwork, which has the whole range.
func (p *Provider) CreateNetwork(ctx context.Context, order cloud.NetworkOrder) error {
	defer p.withhold(cloud.Network, order.Name)()
	defer p.withhold(cloud.Subnetwork, order.Name)()
	_, err := carryOut(ctx, p, p.api.Networks.Insert(p.project, &compute.Network{
		Name: order.Name, Description: ownerMark(order.Owner), Mtu: int64(cluster.GCE.Can().MTU),
		// Left out, it would ask for a legacy network.
		ForceSendFields: []string{"AutoCreateSubnetworks"},
	}))
	network, err := p.claim(ctx, cloud.Resource{Kind: cloud.Network, ID: order.Name, Name: order.Name, Owner: order.Owner}, err)
	if err != nil {
		return err
	}
	// A network takes one change at a time, so its firewall is not to be planned sooner.
	defer p.Put(network)

	_, err = carryOut(ctx, p, p.api.Subnetworks.Insert(p.project, order.Zone, &compute.Subnetwork{
		Name: order.Name, Description: ownerMark(order.Owner), Network: networkPath(order.Name), IpCidrRange: order.Range.String(),
	}))
	subnetwork, err := p.claim(ctx, cloud.Resource{Kind: cloud.Subnetwork, ID: scopedID(order.Zone, order.Name), Name: order.Name, Owner: order.Owner}, err)
	if err == nil {
		p.Put(subnetwork)
	}
	return err
}

// claim reads what an order has made, or what had the name already if that is the same owner's.
func (p *Provider) claim(ctx context.Context, wanted cloud.Resource, orderErr error) (cloud.Resource, error) {
	if orderErr != nil && !errors.Is(orderErr, errExists) {
		return cloud.Resource{}, p.Failed(wanted.Kind, orderErr)
	}
	r, found, err := p.get(ctx, wanted)
	switch {
	case found && r.Owner == wanted.Owner:
		return r, nil
	case found:
		err = cloud.ErrNameTaken
	case err == nil:
		err = fmt.Errorf("the %s %s was ordered, but does not show yet", wanted.Kind, wanted.Name)
	}
	p.Doubt(wanted.Kind)
	return cloud.Resource{}, err
}

func (p *Provider) listNetworks(ctx context.Context) (listed cloud.Resources, err error) {
	err = p.api.Networks.List(p.project).Pages(ctx, func(page *compute.NetworkList) error {
		for _, network := range page.Items {
			listed = append(listed, fromNetwork(network))
		}
		return nil
	})
	return listed, explain(err)
}

func (p *Provider) getNetwork(ctx context.Context, id string) (cloud.Resource, error) {
	network, err := p.api.Networks.Get(p.project, id).Context(ctx).Do()
	if err != nil {
		return cloud.Resource{}, explain(err)
	}
	return fromNetwork(network), nil
}

func fromNetwork(n *compute.Network) cloud.Resource {
	return cloud.Resource{Kind: cloud.Network, ID: n.Name, Name: n.Name, Owner: markedOwner(n.Description), State: cloud.Available, MTU: int(n.Mtu)}
}

func (p *Provider) listSubnetworks(ctx context.Context) (listed cloud.Resources, err error) {
	err = p.api.Subnetworks.AggregatedList(p.project).Pages(ctx, func(page *compute.SubnetworkAggregatedList) error {
		for scope, region := range page.Items {
			if region.Warning != nil && region.Warning.Code == unreachable {
				page.Unreachables = append(page.Unreachables, scope)
			}
			for _, subnetwork := range region.Subnetworks {
				listed = append(listed, fromSubnetwork(subnetwork))
			}
		}
		return p.checkReached(page.Unreachables)
	})
	return sortedByID(listed), explain(err)
}

func (p *Provider) getSubnetwork(ctx context.Context, id string) (cloud.Resource, error) {
	region, name := splitID(id)
	subnetwork, err := p.api.Subnetworks.Get(p.project, region, name).Context(ctx).Do()
	if err != nil {
		return cloud.Resource{}, explain(err)
	}
	return fromSubnetwork(subnetwork), nil
}

func fromSubnetwork(s *compute.Subnetwork) cloud.Resource {
	region := path.Base(s.Region)
	r := cloud.Resource{
		Kind: cloud.Subnetwork, ID: scopedID(region, s.Name), Name: s.Name, Owner: markedOwner(s.Description), State: cloud.Available,
		Location: region, Links: []cloud.Link{{NetworkID: networkID(s.Network, s.SelfLink)}},
	}
	r.Range, _ = netip.ParsePrefix(s.IpCidrRange)
	// Those for proxies and the like hold no machines.
	if r.Range.Addr().Is4() && slices.Contains([]string{"", "PRIVATE", "PRIVATE_RFC_1918"}, s.Purpose) {
		r.Addresses = 1<<(32-r.Range.Bits()) - reservedAddresses
	}
	return r
}
