package hetzner

import (
	"context"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/k3yard/k3yard/internal/cloud"
)

// SetRules implements cloud.Provider.
func (p *Provider) SetRules(ctx context.Context, firewall cloud.Resource, rules []cloud.Rule) error {
	current, _, err := p.api.Firewall.GetByID(ctx, numericID(firewall))
	if err != nil {
		return explain(err)
	}
	if current == nil {
		return p.Gone(firewall)
	}
	others := slices.DeleteFunc(current.Rules, func(rule hcloud.FirewallRule) bool {
		_, own := ownRuleName(rule)
		return own
	})
	current.Rules = append(toRules(rules), others...)
	if _, _, err := p.api.Firewall.SetRules(ctx, current, hcloud.FirewallSetRulesOpts{Rules: current.Rules}); err != nil {
		return p.failed(cloud.Firewall, err)
	}
	p.Put(fromFirewall(current))
	return nil
}

// ApplyFirewall implements cloud.Provider.
func (p *Provider) ApplyFirewall(ctx context.Context, firewall, machine cloud.Resource) error {
	_, _, err := p.api.Firewall.ApplyResources(ctx, &hcloud.Firewall{ID: numericID(firewall)}, []hcloud.FirewallResource{{
		Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: numericID(machine)},
	}})
	return p.begun(machine, err)
}

// begun marks a machine as changing, so that it is watched until the change is through.
func (p *Provider) begun(machine cloud.Resource, err error) error {
	if err != nil {
		return p.failed(cloud.Machine, err)
	}
	machine.State, machine.Parked = cloud.Pending, false
	p.Put(machine)
	return nil
}

// PowerOn implements cloud.Provider.
func (p *Provider) PowerOn(ctx context.Context, machine cloud.Resource) error {
	_, _, err := p.api.Server.Poweron(ctx, &hcloud.Server{ID: numericID(machine)})
	return p.begun(machine, err)
}

// Reset implements cloud.Provider. It looks first, because the listing can be minutes old.
func (p *Provider) Reset(ctx context.Context, machine cloud.Resource) error {
	current, _, err := p.api.Server.GetByID(ctx, numericID(machine))
	if err != nil {
		return explain(err)
	}
	if current == nil {
		return p.Gone(machine)
	}
	if current.Status == hcloud.ServerStatusOff {
		return p.PowerOn(ctx, fromServer(current))
	}
	_, _, err = p.api.Server.Reset(ctx, current)
	return p.begun(fromServer(current), err)
}

// Delete implements cloud.Provider.
func (p *Provider) Delete(ctx context.Context, r cloud.Resource) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := p.collection(r.Kind).delete(context.WithoutCancel(ctx), numericID(r))
	switch {
	case err == nil && (r.Kind == cloud.Machine || r.Kind == cloud.Balancer):
		r.State = cloud.Deleting
		p.Put(r)
	case err == nil || hcloud.IsError(err, hcloud.ErrorCodeNotFound):
		p.Remove(r)
	default:
		return p.failed(r.Kind, err)
	}
	return nil
}
