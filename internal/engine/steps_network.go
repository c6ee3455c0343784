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

// withPart hands on the part of the provider that a capability promises.
func withPart[Part any](provider cloud.Provider, use func(Part) error) error {
	part, ok := provider.(Part)
	if !ok {
		return fmt.Errorf("%w: the account's provider cannot do this", cloud.ErrRefused)
	}
	return use(part)
}

// build carries out the steps that make what machines are put into and behind.
func (r *runner) build(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	provider, order := r.project.Provider(), cloud.Order{Name: c.Prefix(), Owner: c.ID}
	switch step.Action {
	case plan.CreateNetwork:
		return withPart(provider, func(b cloud.Builder) error { return r.createNetwork(ctx, b, c) })
	case plan.CreateFirewall:
		return withPart(provider, func(b cloud.Builder) error {
			return b.CreateFirewall(ctx, cloud.FirewallOrder{Order: order, Network: step.Network, Rules: plan.Rules(c)})
		})
	case plan.SetRules:
		return withPart(provider, func(b cloud.Builder) error { return b.SetRules(ctx, step.Resource, plan.Rules(c)) })
	case plan.ApplyFirewall:
		return withPart(provider, func(b cloud.Builder) error { return b.ApplyFirewall(ctx, step.Firewall, step.Resource) })
	case plan.CreateSSHKey:
		return withPart(provider, func(k cloud.KeyKeeper) error { return k.CreateSSHKey(ctx, order, r.secrets.LoginKey().Public()) })
	case plan.CreatePlacementGroup:
		return withPart(provider, func(p cloud.Placer) error { return r.createPlacementGroup(ctx, p, step.Resource.Name) })
	case plan.CreateBalancer:
		return withPart(provider, func(f cloud.Fronter) error { return r.createBalancer(ctx, f, c, step.Balancer) })
	case plan.AddRoute:
		return withPart(provider, func(router cloud.Router) error { return router.AddRoute(ctx, step.Resource, step.Route) })
	case plan.DeleteRoute:
		return withPart(provider, func(router cloud.Router) error { return router.DeleteRoute(ctx, step.Resource, step.Route) })
	case plan.Attach:
		return withPart(provider, func(router cloud.Router) error { return attach(ctx, router, c, step) })
	default:
		return withPart(provider, func(f cloud.Fronter) error { return f.MendBalancer(ctx, step.Resource, step.Balancer) })
	}
}

func attach(ctx context.Context, router cloud.Router, c *cluster.Cluster, step plan.Step) error {
	if !step.Address.IsValid() {
		return &blockedError{
			message: fmt.Sprintf("%s has no free address left for %s.", c.Spec.Network.Subnets.For(step.Node.Role), step.Subject),
			advice:  "Take something else out of that subnet and retry, or make the cluster smaller.",
		}
	}
	return router.Attach(ctx, step.Resource, step.Network, step.Address)
}

func (r *runner) reportRouteTaken(ctx context.Context, step plan.Step) error {
	return r.blockAfterRecount(ctx, &blockedError{
		message: "The network sends its traffic for the internet to " + step.Subject + ", by a route that k3yard did not add.",
		advice:  "The nodes need that route to lead to their NAT machine. Delete it in the network, then retry.",
	})
}

// awaitListed has a kind listed again and again, at growing pauses, while a controller in the cluster makes something of it.
func (r *runner) awaitListed(ctx context.Context, kind cloud.Kind) error {
	for pause := pollEvery; ; pause = min(pause*3/2, lastBackoff) {
		r.project.expect(kind)
		if !sleep(ctx, pause) {
			return ctx.Err()
		}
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
		Order: cloud.Order{Name: c.Prefix(), Owner: c.ID}, Range: whole, Subnets: c.Spec.Network.AllSubnets(), Zone: c.Spec.Zone(catalogue),
	})
}

// createPlacementGroup lets the nodes go without one if the project has all that it may.
func (r *runner) createPlacementGroup(ctx context.Context, placer cloud.Placer, name string) error {
	err := placer.CreatePlacementGroup(ctx, cloud.Order{Name: name, Owner: r.id})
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

func (r *runner) createBalancer(ctx context.Context, fronter cloud.Fronter, c *cluster.Cluster, order cloud.BalancerOrder) error {
	catalogue, err := r.project.Catalogue(ctx)
	if err != nil {
		return err
	}
	place := order.Location
	for _, location := range plan.BalancerLocations(&c.Spec, place, catalogue) {
		order.Type, order.Location = location.BalancerType, location.Name
		if err := fronter.CreateBalancer(ctx, order); !errors.Is(err, cloud.ErrSoldOut) {
			return err
		}
	}
	if place != "" {
		return &blockedError{message: place + " has no load balancer to give.", advice: "Retry later, or name another location in network.apiBalancers."}
	}
	return &blockedError{message: "No location of the zone has a load balancer to give.", advice: "Retry later, or delete the cluster."}
}
