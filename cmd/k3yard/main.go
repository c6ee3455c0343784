// Command k3yard is a dashboard where a team creates and runs its own k3s clusters.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/k3yard/k3yard/internal/client/console"
)

// errReported ends the program with status 1, after a command has said why.
var errReported = errors.New("reported")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		if !errors.Is(err, errReported) {
			fmt.Fprintln(os.Stderr, "k3yard:", console.Printable(err.Error()))
		}
		os.Exit(int(console.ExitOf(err)))
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "k3yard",
		Short:             "Create and run k3s clusters from the browser",
		Long:              "Create and run k3s clusters from the browser.\n\nEvery flag is also an environment variable: --data-dir is K3YARD_DATA_DIR.",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return flagsFromEnvironment(cmd.Flags()) },
	}
	root.AddCommand(serveCommand(), sandboxCommand(), healthCommand(), versionCommand())
	root.AddCommand(validateCommand(), importCommand(), schemaCommand())
	root.AddCommand(backupCommand(), restoreCommand(), recoverCommand(), rotateKeyCommand())
	addClientCommands(root)
	root.AddCommand(rescueCommand(), rescueProxyCommand())
	return root
}

// flagsFromEnvironment fills in each flag that the command line left out.
func flagsFromEnvironment(flags *pflag.FlagSet) error {
	var problems error
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "yes" && (console.IsTerminal(os.Stdin) || console.IsTerminal(os.Stderr)) {
			return // A variable that was exported and forgotten must not answer for a person.
		}
		variable := "K3YARD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	return problems
}
