package rescue

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/k3yard/k3yard/internal/backup"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

// Source is k3yard's data: a backup if one is named, and otherwise the data folder.
type Source struct {
	DataDir, Backup string
	// KeyFile is by default the one in the data folder.
	KeyFile string
}

// read has closed the data when it returns, so that the dashboard can start beside a tunnel. TakenAt is zero for a folder.
func (s Source) read(ctx context.Context, name string) (k *Kit, takenAt time.Time, err error) {
	dir, keyFile := s.DataDir, store.KeyPath(s.DataDir, s.KeyFile)
	if s.Backup != "" {
		if dir, err = os.MkdirTemp("", "k3yard-rescue-"); err != nil {
			return nil, takenAt, err
		}
		defer os.RemoveAll(dir)
		if takenAt, err = extract(ctx, s.Backup, keyFile, dir); err != nil {
			return nil, takenAt, err
		}
	}
	db, err := store.OpenReadOnly(dir, keyFile)
	if errors.Is(err, store.ErrLocked) {
		return nil, takenAt, fmt.Errorf("k3yard is running on %s: stop it first, or read a backup with --backup", dir)
	} else if err != nil {
		return nil, takenAt, err
	}
	defer db.Close()
	c, err := db.Cluster(name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, takenAt, noSuchCluster(db, name)
	} else if err != nil {
		return nil, takenAt, err
	}
	if k, err = Gather(db, c); err != nil {
		return nil, takenAt, err
	}
	return k, takenAt, k.addHostSecrets(db.HostSecret)
}

func extract(ctx context.Context, path, keyFile, dir string) (time.Time, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return time.Time{}, fmt.Errorf("--backup: %w", err)
	}
	defer file.Close()
	manifest, err := backup.Extract(ctx, file, keyFile, dir)
	return manifest.TakenAt, err
}

func noSuchCluster(db *store.Store, name string) error {
	clusters, err := db.Clusters()
	if err != nil {
		return err
	}
	if len(clusters) == 0 {
		return errors.New("this data holds no cluster")
	}
	names := make([]string, len(clusters))
	for i, c := range clusters {
		names[i] = c.Name()
	}
	return fmt.Errorf("this data holds no cluster %s, only %s", cluster.Quote(name), cluster.All(names))
}
