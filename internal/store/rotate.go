package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/audit"
)

// KeyRotation says where the keys are after RotateKey.
type KeyRotation struct {
	KeyFile, OldKeyFile string
	// Resealed counts the secrets.
	Resealed int
}

// RotateKey seals a stopped data folder with a new key, and adds the entry to its audit trail.
// The key replaces keyFile, unless newKeyFile is given: that one is then read, or created, and keyFile stays as it is.
func RotateKey(dir, keyFile, newKeyFile string, entry audit.Entry) (KeyRotation, error) {
	r, err := beginRotation(dir, keyFile, newKeyFile, entry)
	if err != nil {
		return KeyRotation{}, err
	}
	defer r.close()
	if err := r.run(); err != nil {
		return KeyRotation{}, explainFull(dir, err)
	}
	return r.KeyRotation, nil
}

// rotation writes a new file, because the old one keeps old ciphertext in its free pages.
type rotation struct {
	KeyRotation
	entry    audit.Entry
	old, new *Store
	// path is the database, and nextKeyFile holds the new key until that is swapped.
	path, nextKeyFile string
	fileInfo, keyInfo fs.FileInfo
	next              sealer
}

func nextKeyOf(keyFile string) string { return resolved(keyFile) + ".next" }

func beginRotation(dir, keyFile, newKeyFile string, entry audit.Entry) (*rotation, error) {
	if err := requireData(dir); err != nil {
		return nil, err
	}
	keyFile = KeyPath(dir, keyFile)
	old, err := Open(dir, keyFile)
	if err != nil {
		return nil, err
	}
	r := &rotation{entry: entry, old: old, path: resolved(old.db.Path())}
	if newKeyFile == "" {
		r.KeyFile, r.nextKeyFile = keyFile, nextKeyOf(keyFile)
	} else {
		r.KeyFile, r.nextKeyFile, r.OldKeyFile = newKeyFile, newKeyFile, keyFile
	}
	if r.fileInfo, err = os.Stat(r.path); err == nil {
		r.keyInfo, err = os.Stat(keyFile)
	}
	if err != nil {
		return nil, errors.Join(err, old.Close())
	}
	return r, nil
}

func (r *rotation) inPlace() bool { return r.nextKeyFile != r.KeyFile }

func (r *rotation) run() error {
	for _, step := range r.steps() {
		if err := step(); err != nil {
			r.tidy()
			return err
		}
	}
	return nil
}

// steps may be cut short anywhere. Up to the swap the old key opens the data. From then on the new one does, which Open finds.
func (r *rotation) steps() []func() error {
	if !r.inPlace() {
		return []func() error{r.makeKey, r.reseal, r.swap}
	}
	return []func() error{r.makeKey, r.reseal, r.rehearse, r.keepOldKey, r.swap, func() error { return adoptNextKey(r.KeyFile) }}
}

func (r *rotation) makeKey() error {
	key, err := readOrCreateKey(r.nextKeyFile, r.keyInfo)
	if err != nil {
		return otherPlace(err)
	}
	if bytes.Equal(key, r.old.sealer.key) {
		return fmt.Errorf("%s holds the present key: name a file that does not exist yet, or one with a new key", r.nextKeyFile)
	}
	r.next = newSealer(key)
	return nil
}

func (r *rotation) reseal() error {
	db, err := openDraft(r.path)
	if err != nil {
		return err
	}
	r.new = newStore(db, filepath.Dir(r.path), r.next)
	err = r.old.db.View(func(from *bolt.Tx) error {
		return from.ForEach(func(name []byte, source *bolt.Bucket) error {
			return r.new.db.Update(func(to *bolt.Tx) error {
				target, err := to.CreateBucket(name)
				if err != nil {
					return err
				}
				return r.copyBucket(string(name), source, target)
			})
		})
	})
	if err != nil {
		return err
	}
	if err := r.new.AppendAudit(r.entry); err != nil {
		return err
	}
	return resemble(draftOf(r.path), r.fileInfo)
}

// copyBucket needs no list of sealed buckets: a value is sealed if the old key opens it in its place.
func (r *rotation) copyBucket(name string, source, target *bolt.Bucket) error {
	target.FillPercent = 1
	if err := target.SetSequence(source.Sequence()); err != nil {
		return err
	}
	return source.ForEach(func(key, value []byte) error {
		if inner := source.Bucket(key); inner != nil {
			innerTarget, err := target.CreateBucket(key)
			if err != nil {
				return err
			}
			return r.copyBucket(name+"/"+string(key), inner, innerTarget)
		}
		if plain, err := r.old.sealer.open(name, string(key), value); err == nil {
			value = r.next.seal(name, string(key), plain)
			if len(plain) > 0 {
				r.Resealed++
			}
		}
		return target.Put(key, value)
	})
}

// rehearse replaces the key with itself. A file that is mounted into a container cannot be replaced,
// and after the swap the only key would then be in a folder that ends with the container.
func (r *rotation) rehearse() error {
	return otherPlace(writeKey(resolved(r.KeyFile), r.old.sealer.key, r.keyInfo))
}

func otherPlace(err error) error {
	if err == nil || errors.Is(err, ErrDiskFull) {
		return err
	}
	return fmt.Errorf("%w. The data keeps its key. Name a lasting place for the new one with --new-key-file", err)
}

// keepOldKey never overwrites the key of an earlier rotation.
func (r *rotation) keepOldKey() error {
	base := resolved(r.KeyFile) + ".until-" + r.entry.Time.UTC().Format(time.DateOnly)
	r.OldKeyFile = base
	for n := 2; ; n++ {
		if _, err := os.Lstat(r.OldKeyFile); err != nil {
			return writeKey(r.OldKeyFile, r.old.sealer.key, r.keyInfo)
		}
		r.OldKeyFile = fmt.Sprintf("%s-%d", base, n)
	}
}

func (r *rotation) swap() error { return renameDurably(draftOf(r.path), r.path) }

func adoptNextKey(keyFile string) error {
	next := nextKeyOf(keyFile)
	if err := renameDurably(next, resolved(keyFile)); err != nil {
		return fmt.Errorf("the data is now sealed with %s, which could not take the old key's place: name it with --key-file, or move it there (%w)", next, err)
	}
	return nil
}

// tidy takes away what a rotation that failed before its swap has made.
func (r *rotation) tidy() {
	if current, err := os.Stat(r.path); err != nil || !os.SameFile(current, r.fileInfo) {
		return
	}
	_ = os.Remove(draftOf(r.path))
	if r.inPlace() {
		_ = os.Remove(r.nextKeyFile)
	}
}

// close keeps both files locked to the end.
func (r *rotation) close() {
	if r.new != nil {
		_ = r.new.Close()
	}
	_ = r.old.Close()
}
