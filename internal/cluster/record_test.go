package cluster_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestOnlyAMachineWithNothingToLoseIsReplaceable(t *testing.T) {
	replaceable := func(role cluster.Role, reached cluster.Milestone, founded bool) bool {
		return (&cluster.Cluster{Founded: founded}).Replaceable(&cluster.Node{Role: role, Milestone: reached, MachineID: "1"})
	}
	assert.True(t, replaceable(cluster.RoleWorker, cluster.Configured, true))
	assert.True(t, replaceable(cluster.RoleWorker, cluster.Started, true), "it has never been Ready, so no pod has run there")
	assert.False(t, replaceable(cluster.RoleWorker, cluster.Joined, true))
	assert.True(t, replaceable(cluster.RoleControlPlane, cluster.Installed, true))
	assert.True(t, replaceable(cluster.RoleControlPlane, cluster.Configured, false))
	assert.False(t, replaceable(cluster.RoleControlPlane, cluster.Configured, true), "it may be an etcd member")
}

func TestGrantsAreBoundedForEachPerson(t *testing.T) {
	var c cluster.Cluster
	now := time.Now()
	c.AddGrant(cluster.Grant{ID: "other", User: "b", Expires: now.Add(time.Second)})
	for i := range 150 {
		c.AddGrant(cluster.Grant{ID: strconv.Itoa(i), User: "a", Expires: now.Add(time.Duration(150-i) * time.Minute)})
	}
	assert.Len(t, c.Grants, 101)
	assert.Equal(t, []string{"a", "b"}, c.Grantees(now))
	assert.Equal(t, []string{"a"}, c.Grantees(now.Add(149*time.Minute)), "the longest grant is kept")
}

func TestLengthsOfTime(t *testing.T) {
	for text, want := range map[string]time.Duration{"30m": 30 * time.Minute, "7d": 168 * time.Hour, "1D 12h": 36 * time.Hour} {
		got, err := cluster.ParseDuration(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "8", "0d", "-1h", "1d-1h", "9999d2562047h", "soon"} {
		_, err := cluster.ParseDuration(text)
		assert.Error(t, err, text)
	}
}
