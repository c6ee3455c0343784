package hetzner

import (
	"context"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/inventory"
)

func (p *Provider) source() inventory.Source {
	return inventory.Source{
		Watched: []cloud.Kind{cloud.Machine, cloud.Balancer, cloud.Volume, cloud.Firewall, cloud.PlacementGroup, cloud.SSHKey, cloud.Network},
		// Addresses are many.
		Counted: []cloud.Kind{cloud.Address},
		List: func(ctx context.Context, kind cloud.Kind) (cloud.Resources, error) {
			return p.collection(kind).list(ctx)
		},
		Get: func(ctx context.Context, r cloud.Resource) (cloud.Resource, bool, error) {
			return p.collection(r.Kind).get(ctx, r.ID)
		},
		Relate: markMovedBalancers,
	}
}

// collection is the API's calls for one kind of resource.
type collection struct {
	list func(ctx context.Context) (cloud.Resources, error)
	// get takes an id or a name.
	get    func(ctx context.Context, idOrName string) (r cloud.Resource, found bool, err error)
	delete func(ctx context.Context, id int64) error
}

// reader is what the SDK's clients have in common.
type reader[T any] interface {
	All(ctx context.Context) ([]*T, error)
	GetByID(ctx context.Context, id int64) (*T, *hcloud.Response, error)
	GetByName(ctx context.Context, name string) (*T, *hcloud.Response, error)
}

// lookUp goes round the SDK's Get, which tries an id that is gone as a name.
func lookUp[T any](ctx context.Context, client reader[T], idOrName string) (*T, *hcloud.Response, error) {
	if id, err := strconv.ParseInt(idOrName, 10, 64); err == nil {
		return client.GetByID(ctx, id)
	}
	return client.GetByName(ctx, idOrName)
}

func collect[T any](client reader[T], convert func(*T) cloud.Resource, remove func(context.Context, int64) (*hcloud.Response, error)) collection {
	return collection{
		list: func(ctx context.Context) (cloud.Resources, error) {
			items, err := client.All(ctx)
			resources := make(cloud.Resources, len(items))
			for i, item := range items {
				resources[i] = convert(item)
			}
			return resources, explain(err)
		},
		get: func(ctx context.Context, idOrName string) (cloud.Resource, bool, error) {
			item, _, err := lookUp(ctx, client, idOrName)
			if item == nil {
				return cloud.Resource{}, false, explain(err)
			}
			return convert(item), true, nil
		},
		delete: func(ctx context.Context, id int64) error {
			_, err := remove(ctx, id)
			return err
		},
	}
}

func (p *Provider) collection(kind cloud.Kind) collection {
	api := p.api
	switch kind {
	case cloud.Machine:
		return collect(&api.Server, fromServer, func(ctx context.Context, id int64) (*hcloud.Response, error) {
			_, response, err := api.Server.DeleteWithResult(ctx, &hcloud.Server{ID: id})
			return response, err
		})
	case cloud.Balancer:
		return collect(&api.LoadBalancer, fromBalancer, func(ctx context.Context, id int64) (*hcloud.Response, error) {
			_, response, err := api.LoadBalancer.DeleteWithResult(ctx, &hcloud.LoadBalancer{ID: id})
			return response, err
		})
	case cloud.Volume:
		return collect(&api.Volume, fromVolume, func(ctx context.Context, id int64) (*hcloud.Response, error) {
			return api.Volume.Delete(ctx, &hcloud.Volume{ID: id})
		})
	case cloud.Address:
		return collect(&api.PrimaryIP, fromAddress, func(ctx context.Context, id int64) (*hcloud.Response, error) {
			return api.PrimaryIP.Delete(ctx, &hcloud.PrimaryIP{ID: id})
		})
	case cloud.Firewall:
		return collect(&api.Firewall, fromFirewall, func(ctx context.Context, id int64) (*hcloud.Response, error) {
			return api.Firewall.Delete(ctx, &hcloud.Firewall{ID: id})
		})
	case cloud.PlacementGroup:
		return collect(&api.PlacementGroup, fromPlacementGroup, func(ctx context.Context, id int64) (*hcloud.Response, error) {
			return api.PlacementGroup.Delete(ctx, &hcloud.PlacementGroup{ID: id})
		})
	case cloud.SSHKey:
		return collect(&api.SSHKey, fromSSHKey, func(ctx context.Context, id int64) (*hcloud.Response, error) {
			return api.SSHKey.Delete(ctx, &hcloud.SSHKey{ID: id})
		})
	case cloud.Network:
		return collect(&api.Network, fromNetwork, func(ctx context.Context, id int64) (*hcloud.Response, error) {
			return api.Network.Delete(ctx, &hcloud.Network{ID: id})
		})
	}
	panic("no such kind of resource: " + kind)
}
