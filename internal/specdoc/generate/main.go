// Command generate rewrites the key tables of the spec's reference.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/k3yard/k3yard/internal/specdoc"
)

func main() {
	if err := rewrite(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func rewrite(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: generate PAGE")
	}
	old, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	page, err := specdoc.Reference(string(old))
	if err != nil {
		return err
	}
	return os.WriteFile(args[0], []byte(page), 0o644)
}
