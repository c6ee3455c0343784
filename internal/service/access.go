package service

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	// recheckEvery catches what ends access with no announcement, such as the passing of time.
	recheckEvery = 400 * time.Millisecond
	// tidyEvery is how often last uses are written down, and dead kubeconfigs forgotten.
	tidyEvery = time.Minute
)

type accessState struct {
	mu          sync.Mutex
	gatewayURL  *url.URL
	certificate *tls.Certificate
	// used has the last uses that are not on disk yet, by the kubeconfig's id.
	used map[string]time.Time
}

func (a *accessState) noteUse(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.used == nil {
		a.used = map[string]time.Time{}
	}
	a.used[id] = now()
}

func (a *accessState) unsavedUse() map[string]time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.used)
}

func (s *Service) saveKubeconfigUse() {
	used := s.access.unsavedUse()
	if len(used) == 0 {
		return
	}
	if err := s.store.NoteKubeconfigUse(used); err != nil {
		s.log.Error("cannot store when kubeconfigs were last used", "error", err)
		return
	}
	s.access.mu.Lock()
	defer s.access.mu.Unlock()
	maps.DeleteFunc(s.access.used, func(id string, at time.Time) bool { return at.Equal(used[id]) })
}

// keepAccess takes kubeconfigs away from those who have lost the right to them.
func (s *Service) keepAccess(ctx context.Context) {
	changed, unsubscribe := s.broker.Subscribe(accessTopic)
	defer unsubscribe()
	defer s.saveKubeconfigUse()
	tidy := time.NewTicker(tidyEvery)
	defer tidy.Stop()
	for thorough := true; ; {
		var recheck <-chan time.Time
		remain, err := s.endLostGrants()
		if thorough {
			err = errors.Join(err, s.forgetDeadKubeconfigs())
		}
		if err != nil {
			s.log.Error("cannot check who still holds kubeconfigs", "error", err)
		}
		if remain {
			recheck = time.After(recheckEvery)
		}
		thorough = true
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-tidy.C:
			s.saveKubeconfigUse()
		case <-recheck:
			thorough = false
		}
	}
}

// endLostGrants drops the direct kubeconfigs of whoever is no longer an owner, upon
// which the engine removes their bindings. It reports whether there were any to check.
func (s *Service) endLostGrants() (bool, error) {
	clusters, err := s.store.SharedClusters()
	clusters = slices.DeleteFunc(clusters, func(c *cluster.Cluster) bool { return len(c.Grants) == 0 })
	for _, c := range clusters {
		checked := map[auth.Holder]bool{}
		for _, grant := range c.Grants {
			if holder := grantHolder(grant); !checked[holder] {
				checked[holder] = true
				err = errors.Join(err, s.endIfLost(c, grant))
			}
		}
	}
	return len(clusters) > 0, err
}

func (s *Service) endIfLost(c *cluster.Cluster, grant cluster.Grant) error {
	actor, err := s.resolve(grantHolder(grant), "")
	if err != nil && kindOf(err) != Unauthenticated || rightsOver(actor, c).Role == team.Owner {
		return err
	}
	d := deed{action: revokeKubeconfig, text: "ended the direct access of " + grant.HolderName + ", who is no longer an owner"}
	_, err = s.update(itself, c, d, func(c *cluster.Cluster) error {
		c.Grants = slices.DeleteFunc(c.Grants, func(g cluster.Grant) bool { return grantHolder(g) == grantHolder(grant) })
		return nil
	})
	if kindOf(err) != 0 {
		return nil // The cluster has gone or moved since; the next look decides.
	}
	return err
}

// forgetDeadKubeconfigs keeps a personal kubeconfig from coming back to life with its
// holder's rights. One whose holder only has to sign in again is kept.
func (s *Service) forgetDeadKubeconfigs() error {
	all, err := s.store.Kubeconfigs()
	if err != nil {
		return err
	}
	var dead []string
	for _, k := range all {
		if _, _, err := s.holderOf(k, ""); kindOf(err) != 0 && !s.awaitsSignIn(k) {
			dead = append(dead, k.ID)
		}
	}
	if len(dead) == 0 {
		return nil
	}
	err = s.store.DeleteKubeconfigs(dead...)
	for _, k := range all {
		if slices.Contains(dead, k.ID) {
			s.broker.Publish(k.Cluster)
		}
	}
	return err
}

func (s *Service) awaitsSignIn(k *auth.Kubeconfig) bool {
	user, err := s.store.User(k.Holder.UserID)
	return err == nil && !user.Disabled && !user.Active(now()) && k.Expires.After(now())
}

var errDeadKubeconfig = refuse(Unauthenticated, "This kubeconfig is not valid. It may have expired or been revoked; download another from k3yard.")

// holderOf finds a personal kubeconfig's holder and cluster, if it still gives access.
func (s *Service) holderOf(k *auth.Kubeconfig, from string) (Actor, *cluster.Cluster, error) {
	actor, err := s.resolve(k.Holder, from)
	if err != nil && kindOf(err) != Unauthenticated {
		return Actor{}, nil, err
	}
	c, err := s.store.SharedCluster(k.Cluster)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Actor{}, nil, err
	}
	if err != nil || c.ID != k.ClusterID || c.Deletion != nil || !k.Expires.After(now()) || !rightsOver(actor, c).Role.Valid() {
		return Actor{}, nil, errDeadKubeconfig
	}
	return actor, c, nil
}
