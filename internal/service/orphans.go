package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/plan"
)

const (
	orphanList   audit.Action = "orphan.list"
	orphanDelete audit.Action = "orphan.delete"
)

// Orphan is a resource that carries k3yard's label and belongs to no cluster of this installation.
type Orphan struct {
	cloud.Resource
	// Cluster is the name of the deleted cluster whose id it carries, if that is remembered.
	Cluster string
	// Kept is true of a volume that was kept when its cluster was deleted.
	Kept bool
	// Monthly is its list price. Currency is empty if that is unknown.
	Monthly  decimal.Decimal
	Currency string
	// Obstacle says why it cannot be deleted now.
	Obstacle string
}

// Key is its place in a list, and in a URL.
func (o Orphan) Key() string { return o.Kind.Slug() + "/" + o.ID }

// Orphans lists an account's project afresh, and returns its orphans by Key. It
// fails as Unavailable rather than return a list that may be short.
func (s *Service) Orphans(ctx context.Context, actor Actor, account string) ([]Orphan, error) {
	project, err := s.adminsProject(actor, orphanList, account)
	if err != nil {
		return nil, err
	}
	return s.freshOrphans(ctx, project)
}

// RecentOrphans is Orphans for a page that stays open. It lists only what is due.
func (s *Service) RecentOrphans(ctx context.Context, actor Actor, account string) ([]Orphan, error) {
	project, err := s.adminsProject(actor, orphanList, account)
	if err != nil {
		return nil, err
	}
	_, err = project.Provider().Refresh(ctx)
	return s.orphansIn(project, project.Provider().Listing(), err)
}

// Orphan finds one in a fresh listing.
func (s *Service) Orphan(ctx context.Context, actor Actor, account, key string) (Orphan, error) {
	project, err := s.adminsProject(actor, orphanList, account)
	if err != nil {
		return Orphan{}, err
	}
	return s.findOrphan(ctx, project, key)
}

// DeleteOrphan deletes a resource that a fresh listing still shows to be an orphan of that name.
func (s *Service) DeleteOrphan(ctx context.Context, actor Actor, account, key, confirm string) error {
	project, err := s.adminsProject(actor, orphanDelete, account)
	if err != nil {
		return err
	}
	if err := s.store.Room(); err != nil {
		return err
	}
	detail, err := s.deleteOrphan(ctx, project, key, strings.TrimSpace(confirm))
	if err != nil {
		detail = key + ": " + err.Error()
	}
	s.record(actor, audit.Entry{Action: orphanDelete, Target: account, Refused: err != nil, Detail: detail})
	return err
}

func (s *Service) deleteOrphan(ctx context.Context, project *engine.Project, key, confirm string) (detail string, err error) {
	orphan, err := s.findOrphan(ctx, project, key)
	switch {
	case err != nil:
		return "", err
	case orphan.Obstacle != "":
		return "", refuse(Conflict, "The %s %s cannot be deleted. %s", orphan.Kind, orphan.Name, orphan.Obstacle)
	case confirm != strings.TrimSpace(orphan.Name):
		return "", problem("confirm", "That is not the %s's name. Type %s.", orphan.Kind, orphan.Name)
	}
	if err := project.Provider().Delete(ctx, orphan.Resource); err != nil {
		return "", refuse(Unavailable, "Deleting the %s %s failed: %v.", orphan.Kind, orphan.Name, err)
	}
	return fmt.Sprintf("deleted the %s %s (id %s), labelled %s=%s", orphan.Kind, orphan.Name, orphan.ID, cloud.OwnerLabel, orphan.Owner), nil
}

func (s *Service) adminsProject(actor Actor, action audit.Action, account string) (*engine.Project, error) {
	if err := s.requireAdmin(actor, action, account); err != nil {
		return nil, err
	}
	project, err := s.project(actor, account)
	if err == nil && project.Account().Provider.Can().Inventory {
		return nil, refuse(Conflict, "%s has no orphans: k3yard makes nothing there. Its list of hosts shows those that were not cleaned.", account)
	}
	return project, err
}

func (s *Service) findOrphan(ctx context.Context, project *engine.Project, key string) (Orphan, error) {
	orphans, err := s.freshOrphans(ctx, project)
	if err != nil {
		return Orphan{}, err
	}
	if i := slices.IndexFunc(orphans, func(o Orphan) bool { return o.Key() == key }); i >= 0 {
		return orphans[i], nil
	}
	return Orphan{}, refuse(NotFound, "There is no orphan %s. It may be gone, or belong to a cluster.", cluster.Quote(key))
}

func (s *Service) freshOrphans(ctx context.Context, project *engine.Project) ([]Orphan, error) {
	_, _ = project.Catalogue(ctx) // Without it, the orphans have no prices.
	listing, err := project.Recount(ctx)
	return s.orphansIn(project, listing, err)
}

// orphansIn reads the clusters after the listing was made. A cluster is stored
// before anything is ordered for it, so nothing of a new one is taken for an orphan.
func (s *Service) orphansIn(project *engine.Project, listing cloud.Listing, listErr error) ([]Orphan, error) {
	if listErr != nil || !listing.Known {
		return nil, refuse(Unavailable, "The project cannot be listed just now, so it may or may not hold orphans: %v.",
			cmp.Or(listErr, listing.Err, errors.New("the outcome of a change is not known yet")))
	}
	clusters, clustersErr := s.store.Clusters()
	deleted, deletedErr := s.deletedClusters()
	// Read after the clusters, so that one that is being detached is in either list.
	detached, detachedErr := s.detachedIDs()
	restoration, restorationErr := s.store.Restoration()
	if err := errors.Join(clustersErr, deletedErr, detachedErr, restorationErr); err != nil {
		return nil, err
	}
	var orphans []Orphan
	for _, r := range plan.Orphans(listing, clusters) {
		if detached[r.Owner] {
			continue
		}
		origin, remembered := deleted[r.Owner]
		orphan := Orphan{Resource: r, Cluster: origin.name, Kept: r.Kind == cloud.Volume && origin.keptVolumes, Obstacle: obstacleToDeleting(r, listing)}
		if !restoration.RestoredAt.IsZero() && !remembered && stillRuns(r.Owner, listing) {
			orphan.Obstacle = "It may belong to a running cluster that the restored backup does not know. Switch that cluster's servers off in the cloud's console first."
		}
		if catalogue := project.LastCatalogue(); catalogue != nil {
			if price := plan.ListPrice(r, catalogue); !price.Unknown {
				orphan.Monthly, orphan.Currency = price.Monthly, catalogue.Currency
			}
		}
		orphans = append(orphans, orphan)
	}
	slices.SortFunc(orphans, func(a, b Orphan) int { return cmp.Compare(a.Key(), b.Key()) })
	return orphans, nil
}

func stillRuns(clusterID string, listing cloud.Listing) bool {
	return slices.ContainsFunc(listing.Resources, func(r cloud.Resource) bool {
		return r.Kind == cloud.Machine && r.Owner == clusterID && !r.Parked && r.State != cloud.Off && r.State != cloud.Deleting
	})
}

// obstacleToDeleting covers networks too, which Hetzner would delete from under their members.
func obstacleToDeleting(r cloud.Resource, listing cloud.Listing) string {
	var users []string
	for _, ref := range r.Users {
		if user, listed := listing.Resources.Find(ref); listed {
			users = append(users, "the "+string(user.Kind)+" "+user.Name)
		} else {
			users = append(users, "a "+string(ref.Kind))
		}
	}
	// A group would take along machines and disks whose names nobody has typed.
	held := listing.Resources.Where(func(other cloud.Resource) bool {
		return r.Kind == cloud.Group && other.Kind != cloud.Group && other.Owner == r.Owner
	})
	switch {
	case r.State == cloud.Deleting:
		return "It is being deleted."
	case r.Protected:
		return "It is protected against deletion."
	case len(held) > 0:
		return "It still holds " + cluster.Count(len(held), "resource") + " of this list."
	case len(users) > 1:
		return fmt.Sprintf("It is used by %s and %d more.", users[0], len(users)-1)
	case len(users) == 1:
		return "It is used by " + users[0] + "."
	}
	return ""
}

type deletedCluster struct {
	name        string
	keptVolumes bool
}

// deletedClusters gathers, by id, what is remembered of them. Farewells are few,
// but the books know kept volumes, and archives snapshots, for as long as they last.
func (s *Service) deletedClusters() (map[string]deletedCluster, error) {
	archives, archivesErr := s.store.Archives()
	farewells, farewellsErr := s.store.Farewells()
	kept, keptErr := s.store.KeptVolumes()
	deleted := map[string]deletedCluster{}
	for _, archive := range archives {
		deleted[archive.ID] = deletedCluster{name: archive.Spec.Name}
	}
	for _, f := range farewells {
		deleted[f.ID] = deletedCluster{f.Name, slices.ContainsFunc(f.Left, func(l cluster.Leftover) bool { return l.Resource == string(cloud.Volume) })}
	}
	for _, k := range kept {
		deleted[k.ID] = deletedCluster{k.Cluster, true}
	}
	return deleted, errors.Join(archivesErr, farewellsErr, keptErr)
}
