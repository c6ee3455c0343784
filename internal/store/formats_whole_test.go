package store

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/notify"
)

// rewrite reads a record into today's type, and writes it as the next change would.
type rewrite func(record []byte) ([]byte, error)

func (t table[T]) rewrite(record []byte) ([]byte, error) {
	value, err := t.decode(record)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func (t table[T]) enlist(all map[string]rewrite) { all[string(t)] = t.rewrite }

func (t sealedTable[T]) enlist(all map[string]rewrite) { table[T](t).enlist(all) }

func recordTypes() map[string]rewrite {
	all := map[string]rewrite{}
	for _, t := range []interface{ enlist(map[string]rewrite) }{
		accounts, credentials, approvals, archives, archiveSecrets, meters, spendings, keptVolumes, standings,
		clusters, clusterSecrets, farewells, departures, hosts, hostSecrets, kubeconfigs, gateway, endedKubeconfigs,
		links, announced, users, sessions, teamSecrets, teamSecretValues, specs, ssoSettings, ssoGrants, storages, storageKeys,
		teams, formerTeams, templates, apiTokens, apiTokenIDs, webhooks, webhookTargets,
		backupSettings, backupRuns, detachments, restorations,
		auditDeeds, auditRefusals, auditGateway, auditSurplus,
		table[cluster.LogLine](logsBucket), table[notify.Delivery](outboxBucket),
	} {
		t.enlist(all)
	}
	return all
}

// facts lists each value of each record as "bucket/key/field = value". With types, it lists what survives a rewrite.
func facts(t *testing.T, db *bolt.DB, s sealer, types map[string]rewrite) []string {
	var found []string
	var walk func(top, path string, bucket *bolt.Bucket) error
	walk = func(top, path string, bucket *bolt.Bucket) error {
		return bucket.ForEach(func(key, record []byte) (err error) {
			place := fmt.Sprintf("%s/%q", path, key)
			if inner := bucket.Bucket(key); inner != nil {
				return walk(top, place, inner)
			}
			if plain, err := s.open(top, string(key), record); err == nil {
				record = plain
			}
			if types != nil {
				require.Contains(t, types, top, "the bucket has no type")
				record, err = types[top](record)
				require.NoError(t, err, place)
			}
			require.True(t, json.Valid(record), place)
			found = append(found, leaves(place, record)...)
			return nil
		})
	}
	require.NoError(t, db.View(func(tx *bolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
			if string(name) == string(metaBucket) {
				return nil
			}
			return walk(string(name), string(name), bucket)
		})
	}))
	return found
}

// leaves omits empty values, which a type may leave out without losing anything.
func leaves(path string, value json.RawMessage) (found []string) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal(value, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			found = append(found, leaves(path+"/"+key, object[key])...)
		}
	case json.Unmarshal(value, &list) == nil:
		for i, item := range list {
			found = append(found, leaves(fmt.Sprintf("%s/%d", path, i), item)...)
		}
	case !slices.Contains([]string{`""`, `"0001-01-01T00:00:00Z"`}, string(value)):
		found = append(found, path+" = "+string(value))
	}
	return found
}

// movedBalancer matches what format 4 keeps elsewhere, and its own test follows.
var movedBalancer = regexp.MustCompile(`^clusters/\S+/balancer/`)

func TestEveryValueOfEveryFormatSurvives(t *testing.T) {
	fixtures, err := filepath.Glob("testdata/format-*")
	require.NoError(t, err)
	require.Len(t, fixtures, len(migrations), "each format needs a fixture")
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			s := openFixture(t, filepath.Base(fixture))
			original, err := bolt.Open(filepath.Join(unpackFixture(t, filepath.Base(fixture)), databaseFile), 0o600, &bolt.Options{ReadOnly: true})
			require.NoError(t, err)
			defer original.Close()

			before, after := facts(t, original, s.sealer, nil), facts(t, s.db.DB, s.sealer, recordTypes())
			require.Greater(t, len(before), 100, "the walk should find the records")
			slices.Sort(after)
			lost := slices.DeleteFunc(before, func(fact string) bool {
				_, kept := slices.BinarySearch(after, fact)
				return kept || movedBalancer.MatchString(fact)
			})
			assert.Empty(t, lost)
		})
	}
}
