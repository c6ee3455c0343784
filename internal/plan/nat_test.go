package plan_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

func behindNAT(serverType string) string {
	return "network: {nat: {enabled: true, locations: fsn1, serverTypes: " + serverType + "}}"
}

func withNAT(t *testing.T) *cluster.Cluster {
	c := clustertest.Cluster(t, behindNAT("cx23"))
	c.NAT = &cluster.Node{Name: "nat", Pool: cluster.NATPool, Role: cluster.RoleNAT, MachineID: "1", Choice: cluster.Choice{ServerType: "cx23", Location: "fsn1"}}
	return c
}

func TestTheNATMachineIsNotGivenUpForOneThatIsSoldOut(t *testing.T) {
	c, next, catalogue := withNAT(t), clustertest.Spec(t, behindNAT("cx33")), clustertest.Catalogue()
	require.NoError(t, plan.CheckZone(c, &next, catalogue).Err())
	require.Len(t, plan.Destruction(c, &next), 1)

	dearer, _ := catalogue.ServerType("cx33")
	for i := range dearer.Offers {
		dearer.Offers[i].InStock = false
	}
	assert.ErrorContains(t, plan.CheckZone(c, &next, catalogue).Err(), "sold out")
}

func TestRetryGivesTheNATMachineAnotherChance(t *testing.T) {
	c := withNAT(t)
	c.NAT.Replaces = plan.MostReplacements
	plan.Resume(c, now)
	assert.Zero(t, c.NAT.Replaces)
}

func TestDeletingTakesOnlyTheClustersRoutesOutOfAnExistingNetwork(t *testing.T) {
	w := newWorld(t, "network: {existing: office, cni: {plugin: cilium, routing: native}}")
	route := func(destination, gateway string) cloud.Route {
		return cloud.Route{Destination: netip.MustParsePrefix(destination), Gateway: netip.MustParseAddr(gateway)}
	}
	network, own := office(), route("10.0.129.0/24", "10.0.0.2")
	network.Routes = []cloud.Route{route("10.0.128.0/24", "10.0.0.9"), route("192.168.0.0/24", "10.0.0.2"), route("0.0.0.0/0", "10.0.0.9"), own}
	w.resources = cloud.Resources{network, {Kind: cloud.Machine, ID: "9", Owner: "another", Links: []cloud.Link{{NetworkID: "7", IP: network.Routes[0].Gateway}}}}
	w.Founded, w.NetworkID = true, "7"
	w.askToDelete(cluster.DeleteVolumes)
	w.Deletion.Recounted = true

	steps := w.pass()
	require.Len(t, steps, 1)
	assert.Equal(t, own, steps[0].Route)
	w.resources[0].Routes = slices.Delete(network.Routes, 3, 4)
	assert.Equal(t, plan.Finish, w.pass()[0].Action)
}
