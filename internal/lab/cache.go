//go:build linux

package lab

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed recipes
var recipes embed.FS

// cache is what setup.sh built, and where runs keep their records.
type cache struct {
	rootfs     string
	kubernetes string
	versions   []string // the subfolders of kubernetes, oldest minor first
	seaweedfs  string
	runs       string
}

func openCache() (cache, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return cache{}, err
	}
	dir := filepath.Join(base, "k3yard-lab")
	c := cache{runs: filepath.Join(dir, "runs")}
	if c.rootfs, err = resultOf(dir, "rootfs"); err != nil {
		return cache{}, err
	}
	if c.kubernetes, err = resultOf(dir, "kubernetes"); err != nil {
		return cache{}, err
	}
	if c.seaweedfs, err = resultOf(dir, "seaweedfs"); err != nil {
		return cache{}, err
	}
	c.versions, err = fs.Glob(os.DirFS(c.kubernetes), "v*")
	return c, err
}

// stable is the newest version that a cluster can be upgraded to. k3yard goes on to 1.34
// only from v1.33.7, and conda-forge stops at 1.33.4.
func (c cache) stable() string { return c.versions[1] }

// resultOf finds a recipe's result by the name that setup.sh gives it.
func resultOf(dir, name string) (string, error) {
	recipe, err := recipes.ReadFile("recipes/" + name + ".sh")
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(recipe)
	result := filepath.Join(dir, fmt.Sprintf("%s-%x", name, sum[:6]))
	if _, err := os.Stat(result); err != nil {
		return "", fmt.Errorf("run internal/lab/setup.sh as root first: %w", err)
	}
	return result, nil
}
