package hygiene

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

var binary string

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	dir, err := os.MkdirTemp("", "k3yard-hygiene-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = scenario.Binary(context.Background(), dir); err != nil {
		return err
	}
	m.Run()
	return nil
}
