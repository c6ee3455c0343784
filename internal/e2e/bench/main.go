//go:build bench

// Bench measures the k3yard binary against a sandbox in a process of its own, and prints
// each figure beside its target as a Markdown table. docs/performance.md explains the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	// patience only ends a part that has failed.
	patience  = 30 * time.Minute
	pollEvery = 100 * time.Millisecond
)

// bench is what all parts share.
type bench struct {
	binary string
	// scratch is removed at the end.
	scratch string
	// logs is the folder for what explains a figure.
	logs string
}

func main() {
	only := flag.String("only", "", "the parts to run, separated by commas (default all)")
	logs := flag.String("logs", ".cache/bench", "folder for the logs behind the figures")
	flag.Parse()
	if err := run(*only, *logs); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// run fails if a part could not be measured. A miss is a figure like any other.
func run(only, logs string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen, err := choose(only)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(logs, 0o755); err != nil {
		return err
	}
	b := &bench{logs: logs}
	if b.scratch, err = os.MkdirTemp("", "k3yard-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.binary, err = scenario.Binary(ctx, b.scratch); err != nil {
		return err
	}

	rows, failures := make([][]row, len(chosen)), make([]error, len(chosen))
	var together sync.WaitGroup
	for i, p := range chosen {
		if p.waits {
			together.Go(func() { rows[i], failures[i] = b.measure(ctx, p) })
		}
	}
	together.Wait()
	for i, p := range chosen {
		if !p.waits {
			rows[i], failures[i] = b.measure(ctx, p)
		}
	}
	printTable(os.Stdout, rows)
	return errors.Join(failures...)
}

func (b *bench) measure(ctx context.Context, p part) ([]row, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	progress("%s: started", p.name)
	rows, err := p.measure(ctx, b)
	if err != nil {
		progress("%s: failed", p.name)
		return rows, fmt.Errorf("%s: %w", p.name, err)
	}
	progress("%s: done", p.name)
	return rows, nil
}

// progress keeps standard output for the table.
func progress(format string, args ...any) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}
