package sandboxed

import (
	"context"
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

var sweepSeed = flag.Int("sweep.seed", 1, "chooses the sample of the crash sweep, and the mishaps of the unreliable cloud")

// oneIn picks the same share of the points in every run with the same seed.
func oneIn(n int, s strike) func(point) bool {
	return func(p point) bool { return roll(*sweepSeed, s.name+p.String())%n == 0 }
}

// needsAllowance is true of each change to the cloud, and of some others, since an upgrade makes none.
func needsAllowance(p point) bool { return p.channel == disturb.Cloud || oneIn(10, useUpAllowance)(p) }

var killBeforeOrAfter = strike{"kill", func(j *journey, sender context.Context, p point, carryOut func() bool) bool {
	if oneIn(2, killBefore)(p) {
		return killBefore.land(j, sender, p, carryOut)
	}
	return killAfter.land(j, sender, p, carryOut)
}}

// `make sweep` strikes at every point.
func TestASampleOfKillsDuplicatesLeaksAndLosesNothing(t *testing.T) {
	t.Parallel()
	kills := newCampaign(killBeforeOrAfter, oneIn(8, killBeforeOrAfter))
	alongEachRoute(t, "routes", func(t *testing.T, route []operation) { travel(t, route, kills.troubleAt(anywhere)) })
	t.Logf("%d kills", len(kills.hits))
	assert.NotEmpty(t, kills.hits)
}

func TestAClusterIsMadeAndDeletedWhileAFifthOfTheCallsGoWrong(t *testing.T) {
	t.Parallel()
	s := newStorm(*sweepSeed)
	travel(t, []operation{creation, deletion}, s.disturb)
	assert.Greater(t, len(s.dealt), 1, "no call had a mishap")
}
