package gce

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/inventory"
)

func (p *Provider) source() inventory.Source {
	return inventory.Source{
		Watched: []cloud.Kind{cloud.Machine, cloud.Firewall, cloud.Subnetwork, cloud.Network},
		List:    p.list, Get: p.get, Relate: fillUsers,
	}
}

type unfinished struct {
	kind cloud.Kind
	name string
}

// withhold keeps a resource out of listings until the function that it returns is called. The API shows it from the
// moment of its order, when it can neither be used nor be counted on: an instance in a zone that is sold out vanishes again.
func (p *Provider) withhold(kind cloud.Kind, name string) (release func()) {
	p.making.Store(unfinished{kind, name}, true)
	return func() { p.making.Delete(unfinished{kind, name}) }
}

func (p *Provider) list(ctx context.Context, kind cloud.Kind) (listed cloud.Resources, err error) {
	switch kind {
	case cloud.Machine:
		listed, err = p.listInstances(ctx, "")
	case cloud.Firewall:
		listed, err = p.listFirewalls(ctx)
	case cloud.Subnetwork:
		listed, err = p.listSubnetworks(ctx)
	default:
		listed, err = p.listNetworks(ctx)
	}
	return slices.DeleteFunc(listed, func(r cloud.Resource) bool {
		_, withheld := p.making.Load(unfinished{kind, r.Name})
		return withheld
	}), err
}

func (p *Provider) get(ctx context.Context, r cloud.Resource) (current cloud.Resource, found bool, err error) {
	switch r.Kind {
	case cloud.Machine:
		current, err = p.getInstance(ctx, r.ID)
	case cloud.Firewall:
		current, err = p.getFirewall(ctx, r)
	case cloud.Subnetwork:
		current, err = p.getSubnetwork(ctx, r.ID)
	case cloud.Network:
		current, err = p.getNetwork(ctx, r.ID)
	default:
		err = errNoSuchKind
	}
	return current, err == nil, unlessAbsent(err)
}

var errNoSuchKind = errors.New("k3yard keeps no resource of this kind on Google Compute Engine")

// unreachable is the warning about a zone or region that a listing has left out.
const unreachable = "UNREACHABLE"

// checkReached fails a listing that has left out a part of the account's regions, since it would prove nothing absent there.
func (p *Provider) checkReached(leftOut []string) error {
	for _, scope := range leftOut {
		name := path.Base(scope)
		if slices.ContainsFunc(p.regions, func(region string) bool { return name == region || strings.HasPrefix(name, region+"-") }) {
			return fmt.Errorf("the Compute Engine API cannot reach %s", name)
		}
	}
	return nil
}

// fillUsers notes what stands in the way of deleting each network, subnetwork and firewall.
func fillUsers(all cloud.Resources) {
	for i := range all {
		if all[i].Kind == cloud.Machine {
			continue
		}
		for j := range all {
			if uses(&all[j], &all[i]) {
				all[i].Users = append(all[i].Users, all[j].Ref())
			}
		}
	}
}

func uses(user, r *cloud.Resource) bool {
	switch r.Kind {
	case cloud.Network:
		return user.Link(r.ID).NetworkID != ""
	case cloud.Subnetwork:
		return user.Kind == cloud.Machine && r.Range.Contains(user.Link(r.Links[0].NetworkID).IP)
	default:
		return slices.Contains(user.FirewallIDs, r.ID)
	}
}

// sortedByID gives an order to what came in a map.
func sortedByID(resources cloud.Resources) cloud.Resources {
	slices.SortFunc(resources, func(a, b cloud.Resource) int { return strings.Compare(a.ID, b.ID) })
	return resources
}
