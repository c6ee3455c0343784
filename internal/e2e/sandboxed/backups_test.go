package sandboxed

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	record "github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	bucketFolder = "yard"
	manualToS3   = "backups: {storage: vault, every: never}\n"
)

// startWithStorage gives a world the storage vault.
func startWithStorage(t *testing.T) *world {
	w := start(t)
	w.addStorage()
	return w
}

func (w *world) addStorage() {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.AddStorage(w.ctx, scenario.Storage{
		Name: "vault", Endpoint: w.box.URL, Bucket: s3.Bucket, Folder: bucketFolder, AccessKey: s3.AccessKey, SecretKey: s3.SecretKey,
	}))
}

func (w *world) storeSnapshot() scenario.Snapshot {
	w.t.Helper()
	return must(w.k3yard.StoreSnapshot(w.ctx, shop))(w)
}

// storedKeys lists the bucket's objects, relative to the storage's folder.
func (w *world) storedKeys() []string {
	return each(must(w.box.S3().Contents(s3.Bucket))(w).Keys, func(key string) string { return strings.TrimPrefix(key, bucketFolder+"/") })
}

// awaitSnapshots waits until the cluster has just these snapshots, newest first, each with a copy in S3.
func (w *world) awaitSnapshots(kinds ...string) (snapshots []scenario.Snapshot) {
	w.t.Helper()
	w.until(func() (err error) {
		snapshots, err = w.k3yard.Snapshots(w.ctx, shop)
		unsettled := slices.ContainsFunc(snapshots, func(s scenario.Snapshot) bool { return s.Key == "" || s.Deleting })
		if err == nil && (unsettled || !slices.Equal(kinds, each(snapshots, func(s scenario.Snapshot) string { return s.Kind }))) {
			return fmt.Errorf("want %v in S3, and have %+v", kinds, snapshots)
		}
		return err
	})
	return snapshots
}

func (w *world) warningsOn(topic string) string {
	w.t.Helper()
	var c struct {
		Status struct {
			Warnings []struct{ Topic, Text string }
		}
	}
	w.call(http.MethodGet, "/clusters/shop", nil, http.StatusOK, &c)
	var texts []string
	for _, warning := range c.Status.Warnings {
		if warning.Topic == topic {
			texts = append(texts, warning.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// awaitBackupWarning waits for a warning with the text, or for none if that is empty.
func (w *world) awaitBackupWarning(text string) {
	w.t.Helper()
	w.until(func() error {
		if found := w.warningsOn("backups"); !strings.Contains(found, text) || text == "" && found != "" {
			return fmt.Errorf("want the warning %q, and have %q", text, found)
		}
		return nil
	})
}

// ageSnapshots stands in for a day on which k3yard was switched off.
func (w *world) ageSnapshots() {
	w.t.Helper()
	w.k3yard.Kill()
	db := must(store.Open(w.dataDir, ""))(w)
	_, _, err := db.UpdateCluster(shop, func(c *record.Cluster) error {
		for i := range c.Snapshots {
			c.Snapshots[i].TakenAt = c.Snapshots[i].TakenAt.Add(-24 * time.Hour)
		}
		return nil
	})
	require.NoError(w.t, err)
	require.NoError(w.t, db.Close())
	require.NoError(w.t, w.k3yard.Start(w.ctx))
}

func (w *world) assertCopiesAre(server string, snapshots []scenario.Snapshot) {
	w.t.Helper()
	assert.ElementsMatch(w.t, each(snapshots, func(s scenario.Snapshot) string { return s.Key }), w.storedKeys())
	files := w.shell(server, `for file in /var/lib/rancher/k3s/server/db/snapshots/*; do echo "${file##*/}"; done`)
	assert.ElementsMatch(w.t, each(snapshots, func(s scenario.Snapshot) string { return s.File }), strings.Fields(files))
}

func TestSnapshotsAreScheduledCopiedToS3AndPruned(t *testing.T) {
	w := startWithStorage(t)
	server := w.create(oneServer + "backups: {storage: vault, every: 1h, keep: 2}\n").server().Name
	first := w.awaitSnapshots("scheduled")[0]
	assert.Positive(t, first.Size)
	manual := w.storeSnapshot()

	w.ageSnapshots()
	second := w.awaitSnapshots("scheduled", "manual", "scheduled")[0]
	w.ageSnapshots()
	kept := w.awaitSnapshots("scheduled", "scheduled", "manual")
	assert.Equal(t, second.ID, kept[1].ID)
	w.assertCopiesAre(server, kept)
	assert.NotContains(t, w.disk(server), s3.SecretKey)

	var page struct {
		Items []scenario.Snapshot
		Next  string
	}
	w.call(http.MethodGet, "/clusters/shop/snapshots?limit=2", nil, http.StatusOK, &page)
	w.call(http.MethodGet, "/clusters/shop/snapshots?limit=2&cursor="+page.Next, nil, http.StatusOK, &page)
	require.Len(t, page.Items, 1)
	assert.Equal(t, manual.ID, page.Items[0].ID)

	w.call(http.MethodDelete, "/clusters/shop/snapshots/"+manual.ID, nil, http.StatusAccepted, nil)
	w.assertCopiesAre(server, w.awaitSnapshots("scheduled", "scheduled"))

	file := path.Base(must(w.box.Machines().TakeScheduledSnapshot(server))(w))
	w.eventually("k3s's own snapshot to be listed", func() bool {
		return slices.ContainsFunc(must(w.k3yard.Snapshots(w.ctx, shop))(w), func(s scenario.Snapshot) bool { return s.Kind == "k3s" && s.File == file })
	})
	w.refused(http.MethodDelete, "/clusters/shop/snapshots/"+file, nil, http.StatusConflict)
}

func TestAFailingBucketAndAFailingSnapshotWarnAndHeal(t *testing.T) {
	w := startWithStorage(t)
	w.create(oneServer + manualToS3)

	require.NoError(t, w.box.S3().SetFault(s3.Bucket, s3.ReadOnly))
	w.ask("snapshots")
	w.awaitBackupWarning("the keys may not write in s3://backups/yard/")
	assert.Equal(t, "Ready", w.get().Status.Phase)
	require.NoError(t, w.box.S3().SetFault(s3.Bucket, s3.Healthy))
	w.ask("retry")
	w.awaitSnapshots("manual")
	w.awaitBackupWarning("")

	w.afflict(machine.Fault{Kind: machine.FailedSnapshot})
	w.ask("snapshots")
	w.awaitBackupWarning("no space left")
	require.NoError(t, w.box.Machines().ClearFaults())
	w.ask("retry")
	w.awaitSnapshots("manual", "manual")
	w.awaitBackupWarning("")
}

func TestProductionWarnsUntilASnapshotIsStored(t *testing.T) {
	w := startWithStorage(t)
	const production = "template: production\n" + oneServer + oneWorker
	assert.True(t, w.create(production).Spec.Protect)
	w.awaitBackupWarning("No snapshot is stored off the cluster")
	w.put(production + "backups: {storage: vault}\n")
	w.awaitBackupWarning("")
	assert.NotEmpty(t, w.storedKeys())
}
