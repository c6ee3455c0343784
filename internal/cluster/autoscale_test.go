package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestEachFaultOfAnAutoscaledPoolIsReportedAtItsField(t *testing.T) {
	bounds := func(keys string) string { return "pools: [{name: a, autoscale: {" + keys + "}}]\n" }
	beside := func(keys string) string { return "pools: [{name: a, autoscale: {max: 3}, " + keys + "}]" }
	assertRefusals(t, []refusal{
		{bounds("min: 1"), "pools[0].autoscale.max", "may grow to"},
		{bounds("max: 0"), "pools[0].autoscale.max", "1 to 99"},
		{bounds("max: 2000000000"), "pools[0].autoscale.max", "1 to 99"},
		{bounds("min: 4, max: 3"), "pools[0].autoscale.min", "0 to 3"},
		{bounds("min: -1, max: 3"), "pools[0].autoscale.min", "0 to 3"},
		{bounds("max: 97") + threeServers, "pools[0].autoscale.max", "101 servers and load balancers with every pool at its largest"},
		{bounds("max: 4") + "network: {pods: 10.42.0.0/22}", "network.pods", "room for 4 nodes, not 5"},
		{beside("count: 2"), "pools[0].count", "autoscaler decides"},
		{beside("placementGroup: mine"), "pools[0].placementGroup", "no placement group"},
		{beside("serverTypes: [cx23, cx33]"), "pools[0].serverTypes", "one server type"},
		{beside("locations: [fsn1, nbg1]"), "pools[0].locations", "one location"},
		{bounds("max: 3") + noController, "pools[0].autoscale", "Switch addons.hcloud-ccm on"},
		{bounds("max: 3") + threeServers + "network: {apiBalancers: {enabled: false}}", "pools[0].autoscale", "Give the API a load balancer"},
		{bounds("max: 3") + "controlPlane: {taints: 'CriticalAddonsOnly:NoExecute'}", "controlPlane.taints", "the autoscaler and other add-ons"},
		{bounds("max: 3") + "name: " + strings.Repeat("a", 39), "pools[0].name", "by 1."},
		{bounds("max: 3") + onHosts, "pools[0].autoscale", "cannot add existing hosts"},
		{"controlPlane: {autoscale: {max: 3}}", "controlPlane.autoscale", "Only a pool"},
	})
	for _, keys := range []string{bounds("max: 3") + "name: " + strings.Repeat("a", 38), bounds("min: 96, max: 96") + threeServers} {
		_, problems := check(t, named(keys))
		assert.Empty(t, problems, keys)
	}
}

func TestAnAutoscaledPoolGetsOneTypeAndLocationThatAreInStock(t *testing.T) {
	const keys = "template: production\npools: [{name: workers, autoscale: {max: 5}}]"
	for soldOut, want := range map[string]string{
		"":                              "[cx33] [fsn1]",
		"cx33@fsn1":                     "[cx33] [nbg1]",
		"cx33@fsn1 cx33@nbg1 cx33@hel1": "[cpx32] [fsn1]",
	} {
		spec, _ := check(t, named(keys))
		spec.FillFrom(clustertest.Catalogue(strings.Fields(soldOut)...))
		pool := spec.Pools[0]
		assert.Equal(t, want, fmt.Sprint(pool.ServerTypes, pool.Locations), soldOut)
		assert.Equal(t, []*int{nil, new(0)}, []*int{pool.Count, pool.Autoscale.Min})
		assert.Equal(t, []int{3, 8}, []int{spec.NodeCount(), spec.MostNodes()})
		assert.False(t, spec.ServersReserved(), "the autoscaler needs somewhere to run")
	}

	edited := clustertest.Written(t, keys)
	edited.Inherit(new(clustertest.Spec(t, "template: production")))
	assert.Equal(t, "[cx33] [fsn1]", fmt.Sprint(edited.Pools[0].ServerTypes, edited.Pools[0].Locations), "a pool that had several keeps the first")
}
