//go:build bench

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// part is one measurement that can be run by name.
type part struct {
	name string
	// waits marks a part that spends its time in the sandbox's delays, and builds too little to
	// slow another. Those run side by side, and then each of the others has the machine to itself.
	waits   bool
	measure func(context.Context, *bench) ([]row, error)
}

// parts is in the order of the table.
var parts = []part{
	{"create", true, measureCreate},
	{"large", true, measureLarge},
	{"idle", false, measureIdle},
	{"memory", false, measureMemory},
	{"fleet", false, measureFleet},
}

func choose(only string) ([]part, error) {
	if only == "" {
		return parts, nil
	}
	var known []string
	for _, p := range parts {
		known = append(known, p.name)
	}
	names := strings.Split(only, ",")
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no part %q, only %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !slices.Contains(names, p.name) }), nil
}
