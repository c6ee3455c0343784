package gce

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/k3yard/k3yard/internal/cloud"
)

// CreateFirewall implements cloud.Builder. The order's name becomes the network tag.
func (p *Provider) CreateFirewall(ctx context.Context, order cloud.FirewallOrder) error {
	defer p.withhold(cloud.Firewall, order.Name)()
	return p.SetRules(ctx, cloud.Resource{Kind: cloud.Firewall, ID: scopedID(order.Network.ID, order.Name), Name: order.Name, Owner: order.Owner}, order.Rules)
}

// SetRules implements cloud.Builder.
func (p *Provider) SetRules(ctx context.Context, r cloud.Resource, rules []cloud.Rule) error {
	f := firewallOf(r)
	err := p.bringRulesTo(ctx, f, f.render(rules))
	if err == nil {
		_, err = p.Exists(ctx, r)
	}
	if err != nil {
		// Whatever the cause, some of the rules may have changed.
		p.Doubt(cloud.Firewall)
	}
	return err
}

// bringRulesTo deletes first, which frees quota and closes ports even if the rest fails. Rules that stay are never interrupted.
func (p *Provider) bringRulesTo(ctx context.Context, f firewall, wanted []*compute.Firewall) error {
	all, err := p.readRules(ctx)
	if err != nil {
		return err
	}
	var surplus []string
	have := map[string]*compute.Firewall{}
	for _, rule := range all {
		its, _ := firewallHaving(rule)
		switch named := slices.ContainsFunc(wanted, func(want *compute.Firewall) bool { return want.Name == rule.Name }); {
		case named && its != f:
			return cloud.ErrNameTaken
		case named:
			have[rule.Name] = rule
		case its == f:
			surplus = append(surplus, rule.Name)
		}
	}
	deleteErr := inParallel(surplus, func(name string) error {
		_, err := carryOut(ctx, p, p.api.Firewalls.Delete(p.project, name))
		return unlessAbsent(err)
	})
	return cmp.Or(deleteErr, inParallel(wanted, func(want *compute.Firewall) (err error) {
		if have[want.Name] == nil {
			_, err = carryOut(ctx, p, p.api.Firewalls.Insert(p.project, want))
		} else if !same(have[want.Name], want) {
			_, err = carryOut(ctx, p, p.api.Firewalls.Update(p.project, want.Name, want))
		}
		return err
	}))
}

func inParallel[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(2 * mostInFlight)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

func (p *Provider) readRules(ctx context.Context) (rules []*compute.Firewall, err error) {
	err = p.api.Firewalls.List(p.project).Pages(ctx, func(page *compute.FirewallList) error {
		rules = append(rules, page.Items...)
		return nil
	})
	slices.SortFunc(rules, func(a, b *compute.Firewall) int { return strings.Compare(a.Name, b.Name) })
	return rules, explain(err)
}

// getFirewall counts an owner's firewall as gone once only the rules of others are left for its tag.
func (p *Provider) getFirewall(ctx context.Context, r cloud.Resource) (cloud.Resource, error) {
	listed, err := p.listFirewalls(ctx)
	if err != nil {
		return cloud.Resource{}, err
	}
	current, found := listed.Find(r.Ref())
	if !found || r.Owner != "" && current.Owner != r.Owner {
		return cloud.Resource{}, errNotFound
	}
	return current, nil
}

func (p *Provider) listFirewalls(ctx context.Context) (cloud.Resources, error) {
	rules, err := p.readRules(ctx)
	if err != nil {
		return nil, err
	}
	return firewallsOf(rules), nil
}
