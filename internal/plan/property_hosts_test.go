package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// drawHostKeys lets the two groups draw on ranges that overlap, so that an edit can ask to move a host.
func drawHostKeys(t *rapid.T) string {
	var taken []string
	group := func(from []string, sizes ...int) string {
		size := rapid.SampledFrom(sizes).Draw(t, "size")
		free := slices.DeleteFunc(from, func(name string) bool { return slices.Contains(taken, name) })
		if size == 0 || rapid.IntRange(0, 2).Draw(t, "by count") == 2 {
			return fmt.Sprint("count: ", size)
		}
		taken = rapid.Permutation(free).Draw(t, "hosts")[:size]
		return "hosts: [" + strings.Join(taken, ", ") + "]"
	}
	return fmt.Sprintf("provider: hosts\ncontrolPlane: {%s, repair: %t}\npools: [{name: web, %s, settings: {%s}}]\nbackups: {storage: vault}",
		group(strings.Fields("h1 h2 h3 h4 h5 h6"), 3, 1, 5), rapid.Bool().Draw(t, "repair"),
		group(strings.Fields("h7 h8 h9 h10 h6"), 2, 0, 1, 3), rapid.SampledFrom([]string{"", "", "debug: true"}).Draw(t, "settings"))
}

// nameAnother is a person who puts a free host in the place of a named one.
func (l *life) nameAnother(n cluster.Node) {
	next := l.Spec.Clone()
	group, named := next.GroupNaming(n.Host)
	if !named {
		return
	}
	for _, offer := range slices.Backward(l.catalogue.Hosts) {
		_, wanted := next.GroupNaming(offer.Name)
		if !wanted && !slices.ContainsFunc(l.Nodes, func(other cluster.Node) bool { return other.Host == offer.Name }) {
			group.Hosts[slices.Index(group.HostNames(), n.Host)].Name = offer.Name
			l.commit(next)
			return
		}
	}
}

// attendToHosts forgets a host that cannot be released, and one that a restore is waiting to have back.
func (l *life) attendToHosts(steps []plan.Step) {
	for _, n := range slices.Clone(l.Nodes) {
		stuck := slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Action == plan.Release && s.Node.Name == n.Name })
		awaited := slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Action == plan.AwaitSeed }) && slices.Contains(l.Restore.Abandoned, n.Name)
		if n.Host != "" && (stuck || awaited) && !l.reachable(&n) {
			l.forget(n)
		}
	}
}

func TestRunningOnHostsIsSafeAndConvergesOnceFaultsStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := live(t, drawHostKeys)
		if l == nil {
			return
		}
		for _, n := range l.Nodes {
			group, _ := l.Spec.Group(n.Pool)
			require.True(t, len(group.Hosts) == 0 || slices.Contains(group.HostNames(), n.Host), "%s is not named", n.Host)
		}
		require.Empty(t, plan.CheckHosts(l.Cluster, &l.Spec, l.catalogue, l.Version), "its own spec is refused")
	})
}
