package gce

import (
	"context"

	"github.com/k3yard/k3yard/internal/cloud"
)

// Delete implements cloud.Provider. It returns once the resource is gone, since only the operation tells whether it goes.
func (p *Provider) Delete(ctx context.Context, r cloud.Resource) error {
	// All but instances are deleted by name, and a name can pass to someone else's resource.
	current, found, err := p.get(ctx, r)
	if err != nil {
		return err
	}
	if found && (r.Kind == cloud.Machine || current.Owner == r.Owner) {
		if err := unlessAbsent(p.destroy(ctx, current)); err != nil {
			return p.Failed(r.Kind, err)
		}
	}
	if r.Kind != cloud.Firewall {
		p.Remove(r)
		return nil
	}
	// The rules of others for the tag stay listed, since they keep the network from being deleted.
	if _, err := p.Exists(ctx, cloud.Resource{Kind: r.Kind, ID: r.ID}); err != nil {
		return p.Failed(r.Kind, err)
	}
	return nil
}

func (p *Provider) destroy(ctx context.Context, r cloud.Resource) (err error) {
	scope, name := splitID(r.ID)
	switch r.Kind {
	case cloud.Machine:
		_, err = carryOut(ctx, p, p.api.Instances.Delete(p.project, scope, name))
	case cloud.Firewall:
		err = p.bringRulesTo(ctx, firewallOf(r), nil)
	case cloud.Subnetwork:
		_, err = carryOut(ctx, p, p.api.Subnetworks.Delete(p.project, scope, name))
	default:
		_, err = carryOut(ctx, p, p.api.Networks.Delete(p.project, r.ID))
	}
	return err
}
