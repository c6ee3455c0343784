package gce

import (
	"context"
	"errors"
	"net/netip"
	"path"
	"slices"
	"strconv"

	"google.golang.org/api/compute/v1"

	"github.com/k3yard/k3yard/internal/cloud"
)

// The statuses of an instance at rest.
const (
	running    = "RUNNING"
	terminated = "TERMINATED"
	stopped    = "STOPPED"
	suspended  = "SUSPENDED"
)

// listInstances reads every zone. The filter may be empty.
func (p *Provider) listInstances(ctx context.Context, filter string) (listed cloud.Resources, err error) {
	call := p.api.Instances.AggregatedList(p.project)
	if filter != "" {
		call.Filter(filter)
	}
	err = call.Pages(ctx, func(page *compute.InstanceAggregatedList) error {
		for scope, zone := range page.Items {
			if zone.Warning != nil && zone.Warning.Code == unreachable {
				page.Unreachables = append(page.Unreachables, scope)
			}
			for _, instance := range zone.Instances {
				listed = append(listed, fromInstance(instance))
			}
		}
		return p.checkReached(page.Unreachables)
	})
	return sortedByID(listed), explain(err)
}

func (p *Provider) readInstance(ctx context.Context, id string) (*compute.Instance, error) {
	zone, number := splitID(id)
	instance, err := p.api.Instances.Get(p.project, zone, number).Context(ctx).Do()
	return instance, explain(err)
}

func (p *Provider) getInstance(ctx context.Context, id string) (cloud.Resource, error) {
	instance, err := p.readInstance(ctx, id)
	if err != nil {
		return cloud.Resource{}, err
	}
	return fromInstance(instance), nil
}

// instanceID goes by number, which unlike a name is never given to another instance.
func instanceID(zone string, number uint64) string {
	return scopedID(zone, strconv.FormatUint(number, 10))
}

func fromInstance(i *compute.Instance) cloud.Resource {
	zone := path.Base(i.Zone)
	r := cloud.Resource{
		Kind: cloud.Machine, ID: instanceID(zone, i.Id), Name: i.Name, Owner: i.Labels[cloud.OwnerLabel], State: cloud.Pending,
		Protected: i.DeletionProtection, Type: path.Base(i.MachineType), Location: zone, Price: unknownPrice,
	}
	switch i.Status {
	case running:
		r.State = cloud.Available
	case terminated, stopped, suspended:
		r.State, r.Parked = cloud.Off, true
	}
	for _, disk := range i.Disks {
		if disk.Boot {
			r.SizeGB = int(disk.DiskSizeGb)
		}
	}
	for _, nic := range i.NetworkInterfaces {
		link := cloud.Link{NetworkID: networkID(nic.Network, i.SelfLink)}
		link.IP, _ = netip.ParseAddr(nic.NetworkIP)
		r.Links = append(r.Links, link)
		if len(nic.AccessConfigs) > 0 && !r.PublicIP.IsValid() {
			r.PublicIP, _ = netip.ParseAddr(nic.AccessConfigs[0].NatIP)
		}
		for _, tag := range tagsOf(i).Items {
			r.FirewallIDs = append(r.FirewallIDs, scopedID(link.NetworkID, tag))
		}
	}
	return r
}

func tagsOf(i *compute.Instance) compute.Tags {
	if i.Tags == nil {
		return compute.Tags{}
	}
	return *i.Tags
}

// alter looks at an instance first, because the listing can be minutes old, and again afterwards.
func (p *Provider) alter(ctx context.Context, machine cloud.Resource, change func(zone string, i *compute.Instance) error) error {
	instance, err := p.readInstance(ctx, machine.ID)
	if errors.Is(err, errNotFound) {
		return p.Gone(machine)
	} else if err != nil {
		return err
	}
	if err := change(path.Base(instance.Zone), instance); err != nil {
		return p.Failed(cloud.Machine, err)
	}
	if _, err := p.Exists(ctx, machine); err != nil {
		p.Doubt(cloud.Machine)
	}
	return nil
}

// PowerOn implements cloud.Provider.
func (p *Provider) PowerOn(ctx context.Context, machine cloud.Resource) error {
	return p.alter(ctx, machine, func(zone string, i *compute.Instance) error { return p.start(ctx, zone, i) })
}

func (p *Provider) start(ctx context.Context, zone string, i *compute.Instance) (err error) {
	if i.Status == suspended {
		_, err = carryOut(ctx, p, p.api.Instances.Resume(p.project, zone, i.Name))
	} else if i.Status != running {
		_, err = carryOut(ctx, p, p.api.Instances.Start(p.project, zone, i.Name))
	}
	return err
}

// Reset implements cloud.Provider.
func (p *Provider) Reset(ctx context.Context, machine cloud.Resource) error {
	return p.alter(ctx, machine, func(zone string, i *compute.Instance) error {
		if i.Status != running {
			return p.start(ctx, zone, i)
		}
		_, err := carryOut(ctx, p, p.api.Instances.Reset(p.project, zone, i.Name))
		return err
	})
}

// ApplyFirewall implements cloud.Builder. It gives the instance the network tag back, beside any others.
func (p *Provider) ApplyFirewall(ctx context.Context, firewall, machine cloud.Resource) error {
	return p.alter(ctx, machine, func(zone string, i *compute.Instance) error {
		tags, tag := tagsOf(i), firewallOf(firewall).tag
		if slices.Contains(tags.Items, tag) {
			return nil
		}
		tags.Items = append(tags.Items, tag)
		_, err := carryOut(ctx, p, p.api.Instances.SetTags(p.project, zone, i.Name, &tags))
		return err
	})
}
