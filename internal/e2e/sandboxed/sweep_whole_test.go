//go:build sweep

package sandboxed

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

var storms = flag.Int("sweep.storms", 3, "how many seeds the unreliable cloud is run with")

const (
	// shares is how many clusters the kills of a route are dealt among, so that few other kills lie near each.
	shares = 5
	// mostRounds bounds the journeys that are made for points which an earlier one did not pass.
	mostRounds = 3
)

func TestSweepOfEverySideEffect(t *testing.T) {
	t.Parallel()
	found := newCampaign(notice, anywhere)
	before, after, allowance := newCampaign(killBefore, anywhere), newCampaign(killAfter, anywhere), newCampaign(useUpAllowance, needsAllowance)
	campaigns := []*campaign{before, after, allowance}
	t.Run("first", func(t *testing.T) {
		for _, route := range routes {
			found.setOut(t, route, 1)
			before.setOut(t, route, shares)
			after.setOut(t, route, shares)
			allowance.setOut(t, route, 1)
		}
	})
	points := slices.SortedFunc(maps.Keys(found.hits), func(a, b point) int { return strings.Compare(a.String(), b.String()) })
	require.NotEmpty(t, points)
	t.Logf("Side effects:\n%s", strings.Join(each(points, point.String), "\n"))
	for round := 1; round < mostRounds && !t.Failed(); round++ {
		t.Run("again", func(t *testing.T) {
			for _, c := range campaigns {
				for _, route := range routes {
					if missed := slices.DeleteFunc(c.unhit(points, route), byChance); len(missed) > 0 {
						t.Logf("%s has yet to hit %q", c.strike.name, missed)
						c.setOut(t, route, 1)
					}
				}
			}
		})
	}
	t.Logf("Counts:\n%s", countsOf(points, campaigns))
	for _, c := range campaigns {
		unhit := c.unhit(points, slices.Concat(routes...))
		further := slices.DeleteFunc(slices.Collect(maps.Keys(c.hits)), func(p point) bool { return found.hits[p] })
		t.Logf("%s: %d hits. Not in the clean run: %q. Not hit: %q.", c.strike.name, len(c.hits), further, unhit)
		assert.Empty(t, slices.DeleteFunc(unhit, byChance), "points that %q has not hit", c.strike.name)
	}
}

// byChance is true of what a run may have no need of: pods land on other nodes, and the cloud controller deletes Nodes too.
func byChance(p point) bool {
	return strings.HasSuffix(p.what, "/eviction") || strings.HasPrefix(p.what, "DELETE /api/v1/nodes/")
}

// setOut starts that many parallel journeys along a route, each with its own share of the points.
func (c *campaign) setOut(t *testing.T, route []operation, journeys int) {
	for share := range journeys {
		t.Run(fmt.Sprintf("%s/%s/%d", route[0].name, c.strike.name, share), func(t *testing.T) {
			t.Parallel()
			travel(t, route, c.troubleAt(func(p point) bool { return roll(*sweepSeed, p.String())%journeys == share }))
		})
	}
}

func (c *campaign) unhit(points []point, route []operation) []point {
	return slices.DeleteFunc(slices.Clone(points), func(p point) bool {
		return !c.awaits(p) || !slices.ContainsFunc(route, func(op operation) bool { return op.name == p.operation })
	})
}

// countsOf is the table of docs/reliability.md.
func countsOf(points []point, campaigns []*campaign) string {
	var table strings.Builder
	channels := []disturb.Channel{disturb.Cloud, disturb.SSH, disturb.Kubernetes, disturb.S3}
	row := func(title string, belongs func(point) bool) {
		count := func(holds func(point) bool) int {
			return len(slices.DeleteFunc(slices.Clone(points), func(p point) bool { return !belongs(p) || !holds(p) }))
		}
		fmt.Fprintf(&table, "| %s |", title)
		for _, channel := range channels {
			fmt.Fprintf(&table, " %d |", count(func(p point) bool { return p.channel == channel }))
		}
		for _, c := range campaigns {
			fmt.Fprintf(&table, " %d of %d |", count(func(p point) bool { return c.hits[p] }), count(c.aims))
		}
		fmt.Fprintln(&table)
	}
	titles := slices.Concat(each(channels, func(c disturb.Channel) string { return string(c) }), each(campaigns, func(c *campaign) string { return c.strike.name }))
	fmt.Fprintf(&table, "| operation | %s |\n", strings.Join(titles, " | "))
	for _, op := range slices.Concat(routes...) {
		row(op.name, func(p point) bool { return p.operation == op.name })
	}
	row("all", anywhere)
	return table.String()
}

func TestSweepWithAnUnreliableCloud(t *testing.T) {
	t.Parallel()
	for i := range *storms {
		s := newStorm(*sweepSeed + i)
		t.Run(fmt.Sprint("seed ", s.seed), func(t *testing.T) {
			t.Parallel()
			alongEachRoute(t, "routes", func(t *testing.T, route []operation) { travel(t, route, s.disturb) })
			t.Logf("Calls by mishap: %v. %d mishaps were of changes, and %d requests had to be made again.", s.dealt, s.changes, s.askedAgain)
			assert.NotZero(t, s.changes)
		})
	}
}
