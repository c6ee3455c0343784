package views

import (
	"net/netip"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestTheOverviewCallsTheAPIPrivateOnlyOnceEveryBalancerIs(t *testing.T) {
	c := Cluster{Cluster: clustertest.Cluster(t, "network: {apiBalancers: {locations: [fsn1, nbg1], public: false, port: 443}}")}
	c.SettledGeneration = c.Generation
	c.Balancers = []cluster.Balancer{
		{Private: true, PublicIP: netip.MustParseAddr("192.0.2.1"), PrivateIP: netip.MustParseAddr("10.0.0.2")},
		{Port: 443, PublicIP: netip.MustParseAddr("192.0.2.2"), PrivateIP: netip.MustParseAddr("10.0.0.3")},
	}
	text := textOf(draw(t, traffic(c)))
	assert.Contains(t, text, "Anyone can connect")
	assert.Contains(t, text, "192.0.2.2:443")
	assert.NotContains(t, text, "192.0.2.1")
	assert.Equal(t, "2 API load balancers", c.frontTitle())

	c.Balancers[1].Private = true
	assert.Contains(t, textOf(draw(t, traffic(c))), "Only the private network can connect.")
	assert.Equal(t, "2 private API load balancers", c.frontTitle())

	c.Generation++
	assert.Contains(t, textOf(draw(t, traffic(c))), "Not confirmed")
}

func TestAnAutoscaledPoolCountsWithTheNodesThatItHas(t *testing.T) {
	c := Cluster{Cluster: clustertest.Cluster(t, "controlPlane: {count: 1}\npools: [{name: batch, autoscale: {min: 1, max: 4}}]")}
	assert.Equal(t, "0 of 2", nodesReady(c.Cluster))

	scaled := cluster.Node{Pool: "batch", Autoscaled: true, Phase: cluster.NodeReady}
	c.Nodes = []cluster.Node{scaled, scaled, scaled}
	c.Status.Billing = cluster.Bill{Currency: "EUR", Lines: []cluster.BillLine{{}}}
	c.CostRange = &cluster.CostRange{Least: decimal.NewFromInt(12), Most: decimal.NewFromInt(33)}
	text := textOf(draw(t, overviewTab(Page{}, c)))
	for _, want := range []string{"3 of 4", "3 nodes of 1 to 4", "· autoscaled", "€12.00 to €33.00"} {
		assert.Contains(t, text, want)
	}
}
