package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/remote"
	"github.com/k3yard/k3yard/internal/storage"
)

const otherSnapshotAdvice = "Retry, or restore another snapshot."

// checkpoint changes the restore that the step was planned for, if that is still at the step's stage.
func (r *runner) checkpoint(step plan.Step, stage cluster.RestoreStage, change func(*cluster.Cluster, *cluster.Node)) (*cluster.Cluster, error) {
	return r.update(func(c *cluster.Cluster) error {
		restore, n := c.Restore, c.Node(step.Node.Name)
		if restore == nil || n == nil || c.Deletion != nil || restore.Stage != stage || restore.Snapshot.ID != step.Snapshot.ID ||
			stage != cluster.Stopping && restore.Seed != n.Name {
			return errOvertaken
		}
		change(c, n)
		return nil
	})
}

// fetchSnapshot puts a checked copy on the seed, before any server is stopped.
func (r *runner) fetchSnapshot(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	snapshot := step.Snapshot
	var err error
	if snapshot.Node == step.Node.Name {
		output, failure := r.exec(ctx, step.Node, r.distribution.StageOwnSnapshot(snapshot.File))
		err = checkStaged(snapshot, "on the server", output, failure)
	}
	if snapshot.Stored() && (snapshot.Node != step.Node.Name || err != nil) {
		output, failure := r.stageFromStorage(ctx, step.Node, snapshot)
		err = checkStaged(snapshot, "in storage "+snapshot.Storage, output, failure)
	}
	if err != nil {
		return err
	}
	// A visit that failed may have left another binary there.
	if err := r.ensureRelease(ctx, c, step.Node, step.Node.Release); err != nil {
		return err
	}
	_, err = r.checkpoint(step, cluster.Fetching, func(c *cluster.Cluster, _ *cluster.Node) { plan.Fetched(c) })
	return err
}

func (r *runner) stageFromStorage(ctx context.Context, seed cluster.Node, snapshot cluster.Snapshot) (string, error) {
	conn, err := r.connect(ctx, seed)
	if err != nil {
		return "", err
	}
	var output strings.Builder
	err = r.inStorage(snapshot.Storage, func(bucket *storage.Bucket) error {
		object, err := bucket.Get(ctx, snapshot.Key)
		if err != nil {
			return err
		}
		defer object.Close()
		stage := node.StageSnapshot(snapshot.File)
		return conn.Stream(ctx, stage.Script, io.MultiReader(bytes.NewReader(stage.Input), io.LimitReader(object, snapshot.Size+1)), &output)
	})
	if err != nil {
		return "", err
	}
	return output.String(), nil
}

func checkStaged(snapshot cluster.Snapshot, where, output string, failure error) error {
	if failedThere(failure) || errors.Is(failure, storage.ErrNoObject) {
		return &blockedError{message: fmt.Sprintf("The copy of snapshot %s %s cannot be used: %v.", snapshot.ID, where, failure), advice: otherSnapshotAdvice}
	} else if failure != nil {
		return failure
	}
	if staged, err := node.ParseFile(output); err != nil || staged.SHA256 != cmp.Or(snapshot.SHA256, staged.SHA256) {
		return &blockedError{
			message: fmt.Sprintf("The copy of snapshot %s %s is damaged: its checksum is not the one that was recorded.", snapshot.ID, where), advice: otherSnapshotAdvice,
		}
	}
	return nil
}

func (r *runner) stopServer(ctx context.Context, step plan.Step) error {
	if _, err := r.exec(ctx, step.Node, r.distribution.Stop(step.Node.Role)); err != nil {
		return err
	}
	_, err := r.checkpoint(step, cluster.Stopping, func(c *cluster.Cluster, n *cluster.Node) {
		if !slices.Contains(c.Restore.Stopped, n.Name) {
			c.Restore.Stopped = append(c.Restore.Stopped, n.Name)
		}
	})
	return err
}

// resetEtcd writes a configuration that names no peer, which a reset demands.
func (r *runner) resetEtcd(ctx context.Context, step plan.Step) error {
	var alone netip.Addr
	c, err := r.checkpoint(step, cluster.Resetting, func(c *cluster.Cluster, n *cluster.Node) {
		n.Advance(cluster.Configured)
		n.Setup = plan.SetupFor(c, n, alone)
	})
	if err != nil {
		return err
	}
	seed := step.Node
	if err := r.ensureRelease(ctx, c, seed, seed.Release); err != nil {
		return err
	}
	if _, err := r.exec(ctx, seed, r.distribution.Stop(seed.Role)); err != nil {
		return err
	}
	if err := r.writeFiles(ctx, c, seed, alone); err != nil {
		return err
	}
	log, err := r.exec(ctx, seed, r.distribution.ResetEtcd(step.Snapshot.File))
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		log = exit.Output
	} else if err != nil {
		return err
	}
	if err != nil || !strings.Contains(log, node.ResetDone) {
		return &blockedError{
			message: fmt.Sprintf("etcd could not be reset on %s: %s.", c.ShortName(seed.Name), node.LastWords(log)),
			advice:  "The other servers are stopped and still have their data. " + otherSnapshotAdvice, log: log, offer: cluster.Recover,
		}
	}
	_, err = r.checkpoint(step, cluster.Resetting, func(c *cluster.Cluster, _ *cluster.Node) { c.Restore.Stage = cluster.Reviving })
	return err
}

// revive writes the configuration again, so that an edit can mend a seed that does not start.
func (r *runner) revive(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	var alone netip.Addr
	if err := r.writeFiles(ctx, c, step.Node, alone); err != nil {
		return err
	}
	if err := r.startService(ctx, step.Node); err != nil {
		return err
	}
	if _, err := r.exec(ctx, step.Node, node.DropStaged()); err != nil {
		return err
	}
	_, err := r.checkpoint(step, cluster.Reviving, func(stored *cluster.Cluster, n *cluster.Node) {
		n.Setup = plan.SetupFor(c, n, alone)
		plan.Revived(stored)
	})
	return err
}

var errSeedLost = &blockedError{
	message: "The server that the restore was to start from is gone.", advice: "Restore a snapshot that is in S3, or recover from another server.", offer: cluster.Recover,
}
