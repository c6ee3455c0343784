package service

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/plan"
)

// DeletionPreview is what deleting a cluster would do.
type DeletionPreview struct {
	// Goes leaves out the volumes, and the addresses that go with their machines.
	Goes    []cloud.Resource
	Volumes []cloud.Resource
	// OnHosts are the nodes whose hosts hold local volumes.
	OnHosts []cluster.Node
	// Stays is left whatever is chosen for the volumes.
	Stays []cluster.Leftover
	// Unknown says that the project, or for existing hosts Kubernetes, could not be read, so the lists may be short.
	Unknown bool
	// Warnings say what it does to other clusters.
	Warnings []string
}

// PreviewDeletion lists the project afresh, so that new volumes are not missed.
func (s *Service) PreviewDeletion(ctx context.Context, actor Actor, name string) (DeletionPreview, error) {
	c, err := s.changeable(actor, name, "cluster.delete")
	if err != nil {
		return DeletionPreview{}, err
	}
	project, err := s.engine.Project(c.Spec.Account)
	if err != nil {
		return DeletionPreview{}, err
	}
	listing, err := project.Recount(ctx)
	estate := plan.Settle(c, listing, cluster.DeleteVolumes)
	preview := DeletionPreview{
		Goes:    estate.Doomed.Where(func(r cloud.Resource) bool { return r.Kind != cloud.Volume && r.Kind != cloud.Address }),
		Volumes: estate.Volumes, Stays: estate.Left, Unknown: err != nil,
	}
	if c.Spec.Can().Inventory && c.Founded {
		s.findLocalVolumes(ctx, c, &preview)
	}
	preview.Warnings, err = s.rancherDependents(c)
	return preview, err
}

// findLocalVolumes asks Kubernetes afresh, and goes by the record if that does not answer.
func (s *Service) findLocalVolumes(ctx context.Context, c *cluster.Cluster, preview *DeletionPreview) {
	var volumes []cluster.LocalVolume
	err := s.askKube(ctx, c, func(ctx context.Context, client *kube.Client) (err error) {
		volumes, err = client.LocalVolumes(ctx)
		return err
	})
	preview.Unknown = preview.Unknown || err != nil
	for _, n := range c.Nodes {
		if err == nil {
			n.LocalVolumes = nil
		}
		for _, volume := range volumes {
			if volume.Node == n.Name {
				n.LocalVolumes = append(n.LocalVolumes, volume.Name)
			}
		}
		if len(n.LocalVolumes) > 0 && !n.Discarded {
			preview.OnHosts = append(preview.OnHosts, n)
		}
	}
}

func (p DeletionPreview) volumeNames() []string {
	var names []string
	for _, volume := range p.Volumes {
		names = append(names, volume.Name)
	}
	for _, n := range p.OnHosts {
		for _, volume := range n.LocalVolumes {
			names = append(names, volume+" on "+n.Host)
		}
	}
	return names
}

// DeleteCluster starts to delete a cluster. The choice may be empty only if
// there are no volumes; one that appears after that is kept.
func (s *Service) DeleteCluster(ctx context.Context, actor Actor, name string, volumes cluster.VolumeChoice) error {
	c, err := s.changeable(actor, name, "cluster.delete")
	switch {
	case err != nil:
		return err
	case volumes != "" && volumes != cluster.KeepVolumes && volumes != cluster.DeleteVolumes:
		return problem("volumes", "Use keep or delete, not %s.", cluster.Quote(string(volumes)))
	case c.Spec.Protected():
		return protected(name)
	case volumes == "" && c.Deletion == nil:
		if err := s.requireNoVolumes(ctx, actor, c); err != nil {
			return err
		}
	}
	text := "asked to delete the cluster"
	if volumes != "" {
		text += ", and to " + string(volumes) + " its volumes"
	}
	_, err = s.update(actor, c, deed{action: "cluster.delete", text: text}, func(stored *cluster.Cluster) error {
		switch {
		case stored.Spec.Protected():
			return protected(name)
		case stored.Deletion == nil:
			stored.Deletion = &cluster.Deletion{Volumes: cluster.KeepVolumes, By: actor.Name}
		}
		stored.Deletion.Volumes = cmp.Or(volumes, stored.Deletion.Volumes)
		plan.Begin(stored, cluster.Deleting, now())
		plan.Resume(stored, now())
		return nil
	})
	return err
}

func protected(name string) error {
	return refuse(Conflict, "%s is protected. Set protect to false in its spec first.", name)
}

func (s *Service) requireNoVolumes(ctx context.Context, actor Actor, c *cluster.Cluster) error {
	if !c.Founded {
		return nil // Nothing has run that could make one.
	}
	preview, err := s.PreviewDeletion(ctx, actor, c.Name())
	switch names := preview.volumeNames(); {
	case err != nil:
		return err
	case len(names) > 0:
		return problem("volumes", "The cluster has %s (%s). Choose keep or delete.", cluster.Count(len(names), "volume"), strings.Join(names, ", "))
	case preview.Unknown && c.Spec.Can().Inventory:
		return problem("volumes", "Kubernetes does not answer, so the hosts may hold local volumes. Choose keep or delete.")
	case preview.Unknown:
		return problem("volumes", "The project cannot be read now, so the cluster may have volumes. Choose keep or delete.")
	}
	return nil
}

// ForgetCluster gives up on deleting a cluster whose project k3yard can no longer
// open, such as one that was removed at the provider. Nothing is deleted.
func (s *Service) ForgetCluster(ctx context.Context, actor Actor, name string) error {
	c, err := s.cluster(actor, name)
	if err == nil {
		err = s.requireAdmin(actor, "cluster.forget", name)
	}
	if err != nil {
		return err
	}
	project, err := s.engine.Project(c.Spec.Account)
	if err != nil {
		return err
	}
	if _, err := project.Recount(ctx); c.Deletion == nil || !errors.Is(err, cloud.ErrCredentials) {
		return refuse(Conflict, "Only a cluster that is being deleted, and whose account's token is refused, can be forgotten.")
	}
	s.record(actor, audit.Entry{Action: "cluster.forget", Team: c.Spec.Team, Target: name, Detail: c.ID})
	return s.engine.Forget(&cluster.Farewell{
		ID: c.ID, Name: name, Team: c.Spec.Team, Account: c.Spec.Account, DeletedBy: actor.Name, DeletedAt: now(),
		Left: []cluster.Leftover{{
			Resource: "everything with the label", Name: cloud.OwnerLabel + "=" + c.ID,
			Reason: "The token was refused, so k3yard could not look. Whatever is still there goes on billing.",
		}},
	})
}
