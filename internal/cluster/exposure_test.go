package cluster_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func settled(t *testing.T, keys string) *cluster.Cluster {
	c := clustertest.Cluster(t, keys)
	c.SettledGeneration = c.Generation
	return c
}

func TestTheAPIsReachFollowsTheSpecOfASettledCluster(t *testing.T) {
	const three = "controlPlane: {count: 3}\n"
	for keys, want := range map[string]cluster.Reach{
		"":    cluster.ReachOpen,
		three: cluster.ReachOpen,
		"network: {allow: {api: [192.0.2.0/24]}}":                                     cluster.ReachRestricted,
		"network: {allow: {api: [192.0.2.0/24, '::/0']}}":                             cluster.ReachOpen,
		three + "network: {allow: {api: [192.0.2.0/24]}}":                             cluster.ReachRestricted,
		three + "network: {apiBalancers: {public: false}}":                            cluster.ReachPrivate,
		three + "network: {apiBalancers: {public: false}, allow: {api: [0.0.0.0/0]}}": cluster.ReachOpen,
		three + "network: {nat: {enabled: true}}":                                     cluster.ReachOpen,
		"network: {nat: {enabled: true}}":                                             cluster.ReachPrivate,
	} {
		assert.Equal(t, want, settled(t, keys).APIReach(), keys)
	}
	assert.Equal(t, cluster.ReachUnmanaged, (&cluster.Cluster{Spec: cluster.Spec{Provider: cluster.Hosts}}).APIReach())
}

func TestTheAPIIsNotCalledPrivateUntilTheCloudHasMadeItSo(t *testing.T) {
	reachAfter := func(change func(*cluster.Cluster)) cluster.Reach {
		c := settled(t, "controlPlane: {count: 3}\nnetwork: {apiBalancers: {public: false}}")
		c.Balancers = []cluster.Balancer{{Private: true, PublicIP: netip.MustParseAddr("192.0.2.1")}}
		c.Status.Drift = []cluster.Drift{{MendedAt: time.Now()}}
		change(c)
		return c.APIReach()
	}
	assert.Equal(t, cluster.ReachPrivate, reachAfter(func(*cluster.Cluster) {}))
	assert.Equal(t, cluster.ReachOpen, reachAfter(func(c *cluster.Cluster) { c.Balancers[0].Private = false }))
	assert.Equal(t, cluster.ReachUnconfirmed, reachAfter(func(c *cluster.Cluster) { c.Generation++ }))
	assert.Equal(t, cluster.ReachUnconfirmed, reachAfter(func(c *cluster.Cluster) { c.Status.Drift[0].MendedAt = time.Time{} }))
	assert.Equal(t, cluster.ReachUnconfirmed, reachAfter(func(c *cluster.Cluster) { c.Status.Warnings = []cluster.Warning{{Topic: cluster.AboutAccess}} }))
}

func TestWithoutBalancersDNSPointsAtTheNodesThatStay(t *testing.T) {
	c := settled(t, "ingress: {controller: traefik}\naddons: {hcloud-ccm: {enabled: false}, hcloud-csi: {enabled: false}}")
	c.Nodes = []cluster.Node{
		{Address: "stays", Milestone: cluster.Joined}, {Address: "joining", Milestone: cluster.Started},
		{Address: "leaving", Milestone: cluster.Joined, Discarded: true}, {Address: "hidden", Milestone: cluster.Joined, BehindBastion: true},
	}
	assert.Equal(t, []string{"stays"}, c.IngressAddresses())
	c.Spec.Ingress = cluster.Ingress{}
	assert.Empty(t, c.IngressAddresses())
}
