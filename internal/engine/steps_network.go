package engine

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// build carries out the steps that make what machines are put into and behind.
func (r *runner) build(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	builder, ok := r.project.Provider().(cloud.Builder)
	if !ok {
		return fmt.Errorf("%w: the account's provider makes no networks", cloud.ErrRefused)
	}
	order := cloud.Order{Name: c.Prefix(), Owner: c.ID}
	switch step.Action {
	case plan.CreateNetwork:
		return r.createNetwork(ctx, builder, c)
	case plan.CreateFirewall:
		return builder.CreateFirewall(ctx, order, plan.Rules(c))
	case plan.SetRules:
		return builder.SetRules(ctx, step.Resource, plan.Rules(c))
	case plan.ApplyFirewall:
		return builder.ApplyFirewall(ctx, step.Firewall, step.Resource)
	case plan.CreateSSHKey:
		return builder.CreateSSHKey(ctx, order, r.secrets.LoginKey().Public())
	case plan.CreatePlacementGroup:
		return r.createPlacementGroup(ctx, builder, step.Resource.Name)
	case plan.CreateBalancer:
		return r.createBalancer(ctx, builder, c, step.Resource)
	default:
		return builder.MendBalancer(ctx, step.Resource, step.Network, c.Balancer.PrivateIP)
	}
}

func (r *runner) createNetwork(ctx context.Context, builder cloud.Builder, c *cluster.Cluster) error {
	catalogue, err := r.project.Catalogue(ctx)
	if err != nil {
		return err
	}
	whole, err := netip.ParsePrefix(c.Spec.Network.Range)
	if err != nil {
		return err
	}
	return builder.CreateNetwork(ctx, cloud.NetworkOrder{
		Order: cloud.Order{Name: c.Prefix(), Owner: c.ID}, Range: whole, Subnet: c.Spec.Network.Subnet(), Zone: c.Spec.Zone(catalogue),
	})
}

// createPlacementGroup lets the nodes go without one if the project has all that it may.
func (r *runner) createPlacementGroup(ctx context.Context, builder cloud.Builder, name string) error {
	err := builder.CreatePlacementGroup(ctx, cloud.Order{Name: name, Owner: r.id})
	if !errors.Is(err, cloud.ErrLimit) {
		return err
	}
	r.journal.add(cluster.LogWarning, fmt.Sprintf("Going without placement group %s: %v", name, err))
	_, err = r.update(func(c *cluster.Cluster) error {
		for i := range c.Nodes {
			if n := &c.Nodes[i]; n.PlacementGroup == name && n.MachineID == "" {
				n.PlacementGroup = ""
			}
		}
		return nil
	})
	return err
}

func (r *runner) createBalancer(ctx context.Context, builder cloud.Builder, c *cluster.Cluster, network cloud.Resource) error {
	catalogue, err := r.project.Catalogue(ctx)
	if err != nil {
		return err
	}
	for _, location := range plan.BalancerLocations(&c.Spec, catalogue) {
		err := builder.CreateBalancer(ctx, cloud.BalancerOrder{
			Order: cloud.Order{Name: plan.BalancerName(c), Owner: c.ID}, Type: location.BalancerType, Location: location.Name, Network: network,
		})
		if !errors.Is(err, cloud.ErrSoldOut) {
			return err
		}
	}
	return &blockedError{message: "No location of the zone has a load balancer to give.", advice: "Retry later, or delete the cluster."}
}
