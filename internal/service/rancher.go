package service

import (
	"errors"
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const rancherClusterField = "rancher.cluster"

// checkRancherVersion goes by the release that the cluster ends up with, so it holds upgrades too.
func (p *Preview) checkRancherVersion() (warnings []string) {
	if refusal := addon.RancherRefusal(&p.Spec, p.Version); refusal != "" {
		p.fail(versionField, "%s", refusal)
	}
	if doubt := addon.RancherDoubt(&p.Spec, p.Version); doubt != "" {
		warnings = append(warnings, doubt)
	}
	return warnings
}

// checkRancher looks at the team's other clusters: the one that a spec names, and those that name this one.
func (s *Service) checkRancher(p *Preview, expect Precondition) error {
	if p.team == nil || p.team.Name != p.Spec.Team || len(p.forbidden) > 0 {
		return nil
	}
	if p.current.Spec.Addons.Rancher.On() && !p.Spec.Addons.Rancher.On() {
		warnings, err := s.rancherDependents(p.current)
		p.Warnings = append(p.Warnings, warnings...)
		return err
	}
	name := p.Spec.Rancher.Cluster
	// One that has gone since must not stand in the way of other edits.
	if name == "" || name == p.current.Spec.Rancher.Cluster || name == expect.follows {
		return nil
	}
	server, err := s.store.Cluster(name)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && server.Spec.Team != p.Spec.Team:
		p.fail(rancherClusterField, "Team %s has no cluster %s.", p.Spec.Team, cluster.Quote(name))
	case err != nil:
		return err
	case server.Deletion != nil:
		p.fail(rancherClusterField, "%s is being deleted.", name)
	case !server.Spec.Addons.Rancher.On():
		p.fail(rancherClusterField, "%s does not run Rancher. Switch addons.rancher on there first.", name)
	default:
		s.warnOfRancherCreator(p, server)
	}
	return nil
}

// warnOfRancherCreator speaks up when a member administers the cluster that runs Rancher.
func (s *Service) warnOfRancherCreator(p *Preview, server *cluster.Cluster) {
	holder := auth.Holder{UserID: server.OwnerID}
	if server.OwnerID == server.TokenID {
		holder = auth.Holder{TokenID: server.TokenID}
	}
	creator, err := s.resolve(holder, "")
	if err != nil || creator.Role(server.Spec.Team) != team.Member {
		return
	}
	if level, _ := s.levelIn(creator, server); level == cluster.AdminLevel {
		p.Warnings = append(p.Warnings, creator.Name+" created "+server.Name()+" and administers it, and so can administer this cluster through Rancher.")
	}
}

// rancherDependents is a warning if other clusters are registered in a cluster's Rancher.
func (s *Service) rancherDependents(server *cluster.Cluster) ([]string, error) {
	if !server.Spec.Addons.Rancher.On() {
		return nil, nil
	}
	all, err := s.store.Clusters()
	var names []string
	for _, c := range slices.DeleteFunc(all, func(c *cluster.Cluster) bool { return !c.RegisteredIn(server) }) {
		names = append(names, c.Name())
	}
	if len(names) == 0 {
		return nil, err
	}
	return []string{fmt.Sprintf("The Rancher on %s manages %s. Their workloads keep running, but nobody reaches them through Rancher any more. "+
		"Take rancher out of their specs first, so that Rancher can tidy up there.", server.Name(), cluster.All(names))}, err
}
