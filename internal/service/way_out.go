package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/rescue"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	exportCluster audit.Action = "cluster.export"
	detachCluster audit.Action = "cluster.detach"
)

// DetachPreview is what detaching a cluster would do.
type DetachPreview struct {
	rescue.Aftermath
	// Obstacle says why it cannot be detached now, even with an export.
	Obstacle string
	// Export is nil if there has been none. Exported says that it leads to the machines as they are.
	Export   *cluster.Export
	Exported bool
}

// ownedCluster finds a cluster of a team that the actor owns.
func (s *Service) ownedCluster(actor Actor, name string, action audit.Action) (*cluster.Cluster, error) {
	c, err := s.clusterFor(actor, name, action)
	if err == nil && rightsOver(actor, c).Role != team.Owner {
		return nil, s.deny(actor, audit.Entry{Action: action, Team: c.Spec.Team, Target: name}, "Only the team's owners may export or detach a cluster.")
	}
	return c, err
}

// ExportCluster packs a cluster's authorities, tokens and SSH key for an owner of its team.
// It hands out nothing unless the audit trail has the entry.
func (s *Service) ExportCluster(_ context.Context, actor Actor, name string) ([]byte, error) {
	c, err := s.ownedCluster(actor, name, exportCluster)
	if err != nil {
		return nil, err
	}
	kit, err := rescue.Gather(s.store, c)
	if err != nil {
		return nil, missing(err, "cluster", name)
	}
	export := &cluster.Export{By: actor.Name, At: now(), Machines: c.MachinesDigest()}
	archive, err := kit.Export(actor.Name, export.At)
	if err != nil {
		return nil, err
	}
	const text = "exported the cluster's keys and tokens"
	if err := s.mustRecord(actor, audit.Entry{Action: exportCluster, Team: c.Spec.Team, Target: name, Detail: text}); err != nil {
		return nil, fmt.Errorf("audit the export: %w", err)
	}
	disclosed := []cluster.Disclosed{cluster.DisclosedKeys}
	if len(c.Logins()) > 0 {
		disclosed = append(disclosed, cluster.DisclosedPasswords)
	}
	if err := s.noteDisclosure(actor, c, export, disclosed...); err != nil {
		return nil, err
	}
	defer s.broker.Publish(name)
	if err := s.store.AppendLog(c.ID, cluster.LogLine{Time: export.At, Level: cluster.LogInfo, Text: actor.Name + " " + text}); err != nil {
		return nil, missing(err, "cluster", name)
	}
	return archive, nil
}

// PreviewDetach tells an owner what would stop and what would stay.
func (s *Service) PreviewDetach(_ context.Context, actor Actor, name string) (DetachPreview, error) {
	c, err := s.ownedCluster(actor, name, detachCluster)
	if err != nil {
		return DetachPreview{}, err
	}
	obstacle, err := s.detachObstacle(c)
	return DetachPreview{Aftermath: rescue.AftermathOf(c), Obstacle: obstacle, Export: c.Export, Exported: c.Exported()}, err
}

// detachObstacle adds the clusters whose registration k3yard keeps through this one.
func (s *Service) detachObstacle(c *cluster.Cluster) (string, error) {
	if obstacle := c.DetachObstacle(); obstacle != "" || !c.Spec.Addons.Rancher.On() {
		return obstacle, nil
	}
	all, err := s.store.Clusters()
	var names []string
	for _, other := range all {
		if other.ID != c.ID && other.RegisteredIn(c) {
			names = append(names, other.Name())
		}
	}
	if len(names) == 0 {
		return "", err
	}
	return "The Rancher on " + c.Name() + " manages " + cluster.All(names) + ". Detach those first, or take rancher out of their specs.", err
}

// DetachCluster has k3yard forget a cluster, and touches none of its machines. Confirm is the cluster's name.
func (s *Service) DetachCluster(_ context.Context, actor Actor, name, confirm string) error {
	c, err := s.ownedCluster(actor, name, detachCluster)
	if err != nil {
		return err
	}
	if strings.TrimSpace(confirm) != name {
		return problem("confirm", "That is not the cluster's name. Type %s.", name)
	}
	switch obstacle, err := s.detachObstacle(c); {
	case err != nil:
		return err
	case obstacle != "":
		return refuse(Conflict, "%s", obstacle)
	}
	err = s.engine.Detach(c, actor.Name, func(stored *cluster.Cluster) error {
		if stored.ID != c.ID || stored.Spec.Team != c.Spec.Team {
			return errRaced
		}
		return requireDetachable(stored)
	})
	if err != nil {
		return missing(err, "cluster", name)
	}
	s.record(actor, audit.Entry{Action: detachCluster, Team: c.Spec.Team, Target: name, Detail: "detached the cluster " + c.ID + ", which runs on in " + c.Spec.Account})
	s.accessChanged()
	s.broker.Publish(name)
	s.broker.Publish(hostsTopic)
	return nil
}

func requireDetachable(c *cluster.Cluster) error {
	switch obstacle := c.DetachObstacle(); {
	case obstacle != "":
		return refuse(Conflict, "%s", obstacle)
	case c.Export == nil:
		return refuse(Conflict, "Export %s first. Detaching erases k3yard's copy of its keys.", c.Name())
	case !c.Exported():
		return refuse(Conflict, "The machines of %s have changed since it was exported. Export it again.", c.Name())
	}
	return nil
}

// detachedIDs are the owners of resources that look like orphans and are not.
func (s *Service) detachedIDs() (map[string]bool, error) {
	detached, err := s.store.Detachments()
	if err != nil {
		return nil, err
	}
	ids := map[string]bool{}
	for _, d := range detached {
		ids[d.ID] = true
	}
	return ids, nil
}
