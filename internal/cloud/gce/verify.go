package gce

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/api/compute/v1"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Verify makes nothing: each change that it asks for concerns a network or an instance that does not
// exist. Rights are checked first, so only a key that has them gets as far as being told so.
func (p *Provider) Verify(ctx context.Context) error {
	locations, err := p.readLocations(ctx)
	if err = explain(err); errors.Is(err, errNotFound) {
		return fmt.Errorf("%w: there is no project %s", cloud.ErrCredentials, cluster.Quote(p.project))
	} else if err != nil {
		return err
	}
	if _, err := p.Recount(ctx); err != nil {
		return err
	}
	zone, region := locations[0].Name, locations[0].Zone
	absent := "k3yard-check-" + cluster.RandomName(cluster.IDLength)
	return inParallel([]func() error{
		probe(ctx, p, p.api.Instances.Insert(p.project, zone, &compute.Instance{
			Name: absent, MachineType: "zones/" + zone + "/machineTypes/e2-micro",
			Disks: []*compute.AttachedDisk{{Boot: true, AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{
				SourceImage: "projects/" + imageProject + "/global/images/family/" + imageFamily(defaultImage, cluster.ArchX86),
			}}},
			NetworkInterfaces: []*compute.NetworkInterface{{Network: networkPath(absent)}},
		})),
		probe(ctx, p, p.api.Firewalls.Insert(p.project, firewall{network: absent, tag: absent}.inside())),
		probe(ctx, p, p.api.Subnetworks.Insert(p.project, region, &compute.Subnetwork{Name: absent, Network: networkPath(absent), IpCidrRange: "10.0.0.0/24"})),
		probe(ctx, p, p.api.Instances.Delete(p.project, zone, absent)),
		probe(ctx, p, p.api.Networks.Delete(p.project, absent)),
	}, func(ask func() error) error { return ask() })
}

func probe[Call change[Call]](ctx context.Context, p *Provider, call Call) func() error {
	return func() error {
		if _, err := carryOut(ctx, p, call); !errors.Is(err, cloud.ErrRefused) && !errors.Is(err, cloud.ErrLimit) {
			return err
		}
		return nil
	}
}
