package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/rancher"
)

const (
	// removalTries bound how long a Rancher that fails holds up a deletion.
	removalTries = 5
	// tidyingTime is left to Rancher for taking its own things out of a cluster, before its agent goes.
	tidyingTime = time.Minute
)

// deregister gives up on a Rancher that does not answer, and notes the entry as left.
func (r *runner) deregister(ctx context.Context, c *cluster.Cluster) error {
	failure := r.removeEntry(ctx, c)
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if c.Deletion == nil && c.Registration.URL != "" {
		kube, err := r.kube.awaitClient(ctx)
		if err == nil {
			err = kube.RemoveRancherAgent(ctx, c.Registration.URL)
		}
		if err != nil {
			return fmt.Errorf("remove the agent: %w", err)
		}
	}
	_, err := r.update(func(stored *cluster.Cluster) error {
		if stored.Registration = nil; failure != nil {
			reason := fmt.Sprintf("k3yard could not remove it from %s: %v. Delete it there, if it is listed.", c.Registration.Rancher.Title(), failure)
			left := cluster.Leftover{Resource: "Rancher entry", Name: c.Name(), Reason: r.redact(reason)}
			stored.LeftInRancher = append(stored.LeftInRancher, cluster.RancherLeftover{Leftover: left, ID: c.Registration.ID, Generation: stored.Generation})
		}
		return nil
	})
	return err
}

func (r *runner) removeEntry(ctx context.Context, c *cluster.Cluster) error {
	if !c.Registration.Asked {
		return nil
	}
	for try := 1; ; try++ {
		err := r.inRancher(ctx, c, func(client *rancher.Client) error { return removeFrom(ctx, c, client) })
		switch {
		case err == nil, errors.Is(err, errRancherGone):
			return nil
		case try == removalTries, final(explainRancher(c.Registration.Rancher, err)), !sleep(ctx, firstBackoff<<(try-1)):
			return err
		}
	}
}

func removeFrom(ctx context.Context, c *cluster.Cluster, client *rancher.Client) error {
	entry, err := client.Find(ctx, c.ID, c.Registration.ID)
	if errors.Is(err, rancher.ErrNotFound) {
		return nil
	} else if err == nil && !entry.Removing() {
		err = client.Remove(ctx, entry)
	}
	if err != nil || c.Deletion != nil {
		return err
	}
	for until := time.Now().Add(tidyingTime); time.Now().Before(until) && sleep(ctx, pollEvery); {
		if _, err := client.Find(ctx, c.ID, entry.ID); errors.Is(err, rancher.ErrNotFound) {
			break
		}
	}
	return nil
}
