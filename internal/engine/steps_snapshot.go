package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/storage"
)

// onSnapshot stores a failure with its snapshot, where it is a warning and spaces the next attempt.
func (r *runner) onSnapshot(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	var failure error
	switch step.Action {
	case plan.StoreSnapshot:
		failure = r.storeSnapshot(ctx, c, step)
	case plan.DeleteSnapshot:
		failure = r.deleteSnapshot(ctx, c, step)
	default:
		failure = r.takeSnapshot(ctx, c, step)
	}
	if failure == nil || errors.Is(ctx.Err(), context.Canceled) {
		return failure
	}
	text := r.redact(failure.Error())
	err := r.updateSnapshot(step.Snapshot.ID, func(s *cluster.Snapshot) {
		s.Failure, s.FailedAt = strings.ToValidUTF8(strings.TrimSuffix(text[:min(len(text), maxLineBytes)], "."), ""), time.Now().UTC()
	})
	if step.Background() {
		r.journal.add(cluster.LogWarning, step.Title()+": "+text)
		return err
	}
	return failure
}

func (r *runner) updateSnapshot(id string, change func(*cluster.Snapshot)) error {
	_, err := r.update(func(c *cluster.Cluster) error {
		if snapshot := c.Snapshot(id); snapshot != nil {
			change(snapshot)
		}
		return nil
	})
	return err
}

// takeSnapshot tries each server in turn.
func (r *runner) takeSnapshot(ctx context.Context, c *cluster.Cluster, step plan.Step) (failure error) {
	for _, server := range step.Servers {
		var file cluster.Snapshot
		var output string
		err := r.requireOwner(ctx, server)
		if err == nil {
			output, err = r.exec(ctx, server, r.distribution.SaveSnapshot(plan.SnapshotName(step.Snapshot)))
		}
		if err == nil {
			file, err = node.ParseFile(output)
		}
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("it could not be taken on %s: %w", c.ShortName(server.Name), err))
			continue
		}
		return r.updateSnapshot(step.Snapshot.ID, func(s *cluster.Snapshot) {
			*s = cluster.Snapshot{
				ID: s.ID, Kind: s.Kind, Note: s.Note, Doomed: s.Doomed, TakenAt: time.Now().UTC(), Release: plan.NewestRelease(c),
				Node: server.Name, File: file.File, Size: file.Size, SHA256: file.SHA256,
			}
		})
	}
	return failure
}

func (r *runner) inStorage(name string, use func(*storage.Bucket) error) error {
	bucket, err := r.engine.store.OpenStorage(name)
	if err != nil {
		return fmt.Errorf("open storage %s: %w", name, err)
	}
	defer bucket.Close()
	return use(bucket)
}

// storeSnapshot streams the file from its server to the bucket, whose keys so never enter the cluster.
func (r *runner) storeSnapshot(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	snapshot, place, key := step.Snapshot, c.Spec.Backups.Storage, plan.SnapshotKey(c, step.Snapshot)
	conn, err := r.connect(ctx, step.Node)
	if err != nil {
		return fmt.Errorf("it could not be read from %s: %w", c.ShortName(step.Node.Name), err)
	}
	err = r.inStorage(place, func(bucket *storage.Bucket) error {
		file, pipe := io.Pipe()
		defer file.Close()
		go func() {
			read := r.distribution.ReadSnapshot(snapshot.File)
			pipe.CloseWithError(conn.Stream(ctx, read.Script, bytes.NewReader(read.Input), pipe))
		}()
		sum := sha256.New()
		if err := bucket.Put(ctx, key, io.TeeReader(file, sum), snapshot.Size); err != nil {
			return err
		}
		if hex.EncodeToString(sum.Sum(nil)) != snapshot.SHA256 {
			return errors.Join(errors.New("its file has changed since it was taken"), bucket.Delete(ctx, key))
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("it could not be copied to storage %s: %w", place, err)
	}
	return r.updateSnapshot(snapshot.ID, func(s *cluster.Snapshot) { s.Storage, s.Key, s.Failure, s.FailedAt = place, key, "", time.Time{} })
}

func (r *runner) deleteSnapshot(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	snapshot := step.Snapshot
	// A copy may have arrived just as the snapshot was given up, unrecorded.
	if place := cmp.Or(snapshot.Storage, c.Spec.Backups.Storage); place != "" {
		err := r.inStorage(place, func(bucket *storage.Bucket) error {
			return bucket.Delete(ctx, cmp.Or(snapshot.Key, plan.SnapshotKey(c, snapshot)))
		})
		if err != nil && snapshot.Stored() {
			return fmt.Errorf("it could not be deleted from storage %s: %w", place, err)
		}
	}
	if step.Node.Name != "" {
		if _, err := r.exec(ctx, step.Node, r.distribution.DeleteSnapshot(snapshot.File)); err != nil {
			return fmt.Errorf("it could not be deleted on %s: %w", c.ShortName(step.Node.Name), err)
		}
	}
	_, err := r.update(func(c *cluster.Cluster) error {
		c.Snapshots = slices.DeleteFunc(c.Snapshots, func(s cluster.Snapshot) bool { return s.ID == snapshot.ID })
		return nil
	})
	return err
}
