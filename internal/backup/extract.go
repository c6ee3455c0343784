package backup

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"

	"github.com/k3yard/k3yard/internal/store"
)

// Why a file is not accepted. A *WrongKeyError is the other cause.
var (
	ErrEmpty   = errors.New("the file is empty, so it is not a backup")
	ErrForeign = errors.New("the file is not a backup of k3yard's")
	ErrDamaged = errors.New("the backup is damaged or cut short: copy it again, or use an earlier one")
)

const (
	ageIntro         = "age-encryption.org/v1\n"
	maxManifestBytes = 64 << 10
)

// Extract decrypts and checks a backup, and writes its database into dir, in today's format.
// That is for reading only: data that is to be served comes from Restore.
func Extract(ctx context.Context, source io.Reader, keyFile, dir string) (Manifest, error) {
	return receive(ctx, source, keyFile, dir, func(*store.Store, Manifest) error { return nil })
}

// Restore makes dir the data folder of an installation that waits for an admin's review. An empty keyFile means the one in dir.
func Restore(ctx context.Context, source io.Reader, keyFile, dir string) (Manifest, error) {
	return receive(ctx, source, keyFile, dir, func(db *store.Store, manifest Manifest) error { return db.MarkRestored(manifest.TakenAt) })
}

func receive(ctx context.Context, source io.Reader, keyFile, dir string, finish func(*store.Store, Manifest) error) (Manifest, error) {
	if err := store.RequireVacant(dir); err != nil {
		return Manifest{}, err
	}
	key, err := store.ReadKey(store.KeyPath(dir, keyFile))
	if err != nil {
		return Manifest{}, err
	}
	opened, err := open(&watchedReader{ctx: ctx, from: source}, key)
	if err != nil {
		return Manifest{}, err
	}
	return opened.manifest, store.Receive(dir, key, opened.writeDatabase, func(db *store.Store) error { return finish(db, opened.manifest) })
}

// reading is a backup that has been read up to its database.
type reading struct {
	manifest Manifest
	source   *watchedReader
	plain    io.Reader
	archive  *tar.Reader
}

func open(source *watchedReader, key []byte) (*reading, error) {
	r, buffered := &reading{source: source}, bufio.NewReader(source)
	switch intro, _ := buffered.Peek(len(ageIntro)); {
	case len(intro) == 0:
		return nil, r.blame(ErrEmpty)
	case !strings.HasPrefix(ageIntro, string(intro)):
		return nil, ErrForeign
	}
	decrypted, err := age.Decrypt(buffered, passphraseOf(key))
	if _, wrongKey := errors.AsType[*WrongKeyError](err); wrongKey || errors.Is(err, ErrForeign) {
		return nil, err
	} else if err != nil {
		return nil, r.blame(ErrDamaged)
	}
	authentic := &watchedReader{ctx: source.ctx, from: decrypted}
	if err := r.readManifest(authentic); authentic.failure != nil {
		return nil, r.blame(ErrDamaged)
	} else if err != nil {
		return nil, ErrForeign
	}
	if r.manifest.Layout > layout {
		return nil, fmt.Errorf("the backup has a newer format than this k3yard knows: use k3yard %q, which made it, or a later one", r.manifest.Version)
	}
	return r, nil
}

func (r *reading) readManifest(decrypted io.Reader) (err error) {
	if r.plain, err = gzip.NewReader(decrypted); err != nil {
		return err
	}
	r.archive = tar.NewReader(r.plain)
	if !r.reaches(manifestEntry) {
		return ErrForeign
	}
	if err := json.NewDecoder(io.LimitReader(r.archive, maxManifestBytes)).Decode(&r.manifest); err != nil {
		return err
	}
	if r.manifest.Layout < 1 || r.manifest.TakenAt.IsZero() {
		return ErrForeign
	}
	return nil
}

func (r *reading) reaches(entry string) bool {
	header, err := r.archive.Next()
	return err == nil && header.Name == entry
}

func (r *reading) writeDatabase(to io.Writer) error {
	if !r.reaches(databaseEntry) {
		return r.blame(ErrDamaged)
	}
	database := &watchedReader{ctx: r.source.ctx, from: r.archive}
	if _, err := io.Copy(to, database); database.failure != nil {
		return r.blame(ErrDamaged)
	} else if err != nil {
		return err
	}
	// Only the last chunk proves that nothing is missing.
	if _, err := io.Copy(io.Discard, r.plain); err != nil {
		return r.blame(ErrDamaged)
	}
	return nil
}

// blame finds fault with the file only if it could be read.
func (r *reading) blame(fault error) error {
	if err := cmp.Or(r.source.ctx.Err(), r.source.failure); err != nil {
		return fmt.Errorf("read the backup: %w", err)
	}
	return fault
}
