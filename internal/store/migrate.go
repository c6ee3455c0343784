package store

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

var (
	metaBucket = []byte("meta")
	formatKey  = []byte("format")
	// keyCheckKey holds a sealed nothing, which only the right sealing key opens.
	keyCheckKey     = []byte("keyCheck")
	bootstrappedKey = []byte("bootstrapped")
)

// migrations[i] takes the file from format i to format i+1. Released ones never change.
var migrations = []func(*Store, *bolt.Tx) error{
	createFirstFormat,
	addHistoryAndBackups,
	addHosts,
	addSecretsAndBalancers,
	addOwnBackups,
}

func createFirstFormat(s *Store, tx *bolt.Tx) error {
	for _, name := range []string{
		"meta", "users", "sessions", "apiTokens", "apiTokenIDs", "accounts", "credentials", "clusters", "clusterSecrets", "logs", "farewells",
		"teams", "formerTeams", "audit", "invitations", "departures", "sso", "ssoGrants", "gateway", "kubeconfigs", "templates",
		"approvals", "usage", "keptVolumes", "meters", "standings", "webhooks", "outbox", "announced",
		"webhookTargets", "auditRefusals", "auditGateway", "auditSurplus", "endedKubeconfigs",
	} {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	if err := teams.put(tx, cluster.DefaultTeam, &team.Team{Name: cluster.DefaultTeam, CreatedAt: time.Now().UTC()}); err != nil {
		return err
	}
	return tx.Bucket(metaBucket).Put(keyCheckKey, s.sealer.seal(string(metaBucket), string(keyCheckKey), nil))
}

func addHistoryAndBackups(_ *Store, tx *bolt.Tx) error {
	for _, name := range []string{"specs", "storages", "storageKeys", "archives", "archiveSecrets"} {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return beginHistories(tx)
}

func addHosts(_ *Store, tx *bolt.Tx) error {
	for _, name := range []string{"hosts", "hostSecrets"} {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return nil
}

func addSecretsAndBalancers(_ *Store, tx *bolt.Tx) error {
	for _, name := range []string{"teamSecrets", "teamSecretValues"} {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return listBalancers(tx)
}

// addOwnBackups also keeps an older k3yard, which would not wait for the review, away from restored data.
func addOwnBackups(_ *Store, tx *bolt.Tx) error {
	for _, name := range []string{"backupSettings", "backupRuns", "restoration", "detachments"} {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) migrate(format int) error {
	for ; format < len(migrations); format++ {
		err := s.db.Update(func(tx *bolt.Tx) error {
			if err := migrations[format](s, tx); err != nil {
				return err
			}
			return tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(format+1)))
		})
		if err != nil {
			return fmt.Errorf("migrate the data to format %d: %w", format+1, err)
		}
	}
	return nil
}

func readFormat(tx *bolt.Tx) (int, error) {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		if name, _ := tx.Cursor().First(); name != nil {
			return 0, errors.New("it holds records, but none of k3yard's format")
		}
		return 0, nil
	}
	format, err := strconv.ParseUint(string(meta.Get(formatKey)), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("read the data's format: %w", err)
	}
	return int(format), nil
}
