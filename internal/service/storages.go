package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// StorageInfo is a storage without its keys.
type StorageInfo struct {
	storage.Storage
	// Clusters and Archives name what refers to it. Only an admin is told.
	Clusters, Archives []string
	// OwnBackups says that k3yard backs itself up there.
	OwnBackups bool
}

// StorageGrant says who may store snapshots in a storage.
type StorageGrant struct {
	Teams    []string
	AllTeams bool
}

func mayStoreIn(actor Actor, place *storage.Storage) bool {
	return actor.Admin || place.AllTeams && actor.Anywhere(team.Member) ||
		slices.ContainsFunc(place.Teams, func(name string) bool { return actor.Role(name).AtLeast(team.Member) })
}

// Storages lists, by name, the storages that the actor's clusters can use.
func (s *Service) Storages(_ context.Context, actor Actor) ([]StorageInfo, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	all, err := s.store.Storages()
	if err != nil {
		return nil, err
	}
	infos := []StorageInfo{}
	for _, place := range all {
		if !mayStoreIn(actor, place) {
			continue
		}
		place.Teams = slices.DeleteFunc(place.Teams, func(name string) bool { return !actor.Role(name).Valid() })
		var use store.StorageUse
		if actor.Admin {
			if use, err = s.store.StorageUse(place.Name); err != nil {
				return nil, err
			}
		}
		infos = append(infos, StorageInfo{Storage: *place, Clusters: use.Clusters, Archives: use.Archives, OwnBackups: use.OwnBackups})
	}
	return infos, nil
}

// Storage finds one storage.
func (s *Service) Storage(ctx context.Context, actor Actor, name string) (StorageInfo, error) {
	all, err := s.Storages(ctx, actor)
	if err != nil {
		return StorageInfo{}, err
	}
	i := slices.IndexFunc(all, func(info StorageInfo) bool { return info.Name == name })
	if i < 0 {
		return StorageInfo{}, missing(store.ErrNotFound, "storage", name)
	}
	return all[i], nil
}

// GrantStorage replaces a storage's grant. A cluster that uses the storage goes on using it.
func (s *Service) GrantStorage(_ context.Context, actor Actor, name string, grant StorageGrant) error {
	const action = "storage.grant"
	if err := s.requireAdmin(actor, action, name); err != nil {
		return err
	}
	if err := s.checkTeams(grant.Teams).Err(); err != nil {
		return err
	}
	describe := func(place *storage.Storage) []byte {
		return fmt.Appendf(nil, "teams: %s\nallTeams: %t\n", strings.Join(place.Teams, ", "), place.AllTeams)
	}
	var before []byte
	after, err := s.store.UpdateStorage(name, func(place *storage.Storage) error {
		before = describe(place)
		place.Teams, place.AllTeams = slices.Compact(slices.Sorted(slices.Values(grant.Teams))), grant.AllTeams
		return nil
	})
	if err != nil {
		return missing(err, "storage", name)
	}
	s.record(actor, audit.Entry{Action: action, Target: name, Diff: audit.Diff(before, describe(after))})
	return nil
}

// RemoveStorage forgets a storage that nothing refers to. The bucket is not touched.
func (s *Service) RemoveStorage(_ context.Context, actor Actor, name string) error {
	const action = "storage.remove"
	if err := s.requireAdmin(actor, action, name); err != nil {
		return err
	}
	if err := s.store.DeleteStorage(name); errors.Is(err, store.ErrInUse) {
		if use, _ := s.store.StorageUse(name); use.OwnBackups {
			return refuse(Conflict, "k3yard backs itself up to %s. Choose another place under Settings, Backups of k3yard first.", name)
		}
		return refuse(Conflict, "A cluster names %s in its spec, or a cluster or an archive has snapshots there. Change or delete those first.", name)
	} else if err != nil {
		return missing(err, "storage", name)
	}
	s.record(actor, audit.Entry{Action: action, Target: name})
	return nil
}

// checkStorage holds a spec to the storages of its team. A cluster may keep the one that it has.
func (s *Service) checkStorage(actor Actor, p *Preview) error {
	const location = "backups.storage"
	name := p.Spec.Backups.Storage
	if name == "" || name == p.current.Spec.Backups.Storage || p.team == nil {
		return nil
	}
	all, err := s.store.Storages()
	if err != nil {
		return err
	}
	var granted []string
	for _, place := range all {
		if place.GrantedTo(p.team.Name) {
			granted = append(granted, place.Name)
		}
	}
	known := slices.ContainsFunc(all, func(place *storage.Storage) bool { return place.Name == name && mayStoreIn(actor, place) })
	switch {
	case slices.Contains(granted, name):
	case known:
		p.forbid(location, "Storage %s is not granted to team %s. An admin can grant it.", name, p.team.Name)
	case len(granted) > 0:
		p.forbidAndAdvise(location, "Use "+cluster.Either(granted)+".", "There is no storage %s.", cluster.Quote(name))
	default:
		p.forbidAndAdvise(location, "An admin has to add one and grant it to the team first.", "There is no storage %s.", cluster.Quote(name))
	}
	return nil
}
