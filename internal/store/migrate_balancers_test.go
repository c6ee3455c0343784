package store

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

func TestEveryEarlierFormatsNodesAlreadyHaveWhatThePlannerWants(t *testing.T) {
	for _, fixture := range []string{"format-1", "format-2", "format-3"} {
		all, err := openFixture(t, fixture).Clusters()
		require.NoError(t, err)
		require.NotEmpty(t, all)
		for _, c := range all {
			// Nodes of format 1 have no set-up until the engine's first pass.
			plan.Absorb(c, &plan.Observation{Catalogue: &cluster.Catalogue{}})
			assert.Empty(t, c.Spec.Validate(), "%s of %s", c.Name(), fixture)
			assert.Equal(t, c.Spec.HasBalancer(), c.Fronted(), "%s of %s", c.Name(), fixture)
			for _, n := range c.Nodes {
				assert.Equal(t, plan.SetupFor(c, &n, n.Setup.Join), n.Setup, "%s of %s", n.Name, fixture)
			}
		}
	}
}

func TestFormatThreeKeepsItsClustersAndHostsAndGainsSecrets(t *testing.T) {
	s := openFixture(t, "format-3")
	all, err := s.Clusters()
	require.NoError(t, err)
	require.Len(t, all, 3)
	for _, c := range all {
		assert.Equal(t, cluster.Ready, c.Status.Phase)
		assert.Len(t, c.Nodes, c.Spec.NodeCount())
		_, err = s.ClusterSecrets(c.ID)
		require.NoError(t, err)
		history, err := s.Specs(c.ID)
		require.NoError(t, err)
		assert.Equal(t, c.Spec, history[0].Spec)
	}
	home, shop, solo := all[0], all[1], all[2]
	assert.Equal(t, []cluster.Balancer{{Name: "shop-99zt6-api", PublicIP: netip.MustParseAddr("127.64.0.2"), PrivateIP: netip.MustParseAddr("10.0.0.2")}}, shop.Balancers)
	assert.Equal(t, "127.64.0.2:6443", shop.Endpoint())
	assert.Equal(t, netip.MustParseAddr("10.0.0.2"), shop.Members("web")[0].Setup.Join)
	assert.Empty(t, solo.Balancers)
	assert.Equal(t, "attic.sandbox.test:6443", home.Endpoint())

	secret, err := s.HostSecret("rack", "attic")
	require.NoError(t, err)
	assert.Equal(t, "not a real password", secret.Password)
	saveSecret(t, s, cluster.DefaultTeam, "a value")
}

// The sandbox that made the fixtures gave a balancer no IPv6 address, and every server there has the present one.
func TestABalancerKeepsEachOfItsAddressesAndAServerThoseThatItWasGiven(t *testing.T) {
	const addresses = `{"publicIP": "192.0.2.1", "publicIPv6": "2001:db8::1", "privateIP": "10.0.0.2"}`
	s, _ := populated(t)
	require.NoError(t, s.db.Update(func(tx *bolt.Tx) error {
		require.NoError(t, clusters.bucket(tx).Put([]byte("shop"), []byte(`{
			"id": "bcdfghjk", "spec": {"name": "shop"}, "generation": 9007199254740993, "balancer": `+addresses+`,
			"nodes": [
				{"role": "control-plane", "setup": {"balancer": `+addresses+`}},
				{"setup": {"settings": "digest", "balancer": {"publicIP": "192.0.2.9"}}},
				{"name": "planned"}
			]}`)))
		return listBalancers(tx)
	}))
	c, err := s.Cluster("shop")
	require.NoError(t, err)
	assert.EqualValues(t, 9007199254740993, c.Generation)
	require.Len(t, c.Balancers, 1)
	assert.Equal(t, c.Prefix()+"-api", c.Balancers[0].Name)
	assert.Len(t, c.Balancers[0].Addresses(), 3)
	assert.Equal(t, plan.SetupFor(c, &c.Nodes[0], netip.Addr{}).Balancers, c.Nodes[0].Setup.Balancers)
	assert.Equal(t, cluster.Setup{Settings: "digest", Balancers: "192.0.2.9"}, c.Nodes[1].Setup)
	assert.Equal(t, cluster.Node{Name: "planned"}, c.Nodes[2])
}
