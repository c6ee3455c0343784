package engine

import (
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
)

// Detach removes a cluster's record unless check refuses it, and so stops its runner. A pass plans inside
// a transaction too, so no step can be decided on between the check and the removal.
func (e *Engine) Detach(c *cluster.Cluster, by string, check func(*cluster.Cluster) error) error {
	r, err := e.runnerOf(c)
	if err != nil {
		return err
	}
	defer events.Signal(r.wake)
	return e.store.DetachCluster(c.Name(), by, check)
}
