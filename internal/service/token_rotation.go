package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Holdup is why a cluster does not have its account's token yet.
type Holdup string

// The holdups.
const (
	HoldupUpdating    Holdup = "updating"
	HoldupUnreachable Holdup = "unreachable"
	HoldupPaused      Holdup = "paused"
	HoldupUnreviewed  Holdup = "unreviewed"
	HoldupFailed      Holdup = "failed"
	HoldupDeleting    Holdup = "deleting"
	HoldupDetached    Holdup = "detached"
)

// Advice says in a sentence or two what will happen, or has to.
func (h Holdup) Advice() string {
	switch h {
	case HoldupUnreachable:
		return "k3yard cannot reach it. It gets the token as soon as its API answers."
	case HoldupPaused:
		return "It is paused, and gets the token only if that brings no other change with it. If it stays listed, resume it."
	case HoldupUnreviewed:
		return "It was restored from a backup, and gets the token once an admin has reviewed it."
	case HoldupFailed:
		return "An add-on that needs the token has failed. See the cluster's add-ons, and retry."
	case HoldupDeleting:
		return "It is being deleted, which k3yard does with the new token."
	case HoldupDetached:
		return "It was detached with an earlier token, and k3yard cannot see whether that has been changed. Ask its owners."
	}
	return "k3yard is putting the token in, and waits for the pods that use it to be replaced."
}

// TokenHolder is a cluster that holds another token than its account's.
type TokenHolder struct {
	Cluster, Team string
	Holdup        Holdup
}

// TokenRotation is how far an account's token has got into its clusters.
type TokenRotation struct {
	// ReplacedAt is zero for the account's first token.
	ReplacedAt time.Time
	Holders    []TokenHolder
}

// Done reports whether every cluster that k3yard runs can do without the earlier tokens.
func (r TokenRotation) Done() bool {
	return !slices.ContainsFunc(r.Holders, func(h TokenHolder) bool { return h.Holdup != HoldupDetached && h.Holdup != HoldupDeleting })
}

// TokenRotation goes by what was last seen inside each cluster: its Secrets, and the pods that read them.
func (s *Service) TokenRotation(_ context.Context, actor Actor, name string) (TokenRotation, error) {
	if err := s.requireAdmin(actor, "account.read-rotation", name); err != nil {
		return TokenRotation{}, err
	}
	project, err := s.project(actor, name)
	if err != nil {
		return TokenRotation{}, err
	}
	account, accountErr := s.store.Account(name)
	credentials, credentialsErr := s.store.Credentials(name)
	clusters, clustersErr := s.store.Clusters()
	detached, detachedErr := s.store.Detachments()
	if err := errors.Join(accountErr, credentialsErr, clustersErr, detachedErr); err != nil {
		return TokenRotation{}, missing(err, "cloud account", name)
	}
	rotation, mark := TokenRotation{ReplacedAt: account.TokenReplacedAt}, addon.TokenMark(credentials.Token)
	outdated := func(marks []string) bool { return slices.ContainsFunc(marks, func(m string) bool { return m != mark }) }
	for _, c := range builtIn(name, clusters) {
		// A cluster that was last looked into by an earlier k3yard has no marks, and may hold anything.
		unseen := len(c.TokenMarks) == 0 && c.SettledGeneration > 0 && addon.HoldsToken(&c.Spec) && !rotation.ReplacedAt.IsZero()
		if unseen || outdated(c.TokenMarks) {
			rotation.Holders = append(rotation.Holders, TokenHolder{Cluster: c.Name(), Team: c.Spec.Team, Holdup: holdupOf(c)})
		}
	}
	listing := project.Provider().Listing()
	for _, d := range detached {
		gone := listing.Known && !slices.ContainsFunc(listing.Resources, func(r cloud.Resource) bool { return r.Owner == d.ID })
		if d.Account == name && outdated(d.TokenMarks) && !gone {
			rotation.Holders = append(rotation.Holders, TokenHolder{Cluster: d.Name, Team: d.Team, Holdup: HoldupDetached})
		}
	}
	return rotation, nil
}

func holdupOf(c *cluster.Cluster) Holdup {
	failed := func(status cluster.AddonStatus) bool {
		a, _ := addon.Named(addon.Entries(), status.Name)
		return a.NeedsToken && status.State == cluster.AddonFailed
	}
	switch {
	case c.Unreviewed:
		return HoldupUnreviewed
	case c.Deletion != nil:
		return HoldupDeleting
	case c.Restore.Underway() || slices.ContainsFunc(c.Nodes, func(n cluster.Node) bool { return n.Phase == cluster.NodeUnknown }):
		return HoldupUnreachable
	case c.Paused:
		return HoldupPaused
	case slices.ContainsFunc(c.Status.Addons, failed):
		return HoldupFailed
	}
	return HoldupUpdating
}
