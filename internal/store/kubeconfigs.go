package store

import (
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/pki"
)

// KeptKubeconfigs is how many personal kubeconfigs one holder has for one cluster.
const KeptKubeconfigs = 100

const (
	kubeconfigs table[auth.Kubeconfig] = "kubeconfigs" // by the token's hash
	gateway     sealedTable[pki.Pair]  = "gateway"

	gatewayCAKey = "ca"
)

// GatewayCA unseals the gateway's certificate authority, and makes it on first use.
func (s *Store) GatewayCA() (*pki.Pair, error) {
	ca, err := view(s, func(tx *bolt.Tx) (*pki.Pair, error) { return gateway.get(s, tx, gatewayCAKey) })
	if !errors.Is(err, ErrNotFound) {
		return ca, err
	}
	made, err := pki.NewCA("k3yard-gateway-ca")
	if err != nil {
		return nil, err
	}
	err = s.db.Update(func(tx *bolt.Tx) error {
		if ca, err = gateway.get(s, tx, gatewayCAKey); !errors.Is(err, ErrNotFound) {
			return err
		}
		ca = &made
		return gateway.put(s, tx, gatewayCAKey, ca)
	})
	return ca, err
}

// CreateKubeconfig stores a personal kubeconfig. Past KeptKubeconfigs, it takes the
// place of the one that has lain idle longest.
func (s *Store) CreateKubeconfig(hash auth.TokenHash, k *auth.Kubeconfig) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		all, err := kubeconfigs.all(tx)
		if err != nil {
			return err
		}
		own := slices.DeleteFunc(all, func(other *auth.Kubeconfig) bool { return other.Holder != k.Holder || other.ClusterID != k.ClusterID })
		if len(own) >= KeptKubeconfigs {
			idlest := slices.MinFunc(own, func(a, b *auth.Kubeconfig) int { return idleSince(a).Compare(idleSince(b)) })
			err = kubeconfigs.deleteWhere(tx, func(other *auth.Kubeconfig) bool { return other.ID == idlest.ID })
		}
		return errors.Join(err, kubeconfigs.put(tx, string(hash), k))
	})
}

func idleSince(k *auth.Kubeconfig) time.Time {
	if k.LastUsed.IsZero() {
		return k.Issued
	}
	return k.LastUsed
}

// Kubeconfig finds a personal kubeconfig, which may have expired.
func (s *Store) Kubeconfig(hash auth.TokenHash) (*auth.Kubeconfig, error) {
	return view(s, func(tx *bolt.Tx) (*auth.Kubeconfig, error) { return kubeconfigs.get(tx, string(hash)) })
}

// Kubeconfigs lists the personal kubeconfigs, in no useful order.
func (s *Store) Kubeconfigs() ([]*auth.Kubeconfig, error) { return view(s, kubeconfigs.all) }

// DeleteKubeconfigs removes personal kubeconfigs by id, and remembers whose they were.
func (s *Store) DeleteKubeconfigs(ids ...string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if err := rememberKubeconfigs(tx, ids); err != nil {
			return err
		}
		return kubeconfigs.deleteWhere(tx, func(k *auth.Kubeconfig) bool { return slices.Contains(ids, k.ID) })
	})
}

// NoteKubeconfigUse stores the times of last use, given by id.
func (s *Store) NoteKubeconfigUse(used map[string]time.Time) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		changed := map[string]*auth.Kubeconfig{}
		err := kubeconfigs.bucket(tx).ForEach(func(hash, data []byte) error {
			k, err := kubeconfigs.decode(data)
			if err == nil && used[k.ID].After(k.LastUsed) {
				k.LastUsed, changed[string(hash)] = used[k.ID], k
			}
			return err
		})
		for hash, k := range changed {
			err = errors.Join(err, kubeconfigs.put(tx, hash, k))
		}
		return err
	})
}
