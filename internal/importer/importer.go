// Package importer turns a cluster file of hetzner-k3s into the spec of a new,
// equivalent cluster. It does no I/O.
//
// Three things hold by construction. Whatever no step has read gets a warning.
// A value that holds a secret cannot be read. And a change reaches the spec
// only if the spec is still valid with it.
package importer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// standInAccount keeps a spec valid while nobody has named its account.
const standInAccount = "hetzner"

// Options are what a spec says and the file cannot. Both may be empty.
type Options struct{ Account, Team string }

// Result is a converted file. None of it holds a secret of the file's.
type Result struct {
	Spec cluster.Spec
	YAML []byte
	// Release is the one of hetzner-k3s whose defaults were taken, such as v1 or v2.4.
	Release string
	// Warnings have the file's keys and lines, and are in its order.
	Warnings cluster.Problems
}

// converter is one conversion on its way.
type converter struct {
	file    *entry
	release release
	secrets secrets
	// spec is valid at all times.
	spec    cluster.Spec
	masters *pool
	workers []*pool
	// usual is for the pools that name none of their own.
	usual struct{ location, image string }
	// words bounds the work, since each is checked and one value can hold thousands.
	words    int
	warnings cluster.Problems
}

// HetznerK3s converts a cluster file of any release from v0 to v2.6. It fails with cluster.Problems.
func HetznerK3s(data []byte, opts Options) (Result, error) {
	c := &converter{spec: closedSpec(opts)}
	if problems := validate(&c.spec); len(problems) > 0 {
		return Result{}, problems
	}
	if err := c.read(data); err != nil {
		return Result{}, err
	}
	if opts.Account == "" {
		c.warn(c.file, "The spec's account is %q for now. Put in the name of your Hetzner account in k3yard.", standInAccount)
	}
	// Each step may rely on those before it.
	for _, step := range []func(){
		c.findRelease, c.arrangeFile, c.findPools,
		c.convertBasics, c.convertAddons, c.convertMasters, c.convertAccess, c.convertWorkers, c.convertVersion,
		c.convertRanges, c.convertCNI, c.convertMarks, c.convertArguments, c.convertFirewall,
		c.convertAutoscaler, c.convertRegistries, c.convertBackups, c.convertSetup,
		c.reportLeftovers,
	} {
		step()
	}
	return c.result()
}

// closedSpec lets nobody in, so that a part that fails to convert opens nothing.
func closedSpec(opts Options) cluster.Spec {
	return cluster.Spec{
		APIVersion: cluster.APIVersion, Name: standInName, Team: opts.Team, Account: cmp.Or(opts.Account, standInAccount), Pools: []cluster.Pool{},
		Network: cluster.Network{Allow: cluster.Allow{SSH: []string{nobody}, API: []string{nobody}}},
	}
}

func (c *converter) result() (Result, error) {
	if problems := validateFully(&c.spec); len(problems) > 0 {
		return Result{}, cluster.Problems{{Message: "The file's cluster is more than a spec can hold. " + problems[0].Message}}
	}
	text, err := c.spec.YAML()
	if err != nil {
		return Result{}, err
	}
	heading := fmt.Sprintf("# Imported with the defaults of hetzner-k3s %s.\n# This makes a new cluster, and does not take over the running one.\n", c.release)
	slices.SortStableFunc(c.warnings, func(a, b cluster.Problem) int { return a.Line - b.Line })
	return Result{Spec: c.spec, YAML: append([]byte(heading), text...), Release: c.release.String(), Warnings: c.warnings}, nil
}

// warn may quote only what c.text has given out.
func (c *converter) warn(at *entry, format string, args ...any) {
	c.warnings = append(c.warnings, cluster.Problem{Location: c.locate(at), Line: at.line, Message: fmt.Sprintf(format, args...)})
}
