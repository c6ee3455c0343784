//go:build linux && lab

package lab

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func withServers(count int) string {
	return fmt.Sprintf("controlPlane: {count: %d}\npools: [{name: workers, count: 1}]\n", count)
}

func TestControlPlaneGrowsLosesItsFounderAndShrinks(t *testing.T) {
	t.Parallel()
	r := startTrial(t)
	var founder, worker scenario.Node
	var etcd uint64
	var dataIsThere func(*testing.T)
	isTheSameCluster := func(t *testing.T) {
		assert.Equal(t, etcd, etcdOf(t, r.lab, r.servers()), "etcd's cluster id")
		assert.Equal(t, worker.Name, r.workers()[0].Name)
		dataIsThere(t)
	}

	r.stage(t, "one server", func(t *testing.T) {
		r.put(t, withServers(1))
		r.settle(t, 1, 1)
		founder, worker, etcd = r.servers()[0], r.workers()[0], etcdOf(t, r.lab, r.servers())
		dataIsThere = r.note(t, "early")
	})
	r.stage(t, "grows to three", func(t *testing.T) {
		r.put(t, withServers(3))
		r.settle(t, 3, 1)
		assert.Contains(t, namesOf(r.servers()), founder.Name)
		isTheSameCluster(t)
	})
	r.stage(t, "repair replaces the first server", func(t *testing.T) {
		r.destroy(t, founder)
		r.settle(t, 3, 1, founder)
		isTheSameCluster(t)
	})
	r.stage(t, "shrinks to one", func(t *testing.T) {
		r.put(t, withServers(1))
		r.settle(t, 1, 1)
		isTheSameCluster(t)
		r.runsPods(t)
	})
}
