package scenario

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Binary returns the k3yard binary that K3YARD_BIN names, or else builds one in dir.
func Binary(ctx context.Context, dir string) (string, error) {
	if prebuilt := os.Getenv("K3YARD_BIN"); prebuilt != "" {
		if _, err := os.Stat(prebuilt); err != nil {
			return "", fmt.Errorf("K3YARD_BIN must be the absolute path of a binary: %w", err)
		}
		return filepath.Abs(prebuilt)
	}
	binary := filepath.Join(dir, "k3yard")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/k3yard/k3yard/cmd/k3yard")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build k3yard: %w\n%s", err, output)
	}
	return binary, nil
}
