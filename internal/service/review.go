package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
)

const sightingsAtOnce = 8

// RestoreReview is how reality differs from the backup that the data came from.
type RestoreReview struct {
	// TakenAt is zero for data that was never restored.
	TakenAt, RestoredAt time.Time
	// Clusters are those that still wait.
	Clusters []ClusterReview
	// Accounts are those that cannot be listed, or hold what the backup does not know.
	Accounts []AccountReview
	// Access is nil unless it is suspended.
	Access *SuspendedAccess
}

// Open reports whether anything is left to decide.
func (r RestoreReview) Open() bool { return r.Access != nil || len(r.Clusters) > 0 }

// ClusterReview is one cluster set against its restored record.
type ClusterReview struct {
	Name, Team, Account string
	Simulated           bool
	Outcome             plan.Outcome
	Differences         []plan.Difference
	// HostKeys are those that nobody vouches for.
	HostKeys []PresentedKey
	SSHKeys  []ReviewedKey

	restored *cluster.Cluster
	sighting plan.Sighting
}

// PresentedKey is the host key that a machine shows.
type PresentedKey struct{ Machine, Fingerprint string }

// ReviewedKey is an SSH key of a restored spec.
type ReviewedKey struct{ Fingerprint, Comment, AddedBy string }

// AccountReview is what a cloud account holds beyond the backup.
type AccountReview struct {
	Name string
	// Trouble is why it cannot be listed.
	Trouble string
	Unknown []UnknownCluster
}

// UnknownCluster is what carries a cluster's label that the backup does not know.
type UnknownCluster struct {
	ID        string
	Machines  []string
	Resources int
}

// RestoreReview looks at every account and every waiting cluster afresh. It changes nothing.
func (s *Service) RestoreReview(ctx context.Context, actor Actor) (RestoreReview, error) {
	if err := s.requireReviewer(actor, "review.read", ""); err != nil {
		return RestoreReview{}, err
	}
	restoration, restorationErr := s.store.Restoration()
	clusters, clustersErr := s.store.Clusters()
	accounts, accountsErr := s.store.Accounts()
	deleted, deletedErr := s.deletedClusters()
	bygone, detachedErr := s.detachedIDs()
	review := RestoreReview{TakenAt: restoration.TakenAt, RestoredAt: restoration.RestoredAt}
	waiting := slices.DeleteFunc(slices.Clone(clusters), func(c *cluster.Cluster) bool { return !c.Unreviewed })
	err := errors.Join(restorationErr, clustersErr, accountsErr, deletedErr, detachedErr)
	if err != nil || !restoration.Suspended && len(waiting) == 0 {
		return review, err
	}
	for id := range deleted {
		bygone[id] = true
	}
	if restoration.Suspended {
		if review.Access, err = s.suspendedAccess(); err != nil {
			return review, err
		}
	}

	var looking errgroup.Group
	looking.SetLimit(sightingsAtOnce)
	listings := map[string]*cloud.Listing{}
	for _, account := range accounts {
		listing := new(cloud.Listing)
		listings[account.Name] = listing
		looking.Go(func() error {
			*listing = s.freshListing(ctx, account.Name)
			return nil
		})
	}
	_ = looking.Wait()
	for _, account := range accounts {
		if found := reviewAccount(account.Name, *listings[account.Name], clusters, bygone); found.Trouble != "" || len(found.Unknown) > 0 {
			review.Accounts = append(review.Accounts, found)
		}
	}
	review.Clusters = make([]ClusterReview, len(waiting))
	for i, c := range waiting {
		looking.Go(func() (err error) {
			review.Clusters[i], err = s.reviewCluster(ctx, c, *listings[c.Spec.Account], restoration)
			return err
		})
	}
	return review, looking.Wait()
}

// freshListing has an error whenever it is unknown.
func (s *Service) freshListing(ctx context.Context, account string) cloud.Listing {
	project, err := s.engine.Project(account)
	if err != nil {
		return cloud.Listing{Err: err}
	}
	_, _ = project.Catalogue(ctx) // The planner does without it.
	listing, err := project.Recount(ctx)
	if err != nil || !listing.Known {
		return cloud.Listing{Err: cmp.Or(err, listing.Err, errors.New("the outcome of a change is not known yet"))}
	}
	return listing
}

func reviewAccount(name string, listing cloud.Listing, clusters []*cluster.Cluster, bygone map[string]bool) AccountReview {
	review := AccountReview{Name: name}
	if !listing.Known {
		review.Trouble = listing.Err.Error()
	}
	byID := map[string]UnknownCluster{}
	for _, r := range plan.Orphans(listing, clusters) {
		if bygone[r.Owner] {
			continue
		}
		unknown := byID[r.Owner]
		if unknown.ID, unknown.Resources = r.Owner, unknown.Resources+1; r.Kind == cloud.Machine {
			unknown.Machines = append(unknown.Machines, r.Name)
		}
		byID[r.Owner] = unknown
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		review.Unknown = append(review.Unknown, byID[id])
	}
	return review
}

func (s *Service) reviewCluster(ctx context.Context, c *cluster.Cluster, listing cloud.Listing, restoration store.Restoration) (ClusterReview, error) {
	sighting, err := s.engine.Sight(ctx, c, listing, restoration.HostKeys)
	if err != nil {
		return ClusterReview{}, missing(err, "cluster", c.Name())
	}
	account, err := s.store.Account(c.Spec.Account)
	if err != nil {
		return ClusterReview{}, err
	}
	assessed := plan.Assess(c, sighting)
	review := ClusterReview{
		Name: c.Name(), Team: c.Spec.Team, Account: account.Name, Simulated: account.Simulated,
		Outcome: assessed.Outcome, Differences: assessed.Differences, restored: c, sighting: sighting,
	}
	for _, machine := range slices.Sorted(maps.Keys(sighting.Knocks)) {
		if key := sighting.Knocks[machine].Presented; key != "" {
			review.HostKeys = append(review.HostKeys, PresentedKey{Machine: machine, Fingerprint: inventory.Fingerprint(key)})
		}
	}
	for _, line := range c.Spec.SSHKeys {
		words := strings.Fields(line)
		material := min(2, len(words))
		key := ReviewedKey{Fingerprint: inventory.Fingerprint(line), Comment: strings.Join(words[material:], " ")}
		if owner, err := s.store.User(c.KeyOwners[strings.Join(words[:material], " ")]); err == nil {
			key.AddedBy = owner.Email
		}
		review.SSHKeys = append(review.SSHKeys, key)
	}
	return review, nil
}
