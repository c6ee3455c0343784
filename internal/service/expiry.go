package service

import (
	"context"

	"github.com/k3yard/k3yard/internal/cluster"
)

func (s *Service) keepExpiry(context.Context) {}

// checkLifetime holds the spec to the longest lifetime of its team, and may fill that in.
func (s *Service) checkLifetime(Actor, *Preview) {}

// setExpiry follows a change of the spec, inside its transaction. Before is nil for a new cluster.
func setExpiry(c *cluster.Cluster, before *cluster.Spec) {}
