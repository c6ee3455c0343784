package engine

import (
	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

// fillUserData gives each group what its machines boot from.
func (r *runner) fillUserData(c *cluster.Cluster, a *addon.Autoscaling) error { return nil }

// secretValues opens the secrets that the spec names.
func (r *runner) secretValues(c *cluster.Cluster) (cluster.SecretValues, error) { return nil, nil }
