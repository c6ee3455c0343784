package service

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/backup/schedule"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/team"
)

// keepOneBackup schedules daily backups to a new folder.
func (y *yard) keepOneBackup() (folder string) {
	y.t.Helper()
	folder = filepath.Join(y.t.TempDir(), "backups")
	_, err := y.SetBackupSettings(y.t.Context(), y.admin, schedule.Settings{Folder: folder, Keep: 1})
	require.NoError(y.t, err)
	return folder
}

func (y *yard) backUpNow() (path string) {
	y.t.Helper()
	run, err := y.BackUp(y.t.Context(), y.admin)
	require.NoError(y.t, err)
	return run.Place + run.Name
}

func (y *yard) backupsNow() BackupStatus {
	y.t.Helper()
	status, err := y.backupStatus()
	require.NoError(y.t, err)
	return status
}

func TestTheScheduleBacksUpAndRetentionSparesOtherFiles(t *testing.T) {
	y := newYard(t)
	y.runChore(y.keepBackingUp)
	folder := y.keepOneBackup()
	require.Eventually(t, func() bool { return len(y.trailOf(takeBackup)) == 1 }, time.Minute, 10*time.Millisecond)
	// The run is over once it gives up its turn.
	y.backups.turn.Lock()
	status := y.backupsNow()
	y.backups.turn.Unlock()
	first := status.History.Runs[0]
	assert.FileExists(t, first.Place+first.Name)
	assert.WithinDuration(t, first.StartedAt.Add(24*time.Hour), status.Next, 0)

	stranger := filepath.Join(folder, "k3yard-20200101T000000Z-aaaaaaaa.tar.gz.age")
	require.NoError(t, os.Link(first.Place+first.Name, stranger))
	newest := y.backUpNow()
	left, err := filepath.Glob(filepath.Join(folder, "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{stranger, newest}, left)
	assert.Len(t, y.trailOf("backup.delete"), 1)
}

func TestAFailedBackupWarnsNotifiesOnceAndDeletesNothing(t *testing.T) {
	y := newYard(t)
	messages, _ := y.webhookReceiver(NewWebhook{Name: "ops", Kinds: []notify.Kind{notify.BackupFailed}})
	folder := y.keepOneBackup()
	good := y.backUpNow()
	require.NoError(t, os.Rename(folder, folder+".unmounted"))
	for range 2 {
		_, err := y.BackUp(t.Context(), y.admin)
		require.ErrorContains(t, err, "the folder "+folder+" does not exist")
	}
	assert.True(t, y.BackupFailing(y.admin))
	assert.False(t, y.BackupFailing(y.staff("owner", team.Owner)))
	assert.Len(t, y.trailOf("backup.fail"), 2)
	status := y.backupsNow()
	assert.WithinDuration(t, status.History.Runs[0].StartedAt.Add(2*time.Minute), status.Next, 0)
	hooks, err := y.Webhooks(t.Context(), y.admin)
	require.NoError(t, err)
	require.Equal(t, 1, hooks[0].Waiting)
	y.runChore(y.keepNotifying)
	assert.Contains(t, (<-messages).event.Text, "could not back itself up: the folder "+folder)

	require.NoError(t, os.Rename(folder+".unmounted", folder))
	assert.FileExists(t, good)
	y.backUpNow()
	assert.False(t, y.BackupFailing(y.admin))
}

func TestBackupsResumeWithAccessAndNoneIsDeletedWhileAReviewWaits(t *testing.T) {
	y := newYard(t)
	y.restingCluster(shopSpec, y.admin)
	y.keepOneBackup()
	y.restored()
	y.backUpIfDue(t.Context())
	assert.Empty(t, y.backupsNow().History.Runs, "while access is suspended")

	require.NoError(t, y.store.EndSuspension([]string{y.admin.ID}, nil))
	y.backUpIfDue(t.Context())
	assert.Len(t, y.backupsNow().History.Runs, 1, "an unreviewed cluster must not stop the others' backups")
	first := y.backUpNow()
	y.backUpNow()
	assert.FileExists(t, first)

	y.tamper(func(c *cluster.Cluster) { c.Unreviewed = false })
	assert.NotZero(t, y.backupsNow().Next)
	y.backUpNow()
	assert.NoFileExists(t, first)
}
