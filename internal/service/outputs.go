package service

import (
	"context"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/outputs"
)

// Outputs describes a cluster to scripts, for anyone who may see it. Of the account's
// hosts it tells only of the cluster's own and their bastions.
func (s *Service) Outputs(_ context.Context, actor Actor, name string) (outputs.Outputs, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return outputs.Outputs{}, err
	}
	var hosts []*inventory.Host
	if c.Spec.Can().Inventory {
		if hosts, err = s.store.Hosts(c.Spec.Account); err != nil {
			return outputs.Outputs{}, err
		}
	}
	return outputs.Describe(c, hosts), nil
}

// OutputsFile is Outputs in one of its formats.
func (s *Service) OutputsFile(ctx context.Context, actor Actor, name, format string) (outputs.File, error) {
	described, err := s.Outputs(ctx, actor, name)
	if err != nil {
		return outputs.File{}, err
	}
	return described.File(format)
}
