package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Waiting says whether a command stays until its work has ended. A timeout of zero sets no limit.
type Waiting struct {
	Wait    bool
	Timeout time.Duration
}

// Wait stays until the work on a cluster has ended, whoever began it.
func (c *Console) Wait(ctx context.Context, name string, timeout time.Duration) error {
	return c.wait(ctx, Waiting{Wait: true, Timeout: timeout}, func(ctx context.Context) error {
		current, err := c.api.Cluster(ctx, name)
		if err != nil {
			return err
		}
		return c.untilSettled(ctx, current)
	})
}

func (c *Console) untilSettled(ctx context.Context, current client.Cluster) error {
	if current.Status.Phase == cluster.Deleting {
		return c.untilGone(ctx, current)
	}
	return c.untilReady(ctx, current)
}

func (c *Console) wait(ctx context.Context, w Waiting, until func(context.Context) error) error {
	if !w.Wait {
		return nil
	}
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.Timeout)
		defer cancel()
	}
	err := until(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return failf(TimedOut, "Timed out after %s. Only the wait has ended: k3yard goes on with the work.", w.Timeout)
	}
	return err
}

// poll repeats a look until it is done or fails, and sits out a restart of k3yard.
func (c *Console) poll(ctx context.Context, notef func(string, ...any), look func() (done bool, err error)) error {
	var away spell
	for {
		done, err := look()
		switch {
		case done && err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case client.Away(err) && away.since.IsZero():
			notef("k3yard does not answer. Trying again for up to %s.", c.patience.away)
		case client.Away(err):
		case err != nil:
			return err
		case !away.since.IsZero():
			notef("k3yard answers again.")
		}
		if away.outlasts(client.Away(err), c.patience.away) {
			return err
		}
		select {
		case <-time.After(c.patience.poll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// spell measures how long a state has held without a break.
type spell struct{ since time.Time }

func (s *spell) outlasts(holds bool, limit time.Duration) bool {
	if !holds {
		s.since = time.Time{}
	} else if s.since.IsZero() {
		s.since = time.Now()
	}
	return holds && time.Since(s.since) >= limit
}

var errGone = errors.New("gone")

// watch shows a cluster's progress until it is done, is stuck, or is gone, which is errGone.
// A start without an id stands for whichever cluster has the name.
func (c *Console) watch(ctx context.Context, start client.Cluster, done func(client.Status) (bool, error)) error {
	shown := c.newProgress()
	defer shown.erase()
	var blocked, degraded spell
	name := start.Spec.Name
	return c.poll(ctx, shown.notef, func() (bool, error) {
		now, err := c.api.Cluster(ctx, name)
		switch {
		case client.Refused(err, http.StatusNotFound), err == nil && start.ID != "" && now.ID != start.ID:
			return false, errGone
		case err != nil:
			return false, err
		case start.ID == "":
			start = now
		case now.Generation > start.Generation:
			shown.notef("Someone has changed %s meanwhile. Waiting for generation %d.", name, now.Generation)
			start = now
		}
		if now.Status.ObservedGeneration < start.Generation {
			return false, nil // This status is about an earlier spec.
		}
		shown.update(now)
		isBlocked := blocked.outlasts(now.Status.Phase == cluster.Blocked, c.patience.blocked)
		if degraded.outlasts(now.Status.Phase == cluster.Degraded, c.patience.degraded) || isBlocked {
			return false, stuck(now)
		}
		return done(now.Status)
	})
}

func (c *Console) untilReady(ctx context.Context, start client.Cluster) error {
	var last client.Status
	err := c.watch(ctx, start, func(status client.Status) (bool, error) {
		if last = status; status.Phase == cluster.Deleting {
			return false, failf(Conflict, "%s is being deleted.", start.Spec.Name)
		}
		return status.Phase == cluster.Ready, nil
	})
	if errors.Is(err, errGone) {
		return failf(NotFound, "%s has been deleted.", start.Spec.Name)
	} else if err != nil {
		return err
	}
	c.warn(remarks(last))
	c.sayf("%s is Ready, with %s on %s.", start.Spec.Name, cluster.Count(len(last.Nodes), "node"), last.Version)
	return nil
}

func stuck(now client.Cluster) error {
	name, status := now.Spec.Name, now.Status
	cause := indent("  ", status.Message)
	if len(status.Blocks) > 0 && !status.Paused {
		cause = indent("  ", describeBlocks(name, status.Blocks))
	}
	return failf(Stuck, "%s is %s.\n%sTo try again: k3yard resume %s --wait", name, status.Phase, cause, name)
}

func describeBlocks(name string, blocks []cluster.Block) string {
	var text strings.Builder
	for _, block := range blocks {
		fmt.Fprintln(&text, oneLine(block.Step+": "+block.Message+" "+block.Advice))
		for _, line := range block.Log {
			text.WriteString(indent("  | ", line))
		}
		if action := cluster.NodeAction(block.Offer); destroys(action) && block.Node != "" {
			fmt.Fprintf(&text, "  Or: k3yard node %s %s %s\n", action, name, oneLine(block.Node))
		}
	}
	return text.String()
}
