package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestTheCostRangesFromEachPoolsLeastToItsMost(t *testing.T) {
	const pool = "pools: [{name: batch, serverTypes: [cx33], locations: [fsn1], autoscale: {min: 1, max: 5}}]\n"
	// A cx33 costs 6, and its public address 1.
	for keys, want := range map[string][2]string{pool: {"93", "121"}, pool + "network: {nat: {enabled: true}}": {"94", "118"}} {
		c := clustertest.Cluster(t, keys)
		c.Nodes, c.Status.Billing.Total = []cluster.Node{{Pool: "batch"}, {Pool: "batch"}, {Pool: "control"}}, clustertest.Monthly(100)
		span := c.PriceRange(clustertest.Catalogue())
		assert.Equal(t, want, [2]string{span.Least.String(), span.Most.String()}, keys)
		assert.Nil(t, c.PriceRange(&cluster.Catalogue{}))
	}
	assert.Nil(t, clustertest.Cluster(t, "").PriceRange(clustertest.Catalogue()))
}
