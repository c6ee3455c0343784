package backup

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/k3yard/k3yard/internal/backup/schedule"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/store"
)

// bucketFolder keeps backups apart from the snapshots in the same storage.
const bucketFolder = "k3yard-backups/"

// Place is where backups are kept. It cannot list them: only a name that this installation wrote down is ever deleted.
type Place interface {
	// Put leaves the whole backup, or nothing under its name.
	Put(ctx context.Context, b *Backup) error
	// Delete is content with a backup that is gone already.
	Delete(ctx context.Context, name string) error
	Close()
}

// Address names the settings' place by a path or an s3:// URL, which a backup's name completes.
func Address(db *store.Store, settings schedule.Settings) (string, error) {
	if settings.Storage == "" {
		return strings.TrimSuffix(settings.Folder, "/") + "/", nil
	}
	described, err := db.Storage(settings.Storage)
	if err != nil {
		return "", err
	}
	return described.URL(bucketFolder), nil
}

// PlaceOf opens the place that the settings name. It touches nothing yet.
func PlaceOf(db *store.Store, settings schedule.Settings) (Place, error) {
	if settings.Storage == "" {
		return folder(settings.Folder), nil
	}
	opened, err := db.OpenStorage(settings.Storage)
	return bucket{opened}, err
}

// PrepareFolder creates a folder for backups, and tries it. A backup itself creates none: the folder may be on a disk that is not mounted.
func PrepareFolder(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return explainWrite(dir, err)
	}
	trial := filepath.Join(dir, "k3yard-check-"+rand.Text())
	if err := WriteFile(ctx, trial, strings.NewReader("check")); err != nil {
		return err
	}
	return explainWrite(dir, os.Remove(trial))
}

type folder string

func (f folder) Put(ctx context.Context, b *Backup) error {
	return WriteFile(ctx, filepath.Join(string(f), b.Name), b.Content())
}

func (f folder) Delete(_ context.Context, name string) error {
	return removeFile(filepath.Join(string(f), name))
}

func (folder) Close() {}

type bucket struct{ *storage.Bucket }

func (s bucket) Put(ctx context.Context, b *Backup) error {
	return s.Bucket.Put(ctx, bucketFolder+b.Name, b.Content(), b.Size)
}

func (s bucket) Delete(ctx context.Context, name string) error {
	return s.Bucket.Delete(ctx, bucketFolder+name)
}
