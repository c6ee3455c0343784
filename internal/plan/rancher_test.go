package plan_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

func TestRanchersNameOutlastsTheNodeThatItWasMadeFrom(t *testing.T) {
	c := clustertest.Cluster(t, "ingress: {controller: traefik}\naddons: {hcloud-ccm: {enabled: false}, cert-manager: {enabled: true}, rancher: {enabled: true}}")
	standsAt := func(address string) string {
		c.Nodes = []cluster.Node{{
			Name: "control-" + address, Pool: cluster.ControlPool, Role: cluster.RoleControlPlane, Milestone: cluster.Joined, PublicIP: netip.MustParseAddr(address),
		}}
		c.SettledGeneration = c.Generation
		plan.Absorb(c, &plan.Observation{})
		plan.Report(c, &plan.Observation{}, nil)
		return c.RancherHostname()
	}
	warned := func() bool {
		return slices.ContainsFunc(c.Status.Warnings, func(w cluster.Warning) bool { return w.Topic == cluster.AboutRancher })
	}
	assert.Equal(t, "rancher.192.0.2.1.sslip.io", standsAt("192.0.2.1"))
	assert.False(t, warned())
	assert.Equal(t, "rancher.192.0.2.1.sslip.io", standsAt("192.0.2.2"))
	assert.True(t, warned())

	c.Spec.Addons.Rancher.Hostname = "rancher.example.com"
	assert.Equal(t, "rancher.example.com", standsAt("192.0.2.2"))
	assert.False(t, warned())
}
