package gce

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// CreateMachine implements cloud.Provider. It waits for the operation, because only that tells of a zone that is sold out.
func (p *Provider) CreateMachine(ctx context.Context, order cloud.MachineOrder) (cloud.Resource, error) {
	instance, err := p.instanceFor(ctx, order)
	if err != nil {
		return cloud.Resource{}, err
	}
	// A name is unique only in its zone, and an earlier order may have gone to another.
	namesakes, err := p.listInstances(ctx, fmt.Sprintf("name = %q", order.Name))
	if err != nil {
		return cloud.Resource{}, err
	}
	if i := slices.IndexFunc(namesakes, func(r cloud.Resource) bool { return r.Owner == order.Owner }); i >= 0 {
		p.Put(namesakes[i])
		return namesakes[i], nil
	}

	defer p.withhold(cloud.Machine, order.Name)()
	op, err := carryOut(ctx, p, p.api.Instances.Insert(p.project, order.Location, instance))
	if op != nil && err != nil && !errors.Is(err, errUnsettled) {
		// A listing that is under way may have seen it.
		p.Remove(cloud.Resource{Kind: cloud.Machine, ID: instanceID(order.Location, op.TargetId)})
	}
	machine, err := p.claim(ctx, cloud.Resource{Kind: cloud.Machine, ID: scopedID(order.Location, order.Name), Name: order.Name, Owner: order.Owner}, err)
	if err == nil {
		p.Put(machine)
	}
	return machine, err
}

// instanceFor names no service account, so that pods get no rights in the project from the metadata server.
func (p *Provider) instanceFor(ctx context.Context, order cloud.MachineOrder) (*compute.Instance, error) {
	image, err := p.sourceImage(ctx, order)
	if err != nil {
		return nil, err
	}
	metadata, err := metadataFor(order.UserData)
	if err != nil {
		return nil, err
	}
	labels := map[string]string{cloud.OwnerLabel: order.Owner, cloud.RoleLabel: string(order.Role), cloud.PoolLabel: order.Pool}
	zone := "zones/" + order.Location
	region, subnetwork := splitID(order.Subnetwork.ID)
	return &compute.Instance{
		Name: order.Name, Labels: labels, MachineType: zone + "/machineTypes/" + order.ServerType, Metadata: metadata,
		Tags: &compute.Tags{Items: []string{order.Firewall.Name}},
		Disks: []*compute.AttachedDisk{{Boot: true, AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{
			SourceImage: image, DiskSizeGb: int64(order.DiskGB), DiskType: zone + "/diskTypes/" + diskType(order.ServerType), Labels: labels,
		}}},
		NetworkInterfaces: []*compute.NetworkInterface{{
			Network: networkPath(order.Network.ID), Subnetwork: "regions/" + region + "/subnetworks/" + subnetwork,
			AccessConfigs: []*compute.AccessConfig{{Type: "ONE_TO_ONE_NAT"}},
		}},
	}, nil
}

func (p *Provider) sourceImage(ctx context.Context, order cloud.MachineOrder) (string, error) {
	catalogue, err := p.Catalogue(ctx)
	if err != nil {
		return "", err
	}
	serverType, _ := catalogue.ServerType(order.ServerType)
	if !serverType.OfferedIn(order.Location) {
		return "", fmt.Errorf("%w: %s is not offered in %s", cloud.ErrSoldOut, order.ServerType, order.Location)
	}
	if _, ok := catalogue.Image(order.Image, serverType.Arch); !ok {
		return "", fmt.Errorf("%w: there is no image %s for %s", cloud.ErrRefused, cluster.Quote(order.Image), order.ServerType)
	}
	return "projects/" + imageProject + "/global/images/family/" + imageFamily(order.Image, serverType.Arch), nil
}

// diskType picks a disk that is fast enough for etcd. The series since the fourth generation take no persistent disk.
func diskType(machineType string) string {
	if slices.Contains([]string{"e2", "n1", "n2", "n2d", "t2a", "t2d", "c2", "c2d", "c3", "c3d", "m1", "m2", "m3", "h3", "f1", "g1"}, series(machineType)) {
		return "pd-balanced"
	}
	return "hyperdisk-balanced"
}

func series(machineType string) string {
	name, _, _ := strings.Cut(machineType, "-")
	return name
}
