package plan_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

func office() cloud.Resource {
	return cloud.Resource{Kind: cloud.Network, ID: "7", Name: "office", Range: netip.MustParsePrefix("10.0.0.0/16"), Zones: []string{"eu-central"}, Addresses: 253}
}

func TestAnExistingNetworkThatCannotServeIsRefusedWithTheReason(t *testing.T) {
	spec := clustertest.Spec(t, "controlPlane: {count: 3}\nnetwork: {existing: 7}")
	check := func(network cloud.Resource) error {
		return plan.CheckExisting(&cluster.Cluster{}, &spec, clustertest.Catalogue(), cloud.Listing{Known: true, Resources: cloud.Resources{network}}).Err()
	}
	require.NoError(t, check(office()))
	justEnough := office()
	justEnough.MTU = spec.Can().MTU
	require.NoError(t, check(justEnough))
	for words, spoil := range map[string]func(*cloud.Resource){
		"deletes it with that cluster":      func(r *cloud.Resource) { r.Owner = "another" },
		"no subnet for servers":             func(r *cloud.Resource) { r.Zones = nil },
		"has an MTU of 1449":                func(r *cloud.Resource) { r.MTU = 1449 },
		"holds 3 members":                   func(r *cloud.Resource) { r.Addresses = 3 },
		"has 97, so there is no room for 4": func(r *cloud.Resource) { r.Users = make([]cloud.Ref, 97) },
	} {
		network := office()
		spoil(&network)
		assert.ErrorContains(t, check(network), words)
	}
}

func TestWhatTheSpecNamesAsExistingIsNeverMade(t *testing.T) {
	w := newWorld(t, "controlPlane: {placementGroup: spread}\nnetwork: {existing: office}")
	for _, step := range w.pass() {
		w.take(step)
	}
	assert.Equal(t, []string{"Looking for the network office", "Looking for the placement group spread"}, titles(w.pass()))

	w.edit("network: {existing: office}")
	assert.Contains(t, titles(w.pass()), "Creating placement group control-1")
}

func TestABalancerInASharedNetworkIsReportedAndLeftUnlessItsServiceWasSeen(t *testing.T) {
	c := clustertest.Cluster(t, "network: {existing: office}")
	c.Founded, c.NetworkID, c.ServiceUIDs = true, "7", []string{"seen"}
	balancer := func(uid string) cloud.Resource {
		return cloud.Resource{Kind: cloud.Balancer, ID: uid, Name: uid, ServiceUID: uid, CreatedAt: now, Links: []cloud.Link{{NetworkID: "7"}}}
	}
	theirs := balancer("theirs")
	theirs.TargetIDs = []string{"9"}
	estate := plan.Settle(c, cloud.Listing{Known: true, Resources: cloud.Resources{
		office(), balancer("seen"), balancer("unseen"), theirs, {Kind: cloud.Machine, ID: "9", Owner: "another"},
	}}, cluster.DeleteVolumes)
	assert.Equal(t, cloud.Resources{balancer("seen")}, estate.Doomed)
	require.Len(t, estate.Left, 1)
	assert.Equal(t, "unseen", estate.Left[0].Name)
}

func TestAReplacementNeedsRoomInAnExistingGroupAndOtherEditsNeedNoListing(t *testing.T) {
	w := ready(t, "")
	w.Spec.ControlPlane.PlacementGroup = "spread"
	w.add(cloud.Resource{Kind: cloud.PlacementGroup, Name: "spread", Users: make([]cloud.Ref, 10)})
	protected := clustertest.Spec(t, "protect: true\ncontrolPlane: {placementGroup: spread}")
	assert.False(t, plan.NeedsExisting(w.Cluster, &protected))

	larger := clustertest.Spec(t, "controlPlane: {placementGroup: spread, serverTypes: [cx33]}")
	require.True(t, plan.NeedsExisting(w.Cluster, &larger))
	assert.ErrorContains(t, plan.CheckExisting(w.Cluster, &larger, w.catalogue, w.listing()).Err(), "no room for 1 more")
}

func TestASpecThatIsMadeExplicitTakesNoNetworkOrGroupFromATemplate(t *testing.T) {
	spec := clustertest.Spec(t, "")
	explicit := spec.Explicit()
	assert.Equal(t, []string{"none", "none"}, []string{explicit.Network.Existing, explicit.ControlPlane.PlacementGroup})
	assert.Equal(t, spec.Network, explicit.WithDefaults().Network)
}

func TestANodeIsOrderedIntoTheSubnetworkOfItsOwnRegionStraightAfterItIsNamed(t *testing.T) {
	spec := new(clustertest.Written(t, "provider: gce\nnetwork: {existing: default, subnetwork: default}")).WithDefaults()
	spec.FillFrom(clustertest.LargeCloud())
	c := &cluster.Cluster{ID: "abcde12345", Spec: spec}
	subnetwork := func(region string) cloud.Resource {
		return cloud.Resource{Kind: cloud.Subnetwork, ID: region, Name: "default", Location: region, Links: []cloud.Link{{NetworkID: "default"}}}
	}
	listing := cloud.Listing{Known: true, Resources: cloud.Resources{
		{Kind: cloud.Network, ID: "default", Name: "default"}, subnetwork("eastasia"), subnetwork("westeurope"),
	}}
	require.Empty(t, plan.Staff(c, &plan.Observation{Cloud: listing, Catalogue: clustertest.LargeCloud()}, plan.Chance{
		Suffix: func() string { return cluster.RandomName(cluster.NodeSuffixLength) }, HostKey: func(name string) string { return name },
	}))
	order, _ := plan.MachineOrder(c, &c.Nodes[0], listing)
	assert.Equal(t, "westeurope", order.Subnetwork.Location)
}
