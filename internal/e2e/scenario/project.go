package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Project looks into a Hetzner project without asking k3yard.
type Project struct {
	cloud *hcloud.Client
}

// NewProject opens the project behind an account.
func NewProject(account Account, place Place) Project {
	options := []hcloud.ClientOption{hcloud.WithToken(account.Token)}
	if account.Endpoint != "" {
		options = append(options, hcloud.WithEndpoint(account.Endpoint), hcloud.WithHTTPClient(place.HTTPClient()))
	}
	return Project{cloud: hcloud.NewClient(options...)}
}

// Inventory names everything in the project, in a stable order.
func (p Project) Inventory(ctx context.Context) ([]string, error) {
	resources, err := p.list(ctx, "")
	names := make([]string, 0, len(resources))
	for _, resource := range resources {
		names = append(names, resource.name)
	}
	slices.Sort(names)
	return names, err
}

// Sweep deletes whatever carries a cluster's label, until nothing does, and
// names what it deleted. Resources in use are retried as their users go.
func (p Project) Sweep(ctx context.Context, clusterID string, interval time.Duration) ([]string, error) {
	if clusterID == "" {
		return nil, errors.New("refusing to sweep without a cluster id")
	}
	var deleted []string
	err := Wait(ctx, interval, func() error {
		resources, err := p.list(ctx, "k3yard-cluster="+clusterID)
		problems := []error{err}
		for _, resource := range resources {
			if err := resource.remove(); err != nil {
				problems = append(problems, fmt.Errorf("delete %s: %w", resource.name, err))
				continue
			}
			problems = append(problems, fmt.Errorf("%s is being deleted", resource.name))
			if !slices.Contains(deleted, resource.name) {
				deleted = append(deleted, resource.name)
			}
		}
		return errors.Join(problems...)
	})
	return deleted, err
}

type resource struct {
	name   string
	remove func() error
}

// listing gathers resources of every kind. One kind that cannot be listed does
// not hide the others from a sweep.
type listing struct {
	resources []resource
	err       error
}

func (l *listing) add(kind string, id int64, name string, remove func() error) {
	l.resources = append(l.resources, resource{fmt.Sprintf("%s %d (%s)", kind, id, name), remove})
}

func (l *listing) note(err error) { l.err = errors.Join(l.err, err) }

func (p Project) list(ctx context.Context, selector string) ([]resource, error) {
	var l listing
	options := hcloud.ListOpts{LabelSelector: selector, PerPage: 50}
	p.listBilled(ctx, options, &l)
	p.listFree(ctx, options, &l)
	return l.resources, l.err
}

func (p Project) listBilled(ctx context.Context, options hcloud.ListOpts, l *listing) {
	servers, err := p.cloud.Server.AllWithOpts(ctx, hcloud.ServerListOpts{ListOpts: options})
	l.note(err)
	for _, r := range servers {
		l.add("server", r.ID, r.Name, func() error { return actionError(p.cloud.Server.DeleteWithResult(ctx, r)) })
	}
	balancers, err := p.cloud.LoadBalancer.AllWithOpts(ctx, hcloud.LoadBalancerListOpts{ListOpts: options})
	l.note(err)
	for _, r := range balancers {
		l.add("load balancer", r.ID, r.Name, func() error { return actionError(p.cloud.LoadBalancer.DeleteWithResult(ctx, r)) })
	}
	volumes, err := p.cloud.Volume.AllWithOpts(ctx, hcloud.VolumeListOpts{ListOpts: options})
	l.note(err)
	for _, r := range volumes {
		l.add("volume", r.ID, r.Name, func() error { return replyError(p.cloud.Volume.Delete(ctx, r)) })
	}
	addresses, err := p.cloud.PrimaryIP.AllWithOpts(ctx, hcloud.PrimaryIPListOpts{ListOpts: options})
	l.note(err)
	for _, r := range addresses {
		l.add("primary IP", r.ID, r.Name, func() error { return replyError(p.cloud.PrimaryIP.Delete(ctx, r)) })
	}
}

func (p Project) listFree(ctx context.Context, options hcloud.ListOpts, l *listing) {
	firewalls, err := p.cloud.Firewall.AllWithOpts(ctx, hcloud.FirewallListOpts{ListOpts: options})
	l.note(err)
	for _, r := range firewalls {
		l.add("firewall", r.ID, r.Name, func() error { return p.deleteFirewall(ctx, r) })
	}
	networks, err := p.cloud.Network.AllWithOpts(ctx, hcloud.NetworkListOpts{ListOpts: options})
	l.note(err)
	for _, r := range networks {
		l.add("network", r.ID, r.Name, func() error { return replyError(p.cloud.Network.Delete(ctx, r)) })
	}
	groups, err := p.cloud.PlacementGroup.AllWithOpts(ctx, hcloud.PlacementGroupListOpts{ListOpts: options})
	l.note(err)
	for _, r := range groups {
		l.add("placement group", r.ID, r.Name, func() error { return replyError(p.cloud.PlacementGroup.Delete(ctx, r)) })
	}
	keys, err := p.cloud.SSHKey.AllWithOpts(ctx, hcloud.SSHKeyListOpts{ListOpts: options})
	l.note(err)
	for _, r := range keys {
		l.add("SSH key", r.ID, r.Name, func() error { return replyError(p.cloud.SSHKey.Delete(ctx, r)) })
	}
}

// deleteFirewall first drops label selectors, which keep a firewall in use
// after its last server has gone.
func (p Project) deleteFirewall(ctx context.Context, firewall *hcloud.Firewall) error {
	selectors := slices.DeleteFunc(firewall.AppliedTo, func(r hcloud.FirewallResource) bool {
		return r.Type != hcloud.FirewallResourceTypeLabelSelector
	})
	if len(selectors) > 0 {
		if err := actionError(p.cloud.Firewall.RemoveResources(ctx, firewall, selectors)); err != nil {
			return err
		}
	}
	return replyError(p.cloud.Firewall.Delete(ctx, firewall))
}

func replyError(_ *hcloud.Response, err error) error { return err }

func actionError[T any](_ T, _ *hcloud.Response, err error) error { return err }
