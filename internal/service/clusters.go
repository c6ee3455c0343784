package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/team"
)

// ClusterInfo is a cluster's record, with what pages need of its account. Other readers hold the same record, so nobody may change it.
type ClusterInfo struct {
	*cluster.Cluster
	Rights    Rights
	Simulated bool
	// Cities is by location name. It is empty until the catalogue has been read.
	Cities map[string]string
	// AuthoritiesExpire is when the first of its certificate authorities does.
	AuthoritiesExpire time.Time
	// CostRange is nil unless a pool autoscales, and until the catalogue has been read.
	CostRange *cluster.CostRange
}

func (s *Service) describe(actor Actor, c *cluster.Cluster) (ClusterInfo, error) {
	infos, err := s.describeAll(actor, []*cluster.Cluster{c})
	if err != nil {
		return ClusterInfo{}, err
	}
	return infos[0], nil
}

func (s *Service) describeAll(actor Actor, clusters []*cluster.Cluster) ([]ClusterInfo, error) {
	expiries, err := s.store.AuthoritiesExpire(clusters)
	if err != nil {
		return nil, err
	}
	infos, byAccount := make([]ClusterInfo, len(clusters)), map[string]accountFacts{}
	for i, c := range clusters {
		facts, known := byAccount[c.Spec.Account]
		if !known {
			if facts, err = s.factsOf(c.Spec.Account); err != nil {
				return nil, missing(err, "cluster", c.Name())
			}
			byAccount[c.Spec.Account] = facts
		}
		infos[i] = ClusterInfo{Cluster: c, Rights: rightsOver(actor, c), Simulated: facts.simulated, Cities: facts.cities, AuthoritiesExpire: expiries[i]}
		if facts.catalogue != nil {
			infos[i].CostRange = c.PriceRange(facts.catalogue)
		}
	}
	return infos, nil
}

// accountFacts are the same for all of an account's clusters.
type accountFacts struct {
	simulated bool
	// catalogue and cities are nil until the catalogue has been read.
	catalogue *cluster.Catalogue
	cities    map[string]string
}

func (s *Service) factsOf(account string) (accountFacts, error) {
	project, err := s.engine.Project(account)
	if err != nil {
		return accountFacts{}, err
	}
	facts := accountFacts{simulated: project.Account().Simulated, catalogue: project.LastCatalogue()}
	if facts.catalogue != nil {
		facts.cities = map[string]string{}
		for _, location := range facts.catalogue.Locations {
			facts.cities[location.Name] = location.City
		}
	}
	return facts, nil
}

// Clusters lists the clusters by name.
func (s *Service) Clusters(_ context.Context, actor Actor) ([]ClusterInfo, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	clusters, err := s.store.SharedClusters()
	if err != nil {
		return nil, err
	}
	return s.describeAll(actor, visible(actor, clusters))
}

func visible(actor Actor, clusters []*cluster.Cluster) []*cluster.Cluster {
	return slices.DeleteFunc(clusters, func(c *cluster.Cluster) bool { return !rightsOver(actor, c).Role.Valid() })
}

// Cluster finds one cluster.
func (s *Service) Cluster(_ context.Context, actor Actor, name string) (ClusterInfo, error) {
	c, err := s.sharedCluster(actor, name)
	if err != nil {
		return ClusterInfo{}, err
	}
	return s.describe(actor, c)
}

// ClusterLog returns the lines that follow a sequence number.
func (s *Service) ClusterLog(_ context.Context, actor Actor, name string, after uint64) ([]cluster.LogLine, error) {
	c, err := s.sharedCluster(actor, name)
	if err != nil {
		return nil, err
	}
	lines, err := s.store.Log(c.ID, after)
	return lines, missing(err, "cluster", name)
}

// Farewells lists the recently deleted clusters, newest first.
func (s *Service) Farewells(_ context.Context, actor Actor) ([]cluster.Farewell, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	stored, err := s.store.Farewells()
	var farewells []cluster.Farewell
	for _, farewell := range stored {
		if actor.Role(farewell.Team).Valid() && actor.OnlyTemplate == "" {
			unclean, hostsErr := s.uncleanHosts(farewell)
			shown := *farewell
			shown.Left, err = slices.Concat(farewell.Left, unclean), errors.Join(err, hostsErr)
			farewells = append(farewells, shown)
		}
	}
	return farewells, err
}

// PauseCluster cancels what is under way. The engine then only observes.
func (s *Service) PauseCluster(_ context.Context, actor Actor, name string) error {
	const action = "cluster.pause"
	allowed, err := s.changeable(actor, name, action)
	if err != nil {
		return err
	}
	owner := actor.Role(allowed.Spec.Team) == team.Owner
	d := deed{action: action, text: "paused the cluster"}
	if allowed.Status.Operation.EndedAt.IsZero() {
		d.text = "cancelled the work"
	}
	_, err = s.update(actor, allowed, d, func(c *cluster.Cluster) error {
		if !owner && c.Deletion != nil && c.Deletion.Expired {
			return refuse(Forbidden, "%s has expired. Only an owner of the team may halt its deletion.", name)
		}
		c.Paused, c.PausedByOwner = true, c.PausedByOwner || owner
		return nil
	})
	if kindOf(err) == Forbidden {
		return s.deny(actor, audit.Entry{Action: action, Team: allowed.Spec.Team, Target: name}, "%v", err)
	}
	return err
}

// RetryCluster resumes a paused cluster, and tries each blocked step again.
func (s *Service) RetryCluster(_ context.Context, actor Actor, name string) error {
	_, err := s.change(actor, name, deed{action: "cluster.retry", text: "asked to try again"}, func(c *cluster.Cluster) error {
		plan.Resume(c, now())
		return nil
	})
	return err
}
