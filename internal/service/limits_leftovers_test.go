package service

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

func shopWithPool(pool, types string) string {
	return fmt.Sprintf("{name: shop, account: sandbox, controlPlane: {count: 1}, pools: [{name: %s, count: 2, serverTypes: [%s]}]}", pool, types)
}

// deliver gives a pool of the still shop its two machines.
func deliver(pool string) func(*cluster.Cluster) {
	return func(c *cluster.Cluster) {
		for i := range 2 {
			n := *c.Node("web-0")
			n.Name, n.Pool, n.MachineID, n.Departure = fmt.Sprintf("%s-%d", pool, i), pool, fmt.Sprint(9000+len(c.Nodes)), nil
			c.Nodes = append(c.Nodes, n)
		}
	}
}

func TestMachinesThatWereGivenUpCountAgainstTheNextOrder(t *testing.T) {
	for name, limits := range map[string]struct{ tight, roomy team.Limits }{
		"budget": {budgetOf("29.94"), budgetOf("29.95")},
		"nodes":  {team.Limits{MaxNodes: new(4)}, team.Limits{MaxNodes: new(5)}},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			member := y.spender("member", cluster.DefaultTeam, team.Member)
			y.stillShop(member, cheapSpec("shop", 2))
			y.holdTo(limits.tight)
			edit := func(pool, types string) error {
				return y.applyConfirmed(member, shopWithPool(pool, types), Confirmation{Whatever: true})
			}

			require.NoError(t, edit("second", "cx23"), "one change's overlap is not counted")
			require.NoError(t, edit("second", "cx23, cx33"), "a fallback for successors that have no machine")
			y.tamper(deliver("second"))
			require.ErrorContains(t, edit("third", "cx23"), "still has 2 machines that earlier edits gave up")
			require.ErrorContains(t, second(y.apply(member, cheapSpec("other", 0))), "earlier edits gave up")

			y.tamper(func(c *cluster.Cluster) { c.Forget("web-1") })
			require.NoError(t, edit("web", "cx23"), "taking it back, although a machine has to be ordered again")
			assert.ElementsMatch(t, []string{"second-0", "second-1"}, y.markedToGo())
			require.ErrorContains(t, edit("third", "cx23"), "earlier edits gave up")

			y.holdTo(limits.roomy)
			assert.NoError(t, edit("third", "cx23"), "both sets fit")
		})
	}
}
