package service

import (
	"context"
	"slices"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// Archives lists the deleted clusters that left snapshots, of the teams that the actor owns, newest first.
func (s *Service) Archives(_ context.Context, actor Actor) ([]*storage.Archive, error) {
	if !actor.Anywhere(team.Owner) {
		return nil, s.deny(actor, audit.Entry{Action: "archive.read"}, "Only a team's owners may see its archives.")
	}
	all, err := s.store.Archives()
	for _, a := range all {
		a.Snapshots = cluster.NewestFirst(a.Snapshots)
	}
	return slices.DeleteFunc(all, func(a *storage.Archive) bool { return actor.Role(a.Spec.Team) != team.Owner }), err
}

// Archive finds one archive. Its snapshots are newest first.
func (s *Service) Archive(_ context.Context, actor Actor, id string) (*storage.Archive, error) {
	return s.archive(actor, id, "archive.read")
}

// archive can go by the team's name, because the store never gives that name to another team.
func (s *Service) archive(actor Actor, id string, action audit.Action) (*storage.Archive, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	a, err := s.store.Archive(id)
	if err != nil {
		return nil, missing(err, "archive", id)
	}
	switch role := actor.Role(a.Spec.Team); {
	case !role.Valid():
		s.record(actor, audit.Entry{Action: action, Target: id, Refused: true, Detail: "Not in the archive's team."})
		return nil, missing(store.ErrNotFound, "archive", id)
	case role != team.Owner:
		return nil, s.deny(actor, audit.Entry{Action: action, Team: a.Spec.Team, Target: a.Spec.Name}, "Only the team's owners may do this.")
	}
	a.Snapshots = cluster.NewestFirst(a.Snapshots)
	return a, nil
}

// ArchiveToken reveals the server token that opens an archive's snapshots.
func (s *Service) ArchiveToken(_ context.Context, actor Actor, id string) (string, error) {
	a, err := s.archive(actor, id, revealToken)
	if err != nil {
		return "", err
	}
	secrets, err := s.store.ArchiveSecrets(id)
	if err != nil {
		return "", missing(err, "archive", id)
	}
	s.record(actor, audit.Entry{Action: revealToken, Team: a.Spec.Team, Target: a.Spec.Name, Detail: "archive " + id})
	return secrets.ServerToken(), nil
}

// ArchiveDeletion is a request to delete an archive.
type ArchiveDeletion struct {
	Confirmed bool
	// KeepObjects leaves the bucket alone, which is the only way if it can no longer be reached.
	KeepObjects bool
}

// DeleteArchive deletes the snapshots in S3, and only then the token that opens them.
func (s *Service) DeleteArchive(ctx context.Context, actor Actor, id string, request ArchiveDeletion) error {
	const action = "archive.delete"
	a, err := s.archive(actor, id, action)
	if err != nil {
		return err
	}
	if !request.Confirmed {
		return refuse(Conflict, "This needs a confirmation. %s can never be rebuilt afterwards, since the token that opens its snapshots is forgotten.", a.Spec.Name)
	}
	if err := s.requireNoRebuild(a); err != nil {
		return err
	}
	entry := audit.Entry{Action: action, Team: a.Spec.Team, Target: a.Spec.Name, Detail: "archive " + id + ", leaving its objects"}
	if !request.KeepObjects {
		entry.Detail = "archive " + id + ", with " + cluster.Count(len(a.Snapshots), "object")
		for i, snapshot := range slices.Backward(a.Snapshots) {
			if err := s.deleteArchived(ctx, id, snapshot); err != nil {
				entry.Refused, entry.Detail = true, "archive "+id+": stopped with "+cluster.Count(i+1, "object")+" left"
				s.record(actor, entry)
				return refuse(Unavailable, "Snapshot %s could not be deleted: %v. The archive stays, with what is left. Try again, or keep the objects.", snapshot.ID, err)
			}
		}
	}
	if err := s.store.DeleteArchive(id); err != nil {
		return err
	}
	s.record(actor, entry)
	return nil
}

func (s *Service) requireNoRebuild(a *storage.Archive) error {
	clusters, err := s.store.Clusters()
	for _, c := range clusters {
		if c.Restore != nil && slices.ContainsFunc(a.Snapshots, func(snapshot cluster.Snapshot) bool { return snapshot.Key == c.Restore.Snapshot.Key }) {
			return refuse(Conflict, "A cluster is being rebuilt from this archive. Wait until it is Ready, or delete it first.")
		}
	}
	return err
}

func (s *Service) deleteArchived(ctx context.Context, id string, snapshot cluster.Snapshot) error {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	bucket, err := s.store.OpenStorage(snapshot.Storage)
	if err != nil {
		return err
	}
	defer bucket.Close()
	if err := bucket.Delete(ctx, snapshot.Key); err != nil {
		return err
	}
	_, err = s.store.UpdateArchive(id, func(a *storage.Archive) error {
		a.Snapshots = slices.DeleteFunc(a.Snapshots, func(other cluster.Snapshot) bool { return other.ID == snapshot.ID })
		return nil
	})
	return err
}
