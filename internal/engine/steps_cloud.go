package engine

import (
	"context"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// awaitCloud only reports: the project's own goroutine does the listing.
func (r *runner) awaitCloud(ctx context.Context) error {
	listed, letGo := r.project.use()
	defer letGo()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-listed:
		}
		switch listing := r.project.Provider().Listing(); {
		case final(listing.Err):
			// The refusal may be from before a person mended it and asked to retry.
			_, err := r.project.Recount(ctx)
			return err
		case listing.Err != nil || listing.Known:
			return listing.Err
		}
	}
}

// blockAfterRecount lists again before it raises the alarm. If that shows the cause gone, the step is no longer planned.
func (r *runner) blockAfterRecount(ctx context.Context, alarm *blockedError) error {
	if _, err := r.project.Recount(ctx); err != nil {
		return err
	}
	return alarm
}

func (r *runner) confirmMissing(ctx context.Context, step plan.Step) error {
	return r.blockAfterRecount(ctx, &blockedError{
		message: "The cluster's " + step.Subject + " is gone, or has lost its " + cloud.OwnerLabel + " label.",
		advice:  "If it still exists, set that label to " + r.id + ". Otherwise create a new cluster and delete this one.",
	})
}

func (r *runner) seekExisting(ctx context.Context, step plan.Step) error {
	return r.blockAfterRecount(ctx, &blockedError{
		message: "The " + step.Subject + ", which the spec names, is not in the project.",
		advice:  "For a placement group, make it again or name another. A network cannot be replaced: create a new cluster and delete this one.",
	})
}

// recount is sound only if no machine was running while the project was listed.
func (r *runner) recount(ctx context.Context) error {
	listing, err := r.project.Recount(ctx)
	if err != nil {
		return err
	}
	_, err = r.update(func(c *cluster.Cluster) error {
		c.Deletion.Recounted = len(plan.Settle(c, listing, c.Deletion.Volumes).Doomed.OfKind(cloud.Machine)) == 0
		return nil
	})
	return err
}

// finish forgets the cluster once a fresh listing shows nothing of it. Whatever
// that listing turns up instead is planned for in the next pass.
func (r *runner) finish(ctx context.Context) error {
	listing, err := r.project.Recount(ctx)
	if err != nil {
		return err
	}
	// The choice for the volumes may have changed meanwhile.
	c, err := r.engine.store.Cluster(r.name)
	if err != nil {
		return err
	}
	estate := plan.Settle(c, listing, c.Deletion.Volumes)
	if !listing.Known || len(estate.Doomed) > 0 {
		return nil
	}
	err = r.engine.store.RemoveCluster(&cluster.Farewell{
		ID: c.ID, Name: c.Name(), Team: c.Spec.Team, Account: c.Spec.Account,
		DeletedBy: c.Deletion.By, DeletedAt: r.observe().Now, Left: estate.Left,
	})
	if err == nil {
		r.engine.log.Info("cluster deleted", "cluster", r.name, "left", len(estate.Left))
		r.engine.tally.countOperation(cluster.Deleting, time.Since(c.Status.Operation.StartedAt))
	}
	return err
}

// machineGone asks after a node's machine by its id.
func (a access) machineGone(ctx context.Context, n cluster.Node) (bool, error) {
	if n.MachineID == "" {
		return true, nil
	}
	exists, err := a.project.Provider().Exists(ctx, cloud.Resource{Kind: cloud.Machine, ID: n.MachineID})
	return err == nil && !exists, err
}

func (r *runner) dropNode(ctx context.Context, n cluster.Node) error {
	if gone, err := r.machineGone(ctx, n); !gone {
		return err
	}
	_, err := r.update(func(c *cluster.Cluster) error {
		if stored := c.Node(n.Name); stored != nil && stored.MachineID == n.MachineID {
			c.Forget(n.Name)
		}
		return nil
	})
	return err
}
