// Package backup makes, keeps and restores encrypted copies of k3yard's own database.
// A backup is a gzipped tar archive of a manifest and the database, encrypted with age.
package backup

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/version"
)

const (
	// layout numbers the archive's own arrangement, which is apart from the database's format.
	layout        = 1
	manifestEntry = "manifest.json"
	databaseEntry = "k3yard.db"
)

// Manifest describes a backup from inside it.
type Manifest struct {
	Layout  int       `json:"layout"`
	TakenAt time.Time `json:"takenAt"`
	// Version is that of the k3yard that made the backup.
	Version    string `json:"version"`
	DataFormat int    `json:"dataFormat"`
}

// Backup is a finished backup in a file without a name, which no crash leaves behind. The caller closes it.
type Backup struct {
	Manifest
	// Name sorts by time, and is one that no other installation will choose.
	Name string
	// Key is the fingerprint of the sealing key that opens it.
	Key  string
	Size int64

	file *os.File
}

// Take makes a backup. The database is held only while it is copied on the local disk, however slowly the backup is read.
func Take(ctx context.Context, db *store.Store) (*Backup, error) {
	b, err := takeIn(ctx, db, db.Dir())
	if err == nil || ctx.Err() != nil || errors.Is(err, store.ErrDamaged) {
		return b, err
	}
	// A data folder that is full or read-only is all the more worth backing up.
	if b, elsewhere := takeIn(ctx, db, os.TempDir()); elsewhere == nil {
		return b, nil
	}
	return nil, explainWrite(db.Dir(), err)
}

func takeIn(ctx context.Context, db *store.Store, dir string) (*Backup, error) {
	plain, err := namelessFile(dir)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	copied, err := db.CopyTo(plain)
	if err != nil {
		return nil, err
	}
	b := &Backup{
		Manifest: Manifest{Layout: layout, TakenAt: copied.TakenAt, Version: version.Current().Version, DataFormat: copied.Format},
		Name:     "k3yard-" + copied.TakenAt.Format("20060102T150405Z") + "-" + strings.ToLower(rand.Text()[:8]) + ".tar.gz.age",
		Key:      Fingerprint(db.SealingKey()),
	}
	if b.file, err = namelessFile(dir); err != nil {
		return nil, err
	}
	if err = pack(b.file, db.SealingKey(), b.Manifest, &watchedReader{ctx: ctx, from: plain}, copied.Size); err == nil {
		b.Size, err = b.file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		_ = b.Close()
		return nil, err
	}
	return b, nil
}

// Content reads the encrypted backup from its start.
func (b *Backup) Content() io.Reader { return io.NewSectionReader(b.file, 0, b.Size) }

// Close frees the backup's room on the disk.
func (b *Backup) Close() error { return b.file.Close() }

func namelessFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".backup-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func pack(to io.Writer, key []byte, manifest Manifest, database io.Reader, size int64) error {
	description, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	encrypted, err := age.Encrypt(to, passphraseOf(key))
	if err != nil {
		return err
	}
	compressed, _ := gzip.NewWriterLevel(encrypted, gzip.BestSpeed) // Only an unknown level fails.
	archive := tar.NewWriter(compressed)
	add := func(name string, content io.Reader, size int64) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: size, ModTime: manifest.TakenAt}); err != nil {
			return err
		}
		_, err := io.CopyN(archive, content, size)
		return err
	}
	if err := add(manifestEntry, strings.NewReader(string(description)), int64(len(description))); err != nil {
		return err
	}
	if err := add(databaseEntry, database, size); err != nil {
		return err
	}
	return cmp.Or(archive.Close(), compressed.Close(), encrypted.Close())
}

// watchedReader ends with its context, and remembers a failure of its source, which the layers above it would take for damage.
type watchedReader struct {
	ctx     context.Context
	from    io.Reader
	failure error
}

func (r *watchedReader) Read(p []byte) (n int, err error) {
	if err = r.ctx.Err(); err == nil {
		n, err = r.from.Read(p)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.failure = err
	}
	return n, err
}
