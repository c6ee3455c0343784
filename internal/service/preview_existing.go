package service

import (
	"context"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/plan"
)

// checkExisting goes by the listing that all share while someone types, and lists afresh for a spec that is to be applied.
func (p *Preview) checkExisting(ctx context.Context, project *engine.Project, catalogue *cluster.Catalogue, expect Precondition) (err error) {
	// Someone who may not name them learns nothing of the project's networks.
	if len(p.forbidden) > 0 || !plan.NeedsExisting(p.current, &p.Spec) {
		return nil
	}
	if expect.applying {
		_, err = project.Recount(ctx)
	} else {
		_, err = project.Provider().Refresh(ctx)
	}
	if err != nil {
		return refuse(Unavailable, "The project of %s cannot be read: %v.", p.Spec.Account, err)
	}
	p.add(plan.CheckExisting(p.current, &p.Spec, catalogue, project.Provider().Listing()))
	return nil
}
