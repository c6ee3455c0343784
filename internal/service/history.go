package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

// Specs lists the kept generations of a cluster's spec, newest first.
func (s *Service) Specs(_ context.Context, actor Actor, name string) ([]*cluster.Revision, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return nil, err
	}
	return s.store.Specs(c.ID)
}

// Spec finds one generation of a cluster's spec.
func (s *Service) Spec(_ context.Context, actor Actor, name string, generation int64) (*cluster.Revision, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return nil, err
	}
	revision, err := s.store.Spec(c.ID, generation)
	return revision, missing(err, "kept generation", strconv.FormatInt(generation, 10))
}

// Earlier is a kept spec as the start of an edit.
type Earlier struct {
	Spec cluster.Spec
	// OtherVersion and OtherKeys say where the kept spec differed from the present one, whose values it now has.
	OtherVersion, OtherKeys bool
}

// EarlierSpec gives a kept spec the present version, since a cluster cannot be
// downgraded, and the present SSH keys, since the owners of others may have left.
func (s *Service) EarlierSpec(ctx context.Context, actor Actor, name string, generation int64) (Earlier, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return Earlier{}, err
	}
	revision, err := s.Spec(ctx, actor, name, generation)
	if err != nil {
		return Earlier{}, err
	}
	e := Earlier{
		Spec:         revision.Spec,
		OtherVersion: revision.Spec.Kubernetes.Version != c.Spec.Kubernetes.Version, OtherKeys: !slices.Equal(revision.Spec.SSHKeys, c.Spec.SSHKeys),
	}
	e.Spec.Kubernetes.Version, e.Spec.SSHKeys = c.Spec.Kubernetes.Version, c.Spec.SSHKeys
	return e, nil
}

// Merge is an edit, carried over to a generation that came after the one that it was made from.
type Merge struct {
	Spec       cluster.Spec
	Generation int64
	Conflicts  []cluster.Conflict
	// Meanwhile are the generations that the edit did not know, newest first.
	Meanwhile []*cluster.Revision
}

// Settled reports whether each conflict has been decided.
func (m *Merge) Settled() bool {
	return !slices.ContainsFunc(m.Conflicts, func(c cluster.Conflict) bool { return c.Chosen == "" })
}

// MergeEdit joins an edit of an earlier generation with what others have done since. It changes nothing.
func (s *Service) MergeEdit(ctx context.Context, actor Actor, written cluster.Spec, from int64, choices map[string]cluster.Side) (Merge, error) {
	c, err := s.changeable(actor, written.Name, "cluster.edit")
	if err != nil {
		return Merge{}, err
	}
	p, err := s.begin(ctx, actor, written, Precondition{})
	if err != nil {
		return Merge{}, err
	}
	var base *cluster.Spec
	if revision, err := s.store.Spec(c.ID, from); err == nil {
		base = new(revision.Spec.WithDefaults())
	} else if !errors.Is(err, store.ErrNotFound) {
		return Merge{}, err
	}
	// What the edit leaves out is what its author saw, and so no change of theirs.
	seen := cmp.Or(base, &c.Spec)
	p.Rules.Current, written.Team, written.Provider = seen, p.Spec.Team, p.Provider
	mine := p.Rules.Fill(&written)
	mine.Inherit(seen)
	mine.ExpiryVolumes = cmp.Or(mine.ExpiryVolumes, seen.ExpiryVolumes)

	merge := Merge{Generation: c.Generation}
	merge.Spec, merge.Conflicts = cluster.Merge(base, &mine, new(c.Spec.WithDefaults()), choices)
	revisions, err := s.store.Specs(c.ID)
	merge.Meanwhile = slices.DeleteFunc(revisions, func(r *cluster.Revision) bool { return r.Generation <= from || r.Generation > c.Generation })
	return merge, err
}
