package store

import (
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
)

const keptEndedKubeconfigs = 2000

// endedKubeconfigs give no access. They only tell the audit trail whose a refused one was.
const endedKubeconfigs table[endedKubeconfig] = "endedKubeconfigs" // by the token's hash

type endedKubeconfig struct {
	auth.Kubeconfig
	Ended time.Time `json:"ended"`
}

// EndedKubeconfig finds a personal kubeconfig among those that were deleted last.
func (s *Store) EndedKubeconfig(hash auth.TokenHash) (*auth.Kubeconfig, error) {
	ended, err := view(s, func(tx *bolt.Tx) (*endedKubeconfig, error) { return endedKubeconfigs.get(tx, string(hash)) })
	if err != nil {
		return nil, err
	}
	return &ended.Kubeconfig, nil
}

func rememberKubeconfigs(tx *bolt.Tx, ids []string) error {
	err := kubeconfigs.bucket(tx).ForEach(func(hash, data []byte) error {
		k, err := kubeconfigs.decode(data)
		if err != nil || !slices.Contains(ids, k.ID) {
			return err
		}
		return endedKubeconfigs.put(tx, string(hash), &endedKubeconfig{*k, time.Now().UTC()})
	})
	all, listErr := endedKubeconfigs.all(tx)
	if err = errors.Join(err, listErr); err != nil || len(all) <= keptEndedKubeconfigs {
		return err
	}
	slices.SortFunc(all, func(a, b *endedKubeconfig) int { return b.Ended.Compare(a.Ended) })
	oldest := all[keptEndedKubeconfigs-1].Ended
	return endedKubeconfigs.deleteWhere(tx, func(k *endedKubeconfig) bool { return k.Ended.Before(oldest) })
}
