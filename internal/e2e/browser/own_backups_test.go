package browser

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOwnBackupsAreScheduledDownloadedAndWarnedOf(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.visit("/settings/backups")
	b.sees("#backup-times", "There is no backup yet")
	b.fill("Folder", "backups")
	b.press("Save")
	b.refuses(b.labelled("Folder"), "Give the full path")

	folder := filepath.Join(t.TempDir(), "backups")
	b.fill("Folder", folder)
	b.press("Save")
	b.sees("#backup-times", "The next is due")
	b.sees("#backup-runs", "by the schedule")
	b.sees("#backup-runs", folder+"/k3yard-")
	b.audit("own-backups")

	download, err := b.ExpectDownload(func() error { return b.named("button", "Download a backup").Click() })
	require.NoError(t, err)
	require.NoError(t, download.Failure())
	assert.Regexp(t, `^k3yard-.+\.tar\.gz\.age$`, download.SuggestedFilename())

	require.NoError(t, os.RemoveAll(folder))
	b.press("Back up now")
	b.sees("#backup-failure", "does not exist")
	b.audit("own-backups-failed")
	b.visit("/settings/tokens")
	b.audit("own-backups-warning")
	b.follow("See why")
	b.sees("#backup-failure", "does not exist")
}
