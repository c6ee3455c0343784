package node

import (
	"crypto/sha256"
	_ "embed"
	"fmt"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	providePath = stateDir + "/provide.sh"
	// moduleFiles is a pattern for what provide.sh leaves to load modules at boot.
	moduleFiles = "/etc/modules-load.d/k3yard-*.conf"
)

var (
	//go:embed scripts/provide.sh
	provideScript string
	//go:embed scripts/run-once.sh
	runOnceScript string
)

// Provide installs the packages, loads the modules and starts the services that a machine lacks.
// It needs no network if it lacks no package. After a failure, its last line says what is missing.
func Provide(needs cluster.HostNeeds) Command {
	var input []byte
	list := func(kind string, names ...string) {
		for _, name := range names {
			if name != "" {
				input = fmt.Appendln(input, kind, name)
			}
		}
	}
	for _, wanted := range needs.Packages {
		list("deb", wanted.Deb)
		list("rpm", wanted.RPM)
	}
	list("module", needs.Modules...)
	list("service", needs.Services...)
	return Command{Script: provideScript, Input: input}
}

// RunOnce runs a user's script as root, unless it has succeeded on the machine, and prints the end of its output if it fails.
// The stage is "before" or "after". A script that an edit has put in another's place counts as new.
func RunOnce(stage string, index int, script string) Command {
	sum := sha256.Sum256([]byte(script))
	return Command{Script: runOnceScript, Input: fmt.Appendf(nil, "%s-%d-%x %d\n%s", stage, index, sum[:6], len(script), script)}
}
