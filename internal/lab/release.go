//go:build linux

package lab

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/mirror"
)

//go:embed install.sh
var installer string

// buildReleases makes a release of k3s, and a channel, for each version of Kubernetes.
func buildReleases(ctx context.Context, dir string, c cache) (mirror.Config, error) {
	archive, err := os.ReadFile(filepath.Join(c.rootfs, "usr/share/lab/images/images.tar.zst"))
	if err != nil {
		return mirror.Config{}, err
	}
	binaries, images := releaseFiles{}, releaseFiles{}
	config := mirror.Config{Installer: installer, Binary: binaries.find, Images: images.find}
	for _, plain := range c.versions {
		version := releaseOf(plain)
		binary, err := buildK3s(ctx, dir, version)
		if err != nil {
			return config, err
		}
		binaries[version], images[version] = binary, archive
		minor := plain[:strings.LastIndex(plain, ".")]
		config.Channels = append(config.Channels, mirror.Channel{ID: minor, Name: minor, Latest: version})
	}
	config.Channels = append(config.Channels, mirror.Channel{ID: "stable", Name: "stable", Latest: releaseOf(c.stable())})
	return config, nil
}

// releaseFiles holds one kind of file by version, all for amd64.
type releaseFiles map[string][]byte

func (f releaseFiles) find(version, arch string) []byte {
	if arch != "amd64" {
		return nil
	}
	return f[version]
}

func releaseOf(kubernetes string) string { return kubernetes + "+k3s1" }

func buildK3s(ctx context.Context, dir, version string) ([]byte, error) {
	binary := filepath.Join(dir, "k3s-"+version)
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", binary,
		"-ldflags", fmt.Sprintf("-s -X main.version=%s -X main.cloudEndpoint=%s", version, cloudEndpoint()),
		"github.com/k3yard/k3yard/internal/lab/k3s")
	// The machines' C library need not be the host's.
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build the stand-in for k3s: %w\n%s", err, output)
	}
	return os.ReadFile(binary)
}
