package sandboxed

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// sideBySide replaces the default of one test for each core: these mostly wait.
const sideBySide = "12"

var binary string

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	if err := flag.Set("test.parallel", sideBySide); err != nil {
		return err
	}
	flag.Parse()
	dir, err := os.MkdirTemp("", "k3yard-sandboxed-")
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
