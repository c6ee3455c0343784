//go:build linux

package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"
)

const (
	containerdSocket = "/run/k3s/containerd/containerd.sock"
	// registryDir takes the place of a registry. Hosts lack it.
	registryDir = "/usr/share/lab/images"
	airgapDir   = agentDir + "/images"

	importScript = `zstd --decompress --stdout "$1" | ctr --address="$2" --namespace=k8s.io images import -`
)

// startContainerd imports the images at every start. k3s, too, passes over a file with an unknown ending.
func (n *node) startContainerd(ctx context.Context) error {
	pulled, pulledErr := filepath.Glob(registryDir + "/*.tar.zst")
	supplied, suppliedErr := filepath.Glob(airgapDir + "/*.tar.zst")
	if err := errors.Join(pulledErr, suppliedErr, n.launch(ctx, "containerd")); err != nil {
		return err
	}
	return until(ctx, "to import images", time.Second, func(ctx context.Context) error {
		for _, archive := range append(pulled, supplied...) {
			if err := runToEnd(ctx, "sh", "-c", importScript, "import", archive, containerdSocket); err != nil {
				return err
			}
		}
		return nil
	})
}
