package outputs_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/outputs"
)

func TestEachCloudGivesItsUserAndItsOwnNames(t *testing.T) {
	t.Parallel()
	describe := func(keys string) (outputs.Outputs, string) {
		c := &cluster.Cluster{ID: clustertest.ID, Spec: new(clustertest.Written(t, keys)).WithDefaults()}
		c.Nodes = []cluster.Node{{Name: "a", Pool: "control", Role: cluster.RoleControlPlane, PublicIP: netip.MustParseAddr("203.0.113.7")}}
		return outputs.Describe(c, nil), c.Prefix()
	}

	azure, prefix := describe("provider: azure")
	assert.Equal(t, prefix, azure.ResourceGroup)
	assert.Empty(t, azure.Network.Tags)
	assert.Equal(t, []outputs.SubnetOutput{{Range: "10.0.0.0/24", For: []string{"control-plane", "worker"}}}, azure.Network.Subnets)

	gce, prefix := describe("provider: gce")
	assert.Equal(t, []any{"", prefix, []string{prefix}}, []any{gce.ResourceGroup, gce.Network.Subnetwork, gce.Network.Tags})
	assert.Equal(t, "10.0.0.0/16", gce.Network.Subnets[0].Range)
	shared, _ := describe("provider: gce\nnetwork: {existing: office, subnetwork: apps, range: 10.8.0.0/20}")
	assert.Equal(t, []string{"apps", "10.8.0.0/20"}, []string{shared.Network.Subnetwork, shared.Network.Subnets[0].Range})

	for _, o := range []outputs.Outputs{azure, gce} {
		assert.Equal(t, []string{"203.0.113.7"}, o.Nodes[0].PublicAddresses)
		assert.Equal(t, "ubuntu@203.0.113.7:22", o.Nodes[0].SSH.String())
		assert.Regexp(t, `ansible_user: "ubuntu"\s+ansible_become: true`, string(written(t, o, outputs.Ansible)))
	}
}
