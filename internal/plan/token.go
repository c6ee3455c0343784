package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

// absorbTokens keeps which cloud tokens are inside, for the times when the cluster does not answer.
func (s situation) absorbTokens() {
	var marks []string
	for _, held := range s.Kube.Tokens {
		marks = append(marks, held.Mark)
	}
	slices.Sort(marks)
	s.TokenMarks = slices.Compact(marks)
}

// tokenOutdated is true if an add-on's Secret has another token than the account's, whatever its chart says.
func (s situation) tokenOutdated(a standing) bool {
	return a.Secret.Name != "" && slices.ContainsFunc(s.Kube.Tokens, func(held cluster.HeldToken) bool {
		return held.Secret == a.Secret.Name && held.Mark != addon.TokenMark(s.Token)
	})
}

// tokenSteps are taken even in a paused cluster, since the old token is about to be revoked.
// They wait if applying a chart would also bring in an edit, the values of a restored record or another version.
func (s situation) tokenSteps() []Step {
	outdated := func(mark string) bool { return mark != addon.TokenMark(s.Token) }
	if !s.Kube.Known || !s.settled() || s.Restore.Underway() || !slices.ContainsFunc(s.TokenMarks, outdated) {
		return nil
	}
	return slices.DeleteFunc(s.addonSteps(), func(step Step) bool {
		return step.Action != ApplyAddon || !step.Chart.NeedsToken || s.Kube.Chart(step.Subject).Version != step.Chart.Version
	})
}
