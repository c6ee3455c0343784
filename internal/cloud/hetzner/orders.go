package hetzner

import (
	"context"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/k3yard/k3yard/internal/cloud"
)

// create places an order. Once sent it is never cancelled, so that its outcome is known.
func (p *Provider) create(ctx context.Context, kind cloud.Kind, order cloud.Order, send func(context.Context) (cloud.Resource, error)) (cloud.Resource, error) {
	if err := ctx.Err(); err != nil {
		return cloud.Resource{}, err
	}
	ctx = context.WithoutCancel(ctx)
	made, err := send(ctx)
	if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
		made, err = p.adopt(ctx, kind, order)
	}
	if err != nil {
		return cloud.Resource{}, p.failed(kind, err)
	}
	p.Put(made)
	return made, nil
}

func (p *Provider) adopt(ctx context.Context, kind cloud.Kind, order cloud.Order) (cloud.Resource, error) {
	existing, found, err := p.collection(kind).get(ctx, order.Name)
	switch {
	case err != nil:
		return cloud.Resource{}, err
	case !found:
		return cloud.Resource{}, fmt.Errorf("the name %s is taken, but no %s shows it yet", order.Name, kind)
	case existing.Owner != order.Owner:
		return cloud.Resource{}, cloud.ErrNameTaken
	}
	return existing, nil
}

// failed explains the error of a call that changes something.
func (p *Provider) failed(kind cloud.Kind, err error) error { return p.Failed(kind, explain(err)) }

func ownerLabels(order cloud.Order) map[string]string {
	return map[string]string{cloud.OwnerLabel: order.Owner}
}

// CreateFirewall implements cloud.Builder.
func (p *Provider) CreateFirewall(ctx context.Context, order cloud.FirewallOrder) error {
	_, err := p.create(ctx, cloud.Firewall, order.Order, func(ctx context.Context) (cloud.Resource, error) {
		result, _, err := p.api.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: order.Name, Labels: ownerLabels(order.Order), Rules: toRules(order.Rules)})
		return converted(result.Firewall, fromFirewall, err)
	})
	return err
}

// CreateSSHKey implements cloud.KeyKeeper.
func (p *Provider) CreateSSHKey(ctx context.Context, order cloud.Order, publicKey string) error {
	_, err := p.create(ctx, cloud.SSHKey, order, func(ctx context.Context) (cloud.Resource, error) {
		key, _, err := p.api.SSHKey.Create(ctx, hcloud.SSHKeyCreateOpts{Name: order.Name, Labels: ownerLabels(order), PublicKey: publicKey})
		return converted(key, fromSSHKey, err)
	})
	return err
}

// CreatePlacementGroup implements cloud.Placer.
func (p *Provider) CreatePlacementGroup(ctx context.Context, order cloud.Order) error {
	_, err := p.create(ctx, cloud.PlacementGroup, order, func(ctx context.Context) (cloud.Resource, error) {
		result, _, err := p.api.PlacementGroup.Create(ctx, hcloud.PlacementGroupCreateOpts{
			Name: order.Name, Labels: ownerLabels(order), Type: hcloud.PlacementGroupTypeSpread,
		})
		return converted(result.PlacementGroup, fromPlacementGroup, err)
	})
	return err
}

// CreateMachine implements cloud.Provider.
func (p *Provider) CreateMachine(ctx context.Context, order cloud.MachineOrder) (cloud.Resource, error) {
	options := hcloud.ServerCreateOpts{
		Name:       order.Name,
		Labels:     map[string]string{cloud.OwnerLabel: order.Owner, cloud.RoleLabel: string(order.Role), cloud.PoolLabel: order.Pool},
		ServerType: &hcloud.ServerType{Name: order.ServerType},
		Location:   &hcloud.Location{Name: order.Location},
		// Given a name, Hetzner picks the image that suits the type's architecture.
		Image:    &hcloud.Image{Name: order.Image},
		UserData: order.UserData,
		// Without a key of the project's, Hetzner would set a root password and mail it.
		SSHKeys: []*hcloud.SSHKey{{ID: numericID(order.SSHKey)}},
	}
	if order.Parked {
		options.StartAfterCreate = new(false)
	} else {
		options.Networks = []*hcloud.Network{{ID: numericID(order.Network)}}
	}
	if order.Private {
		options.PublicNet = &hcloud.ServerCreatePublicNet{}
	} else {
		options.Firewalls = []*hcloud.ServerCreateFirewall{{Firewall: hcloud.Firewall{ID: numericID(order.Firewall)}}}
	}
	if order.PlacementGroup.ID != "" {
		options.PlacementGroup = &hcloud.PlacementGroup{ID: numericID(order.PlacementGroup)}
	}
	return p.create(ctx, cloud.Machine, order.Order, func(ctx context.Context) (cloud.Resource, error) {
		result, _, err := p.api.Server.Create(ctx, options)
		return converted(result.Server, fromServer, err)
	})
}

func converted[T any](made *T, convert func(*T) cloud.Resource, err error) (cloud.Resource, error) {
	if err != nil {
		return cloud.Resource{}, err
	}
	return convert(made), nil
}
