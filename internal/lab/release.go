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

// buildReleases makes a release of k3s, and a channel, for each version of
// Kubernetes. They are sorted, and the last is "stable".
func buildReleases(ctx context.Context, dir string, kubernetes []string) (mirror.Config, error) {
	binaries := map[string][]byte{}
	config := mirror.Config{Installer: installer, Binary: func(version, arch string) []byte {
		if arch != "amd64" {
			return nil
		}
		return binaries[version]
	}}
	var version string
	for _, plain := range kubernetes {
		version = releaseOf(plain)
		binary, err := buildK3s(ctx, dir, version)
		if err != nil {
			return config, err
		}
		binaries[version] = binary
		minor := plain[:strings.LastIndex(plain, ".")]
		config.Channels = append(config.Channels, mirror.Channel{ID: minor, Name: minor, Latest: version})
	}
	config.Channels = append(config.Channels, mirror.Channel{ID: "stable", Name: "stable", Latest: version})
	return config, nil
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
