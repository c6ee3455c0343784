//go:build unix

package kubeconfig

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters under sudo, which would otherwise leave the user a file that only root can read.
func keepOwner(draft *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = draft.Chown(int(stat.Uid), int(stat.Gid)) // Only root may give a file away.
	}
}
