package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/client"
)

// ListSnapshots shows a cluster's snapshots, newest first.
func (c *Console) ListSnapshots(ctx context.Context, name string, format Format) error {
	snapshots, err := c.api.Snapshots(ctx, name)
	switch {
	case err != nil:
		return err
	case format != Table:
		return printList(c, format, snapshots)
	case len(snapshots) == 0:
		c.notef("%s has no snapshots.", name)
		return nil
	}
	rows := [][]string{{"ID", "KIND", "TAKEN", "SIZE", "RELEASE", "COPIES", "NOTE"}}
	for _, whole := range snapshots {
		s, size := whole.Known, "-"
		if s.Size > 0 {
			size = fmt.Sprintf("%.1f MB", float64(s.Size)/1e6)
		}
		if s.Deleting {
			s.Note = "being deleted"
		}
		rows = append(rows, []string{s.ID, s.Kind, moment(s.TakenAt), size, orDash(s.Release), orDash(copiesOf(s)), cmp.Or(s.Failure, s.Note)})
	}
	return c.print(table(rows))
}

func copiesOf(s client.Snapshot) string {
	var places []string
	if s.Node != "" && !s.TakenAt.IsZero() {
		places = append(places, s.Node)
	}
	if s.Key != "" {
		places = append(places, s.Storage)
	}
	return strings.Join(places, ", ")
}

// TakeSnapshot prints nothing but the id, for a script to keep. A wait lasts until every copy is made.
func (c *Console) TakeSnapshot(ctx context.Context, name string, waiting Waiting) error {
	snapshot, err := c.api.TakeSnapshot(ctx, name)
	if err != nil {
		return err
	}
	c.notef("Taking a snapshot of %s.", name)
	if err := c.print(oneLine(snapshot.ID) + "\n"); err != nil {
		return err
	}
	return c.wait(ctx, waiting, func(ctx context.Context) error {
		return c.poll(ctx, c.notef, func() (bool, error) { return c.snapshotMade(ctx, name, snapshot.ID) })
	})
}

func (c *Console) snapshotMade(ctx context.Context, name, id string) (bool, error) {
	all, err := c.api.Snapshots(ctx, name)
	if err != nil {
		return false, err
	}
	at := slices.IndexFunc(all, func(s client.Whole[client.Snapshot]) bool { return s.Known.ID == id && !s.Known.Deleting })
	if at < 0 {
		return false, failf(NotFound, "Snapshot %s has been deleted.", id)
	}
	current, err := c.api.Cluster(ctx, name)
	switch s := all[at].Known; {
	case err != nil:
		return false, err
	case s.Usable && (current.Spec.Backups.Storage == "" || s.Key != ""):
		c.notef("The snapshot is taken. Copies: %s.", copiesOf(s))
		return true, nil
	case s.Failure != "":
		return false, failf(Stuck, "Snapshot %s failed, and k3yard will try again: %s", id, s.Failure)
	case current.Status.Paused:
		return false, failf(Stuck, "%s is paused, so the snapshot waits for: k3yard resume %s", name, name)
	}
	return false, nil
}

// ActionOptions are the flags of a command that says what it will do before it does it.
type ActionOptions struct {
	DryRun  bool
	Consent Consent
	Waiting Waiting
}

// RestoreSnapshot takes a cluster's Kubernetes objects back to a snapshot.
func (c *Console) RestoreSnapshot(ctx context.Context, name, id string, o ActionOptions) error {
	current, err := c.api.Cluster(ctx, name)
	if err != nil {
		return err
	}
	plan, err := c.api.PreviewRestore(ctx, name, id)
	if err != nil {
		return err
	}
	if err := c.print(bullets(plan.Consequences)); err != nil {
		return err
	} else if o.DryRun {
		c.sayf("This was a dry run.")
		return nil
	}
	loss := fmt.Sprintf("This loses every Kubernetes object of %s that was made or changed since snapshot %s.", name, id)
	if err := c.confirmByName(ctx, o.Consent, loss, current); err != nil {
		return err
	}
	if err := c.confirmEach(ctx, o.Consent, "The servers that do not answer are deleted: %s.", "--abandon", plan.Abandon); err != nil {
		return err
	}
	if err := c.api.Restore(ctx, name, id, plan); err != nil {
		return err
	}
	c.sayf("Restoring %s.", name)
	return c.wait(ctx, o.Waiting, func(ctx context.Context) error { return c.untilReady(ctx, current) })
}
