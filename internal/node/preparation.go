package node

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"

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
		list("rpm", strings.Replace(wanted.RPM, "=", "-", 1)) // That is how dnf takes a version.
	}
	list("module", needs.Modules...)
	list("service", needs.Services...)
	return Command{Script: provideScript, Input: input}
}

// Scripts has a command for each of a user's scripts, which runs it as root unless it has succeeded on the
// machine, and prints the end of its output if it fails. The stage is "before" or "after". A script is known
// by its text, so an edit that adds or moves others does not run it again.
func Scripts(stage string, scripts []string) []Command {
	var commands []Command
	repeats := map[string]int{}
	for _, script := range scripts {
		sum := sha256.Sum256([]byte(script))
		input := fmt.Appendf(nil, "%s-%x-%d %d\n%s", stage, sum[:6], repeats[script], len(script), script)
		commands = append(commands, Command{Script: runOnceScript, Input: input})
		repeats[script]++
	}
	return commands
}
