package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/client/console"
	"github.com/k3yard/k3yard/internal/cluster"
)

// choiceFlag takes one of a few words.
type choiceFlag[T ~string] struct {
	value *T
	words []string
}

func (f choiceFlag[T]) String() string { return string(*f.value) }
func (f choiceFlag[T]) Type() string   { return strings.Join(f.words, "|") }

func (f choiceFlag[T]) Set(word string) error {
	if word = strings.ToLower(word); !slices.Contains(f.words, word) {
		return errors.New("use " + cluster.Either(f.words))
	}
	*f.value = T(word)
	return nil
}

func addChoiceFlag[T ~string](cmd *cobra.Command, value *T, name, shorthand, usage string, choices ...T) {
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	cmd.Flags().VarP(choiceFlag[T]{value: value, words: words}, name, shorthand, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func addOutputFlag(cmd *cobra.Command, format *console.Format, more ...console.Format) {
	*format = console.Table
	addChoiceFlag(cmd, format, "output", "o", "form of the output", append([]console.Format{console.Table, console.JSON, console.YAML}, more...)...)
}

// limitFlag is a duration that is not negative.
type limitFlag time.Duration

func (f *limitFlag) Type() string { return "duration" }

func (f *limitFlag) String() string {
	if *f == 0 {
		return "0"
	}
	return time.Duration(*f).String()
}

func (f *limitFlag) Set(text string) error {
	limit, err := time.ParseDuration(text)
	if err != nil || limit < 0 {
		return errors.New("use a duration such as 90s, 20m or 1h, or 0 for no limit")
	}
	*f = limitFlag(limit)
	return nil
}

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().Var((*limitFlag)(timeout), "timeout", "longest time to wait, such as 20m (default no limit)")
}

func addWaitFlags(cmd *cobra.Command, waiting *console.Waiting) {
	cmd.Flags().BoolVar(&waiting.Wait, "wait", false, "show the progress until the work has ended")
	addTimeoutFlag(cmd, &waiting.Timeout)
}

func addDryRunFlag(cmd *cobra.Command, dryRun *bool) {
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "only show what would happen")
}

func addYesFlag(cmd *cobra.Command, consent *console.Consent) {
	cmd.Flags().BoolVarP(&consent.Yes, "yes", "y", false, "destroy without asking")
}

func addLoseVolumesFlag(cmd *cobra.Command, consent *console.Consent) {
	cmd.Flags().StringSliceVar(&consent.Named, "lose-volumes", nil, "local volumes whose loss you accept, as `NAMESPACE/CLAIM,...`")
}
