package service

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
)

var serverStates = map[rune]engine.ServerState{
	'H': {Reachable: true, HasData: true, Running: true, APIReady: true},
	'R': {Reachable: true, HasData: true, Running: true},
	'S': {Reachable: true, HasData: true},
	'E': {Reachable: true},
	'?': {},
	'X': {Gone: true},
}

// surveyed names servers a, b, c and so on: Healthy, Running, Stopped, Empty, silent (?) or gone (X).
func surveyed(states string) []Server {
	var servers []Server
	for i, letter := range states {
		server := Server{ServerState: serverStates[letter]}
		server.Name = string(rune('a' + i))
		servers = append(servers, server)
	}
	return servers
}

func TestTheGuideRecommendsWhatLosesLeast(t *testing.T) {
	stored := cluster.Snapshot{ID: "stored", TakenAt: now().Add(-time.Hour), Key: "key"}
	local := cluster.Snapshot{ID: "local", TakenAt: now(), Node: "a"}
	for states, want := range map[string]Way{
		"HH?": "", "R??": MendServers, "R?X": MendServers, "S": MendServers, "???": MendServers,
		"RXX": UseSurvivor, "SXX": UseSurvivor, "REE": UseSurvivor, "RRR": UseSurvivor,
		"?XX": RestoreSnapshot, "XXX": RestoreSnapshot, "X": RestoreSnapshot,
	} {
		assert.Equal(t, want, advise(surveyed(states), []cluster.Snapshot{stored, local}).Recommended, states)
	}
	assert.Empty(t, advise(surveyed("?XX"), []cluster.Snapshot{local}).Recommended, "the only copy is out of reach")
	assert.Equal(t, "local", adviseSnapshot(surveyed("RXX"), []cluster.Snapshot{stored, local}).Snapshot.ID)
	assert.Equal(t, []string{"c", "a"}, adviseSurvivor(surveyed("SXRXE")).Servers)
}

func TestARestoreNeedsEachSilentServerNamed(t *testing.T) {
	c, lost := &cluster.Cluster{ID: "now"}, surveyed("X??")
	lost[1].LocalVolumes = []string{"shop/orders"}
	p := RestorePreview{Lost: lost}
	assert.Contains(t, p.consequences(c, lost), "b does not answer. It is deleted, and a new machine takes its place. Its local volumes are lost: shop/orders.")

	both := []string{"b", "c"}
	require.ErrorContains(t, p.checkConsent(c, RestoreRequest{Abandon: both}), "needs a confirmation")
	require.ErrorContains(t, p.checkConsent(c, RestoreRequest{Abandon: both[:1], Confirmed: true}), "No answer comes from c.")
	require.ErrorContains(t, p.checkConsent(c, RestoreRequest{Abandon: both, Confirmed: true, ClusterID: "earlier"}), "newer cluster")
	assert.NoError(t, p.checkConsent(c, RestoreRequest{Abandon: both, Confirmed: true}))
}
