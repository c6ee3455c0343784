package release

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// bundlesKept covers an upgrade's two releases for both architectures. Each takes some 300 MB, or 1 GB for RKE2.
const bundlesKept = 4

// Part is one of the files that a machine without internet needs.
type Part string

// The parts.
const (
	Installer Part = "installer"
	Binary    Part = "binary"
	Images    Part = "images"
	// PluginImages are those of the network plugin that RKE2 installs. RKE2's Binary is its tarball.
	PluginImages Part = "plugin-images"
)

// Artifact is a part on k3yard's own disk.
type Artifact struct {
	Part   Part
	Path   string
	SHA256 string
}

// Cache keeps the releases that k3yard has fetched for machines.
type Cache struct {
	dir string
	// turns lets one caller fetch a bundle, while those who want the same one wait for its files.
	turns sync.Map
}

// NewCache makes its folder only when it first fetches.
func NewCache(dir string) *Cache { return &Cache{dir: dir} }

// Bundle returns the parts of a release, and fetches them unless it has them whole.
func (c *Cache) Bundle(ctx context.Context, source *Source, version cluster.Version, arch cluster.Arch, plugin cluster.Plugin) ([]Artifact, error) {
	// One account's mirror has no say in what another's machines get.
	origin := sha256.Sum256([]byte(source.urls.Artifacts))
	dir := filepath.Join(c.dir, fmt.Sprintf("%s-%s-%x", version, ArchName(arch), origin[:6]))
	files := filesOf(version, arch, plugin)
	if slices.ContainsFunc(files, func(f file) bool { return f.part == PluginImages }) {
		dir += "-" + string(plugin)
	}
	found, _ := c.turns.LoadOrStore(dir, make(chan struct{}, 1))
	select {
	case found.(chan struct{}) <- struct{}{}:
		defer func() { <-found.(chan struct{}) }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if bundle, err := readBundle(dir, files); err == nil {
		return bundle, os.Chtimes(dir, time.Time{}, time.Now())
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	if err := source.download(ctx, dir, version, files); err != nil {
		return nil, errors.Join(fmt.Errorf("fetch %s %s: %w", source.distribution.Title(), version, err), os.RemoveAll(dir))
	}
	if err := c.prune(); err != nil {
		return nil, err
	}
	return readBundle(dir, files)
}

// readBundle checks each part against the sum that was stored once it had arrived whole.
func readBundle(dir string, files []file) ([]Artifact, error) {
	parts := []Part{Installer}
	for _, f := range files {
		parts = append(parts, f.part)
	}
	var bundle []Artifact
	for _, part := range parts {
		path := filepath.Join(dir, string(part))
		stored, err := os.ReadFile(path + sumSuffix) //nolint:gosec // The folder is k3yard's own.
		if err != nil {
			return nil, err
		}
		if sum, err := sumOf(path); err != nil || sum != string(stored) {
			return nil, errors.Join(fmt.Errorf("%s is damaged", path), err)
		}
		bundle = append(bundle, Artifact{Part: part, Path: path, SHA256: string(stored)})
	}
	return bundle, nil
}

func sumOf(path string) (string, error) {
	file, err := os.Open(path) //nolint:gosec // The folder is k3yard's own.
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// prune removes those that were used longest ago.
func (c *Cache) prune() error {
	entries, _ := os.ReadDir(c.dir) // A folder that cannot be read fails at the next write.
	var bundles []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			bundles = append(bundles, info)
		}
	}
	slices.SortFunc(bundles, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var err error
	for _, old := range bundles[min(len(bundles), bundlesKept):] {
		err = errors.Join(err, os.RemoveAll(filepath.Join(c.dir, old.Name())))
	}
	return err
}
