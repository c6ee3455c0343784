package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
)

const (
	// startTries allows for a k3s that exits once, as it does when it loses a leader election.
	startTries = 3
	// healthWait is how long k3s gets to answer after it has said that it is up.
	healthWait = 3 * time.Minute
	// knockTimeout bounds a question to a machine that may not answer.
	knockTimeout = 8 * time.Second

	visitAdvice = "No further node is touched. Retry, take the change back, or replace the node."
)

// visit brings a node to its release and configuration, by a restart or a reboot.
func (r *runner) visit(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	c, err := r.beginVisit(ctx, c, step.Node)
	if err != nil {
		return err
	}
	n := *c.Node(step.Node.Name)
	if err := r.ensureRelease(ctx, c, n, n.Visit.Release); err != nil {
		return err
	}
	if err := r.writeFiles(ctx, c, n, step.Join); err != nil {
		return err
	}
	if err := r.bounce(ctx, c, n); err != nil {
		return err
	}
	if err := r.awaitAnswer(ctx, c, n); err != nil {
		return err
	}
	return r.endVisit(ctx, c, n, step)
}

// endVisit stores what the node runs now.
func (r *runner) endVisit(ctx context.Context, c *cluster.Cluster, n cluster.Node, step plan.Step) error {
	checkup, err := r.examine(ctx, n)
	if err != nil {
		return err
	}
	_, err = r.updateNode(n.Name, func(_ *cluster.Cluster, stored *cluster.Node) {
		stored.Checkup = checkup
		plan.Restarted(stored, n.Visit.Release, plan.SetupFor(c, &n, step.Join), checkup.At)
	})
	return err
}

// beginVisit asks etcd itself, since a Node shows a lost server late, and stores that the work has begun.
func (r *runner) beginVisit(ctx context.Context, c *cluster.Cluster, n cluster.Node) (*cluster.Cluster, error) {
	var before cluster.Checkup
	if !n.Visit.Begun() {
		var err error
		if before, err = r.examine(ctx, n); err != nil {
			return nil, err
		}
		if err := r.requireSpare(ctx, c, n); err != nil {
			return nil, err
		}
	}
	return r.update(func(c *cluster.Cluster) error {
		stored := c.Node(n.Name)
		switch {
		case stored == nil || stored.Discarded || stored.Visit == nil || c.Deletion != nil || c.Paused || c.Restore.Underway():
		case stored.Visit.Stage == cluster.Working:
			return nil
		case stored.Visit.Stage == cluster.Cleared && before.BootID != "" && c.MayStart(stored):
			stored.Visit.Stage, stored.Visit.BootID = cluster.Working, before.BootID
			return nil
		}
		return errOvertaken
	})
}

// bounce ends with k3s up. A repeated attempt does not reboot again.
func (r *runner) bounce(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	start := r.distribution.Restart(n.Role)
	if n.Visit.Rotate {
		if _, err := r.exec(ctx, n, r.distribution.RotateCertificates(n.Role)); err != nil {
			return fmt.Errorf("rotate the certificates: %w", err)
		}
		start = r.distribution.Start(n.Role)
	}
	if n.Visit.Reboot {
		rebooted, err := r.rebootOnce(ctx, n)
		if err != nil {
			return err
		} else if rebooted {
			start = r.distribution.Start(n.Role)
		}
	}
	for range startTries {
		if _, err := r.exec(ctx, n, start); !failedThere(err) {
			return err
		}
		start = r.distribution.Start(n.Role)
	}
	log, _ := r.exec(ctx, n, r.distribution.ServiceLog(n.Role))
	return &blockedError{
		message: fmt.Sprintf("%s does not come up on %s: %s.", n.Visit.Release.Titled(), c.ShortName(n.Name), node.LastWords(log)), advice: visitAdvice, log: log,
	}
}

func (r *runner) rebootOnce(ctx context.Context, n cluster.Node) (rebooted bool, err error) {
	if now, err := r.examine(ctx, n); err != nil || now.BootID != n.Visit.BootID {
		return false, err
	}
	if err := r.askToReboot(ctx, n); err != nil {
		return false, err
	}
	return true, poll(ctx, func() error {
		now, err := r.examine(ctx, n)
		if err == nil && now.BootID == n.Visit.BootID {
			err = errors.New("the machine has not gone down")
		}
		if err != nil {
			r.ssh.Drop(n.Name) // A connection to the old boot would only fall silent.
		}
		return err
	})
}

// askToReboot takes a connection that breaks after the command has been sent as a yes.
func (r *runner) askToReboot(ctx context.Context, n cluster.Node) error {
	if n.OnWindows() {
		ctx, cancel := context.WithTimeout(ctx, scriptWait)
		defer cancel()
		return r.restartWindows(ctx, n)
	}
	ctx, cancel := context.WithTimeout(ctx, knockTimeout)
	defer cancel()
	r.ssh.Drop(n.Name)
	defer r.ssh.Drop(n.Name)
	if _, err := r.examine(ctx, n); err != nil {
		return err
	}
	if _, err := r.exec(ctx, n, node.Reboot()); failedThere(err) {
		return fmt.Errorf("reboot: %w", err)
	}
	return nil
}

// awaitAnswer waits for the kubelet and the private network, and on a server for the API with its etcd.
func (r *runner) awaitAnswer(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	waitCtx, cancel := context.WithTimeout(ctx, healthWait)
	defer cancel()
	err := poll(waitCtx, func() error {
		if _, err := r.exec(waitCtx, n, node.CheckKubelet(&n)); err != nil {
			return err
		}
		if err := r.checkLink(waitCtx, n); err != nil || n.Role == cluster.RoleWorker {
			return err
		}
		return r.throughServer(n, func(client *kube.Client) error { return client.Ready(waitCtx) })
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	log, _ := r.exec(ctx, n, r.distribution.ServiceLog(n.Role))
	return &blockedError{message: fmt.Sprintf("%s has started on %s, and is not healthy: %v.", r.distribution.Name.Title(), c.ShortName(n.Name), err), advice: visitAdvice, log: log}
}

func (r *runner) examine(ctx context.Context, n cluster.Node) (cluster.Checkup, error) {
	ctx, cancel := context.WithTimeout(ctx, patienceWith(n))
	defer cancel()
	output, err := r.ask(ctx, n, r.distribution.CheckUp(n.Role), node.WindowsCheckUp())
	if err != nil {
		return cluster.Checkup{}, err
	}
	checkup, err := node.ParseCheckup(output)
	checkup.At = time.Now().UTC()
	return checkup, err
}

// checkUp keeps what was known of a machine that does not answer.
func (r *runner) checkUp(ctx context.Context, n cluster.Node) error {
	checkup, failure := r.examine(ctx, n)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_, err := r.updateNode(n.Name, func(_ *cluster.Cluster, stored *cluster.Node) {
		if failure == nil && !stored.Visit.Begun() {
			stored.Checkup = checkup
		} else if turnedAway(failure) {
			stored.Checkup.Refusal = r.redact(failure.Error())
		}
		stored.Checkup.At = time.Now().UTC()
	})
	return err
}

// reset reboots a node that is not Ready: in good order if it listens, and otherwise through the cloud.
func (r *runner) reset(ctx context.Context, step plan.Step) error {
	if r.askToReboot(ctx, step.Node) != nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.project.Provider().Reset(ctx, step.Resource); err != nil {
			return err
		}
	}
	_, err := r.updateNode(step.Node.Name, func(_ *cluster.Cluster, n *cluster.Node) {
		if n.Ailment != nil {
			n.Ailment.ResetAt = time.Now().UTC()
		}
	})
	return err
}

// haltVisits stores that a visit has failed, so that no other begins, even after a restart.
func (r *runner) haltVisits(step plan.Step) {
	if !slices.Contains([]plan.Action{plan.Drain, plan.Upgrade, plan.Reboot, plan.Restart, plan.AwaitHealth}, step.Action) {
		return
	}
	_, err := r.updateNode(step.Node.Name, func(_ *cluster.Cluster, n *cluster.Node) {
		if n.Visit != nil {
			n.Visit.Failed = true
		}
	})
	if err != nil && !errors.Is(err, errOvertaken) {
		r.engine.log.Error("cannot store a node's failure", "cluster", r.name, "error", err)
	}
}

func (r *runner) seekPatch(ctx context.Context) error {
	channels, err := r.project.Releases(r.distribution.Name).Channels(ctx)
	if err != nil {
		return err
	}
	found := false
	c, err := r.update(func(c *cluster.Cluster) error {
		found = plan.TakePatch(c, channels, time.Now().UTC())
		return nil
	})
	if err == nil && found {
		r.journal.add(cluster.LogInfo, "The maintenance window is open: upgrading to "+string(c.Target()))
	}
	return err
}
