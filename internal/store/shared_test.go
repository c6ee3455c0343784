package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestASharedRecordIsDecodedOnceAndFollowsEveryWrite(t *testing.T) {
	s, _ := populated(t)
	current := func() *cluster.Cluster {
		c, err := s.SharedCluster("shop")
		require.NoError(t, err)
		all, err := s.SharedClusters()
		require.NoError(t, err)
		require.Len(t, all, 1)
		require.Same(t, c, all[0])
		return c
	}
	first := current()
	require.NoError(t, s.AppendLog("one", cluster.LogLine{Text: "another bucket"}))
	assert.Same(t, first, current())

	_, _, err := s.UpdateCluster("shop", func(c *cluster.Cluster) error { c.Paused = true; return nil })
	require.NoError(t, err)
	assert.True(t, current().Paused)
	assert.False(t, first.Paused, "who holds the earlier record sees no change")

	require.NoError(t, s.RemoveCluster(&cluster.Farewell{ID: "one", Name: "shop"}))
	_, err = s.SharedCluster("shop")
	require.ErrorIs(t, err, ErrNotFound)
	ends, err := s.AuthoritiesExpire([]*cluster.Cluster{first})
	require.NoError(t, err)
	assert.Equal(t, []time.Time{{}}, ends)

	require.NoError(t, s.CreateClusters(NewCluster{Record: shop("two"), Secrets: secrets}))
	assert.Equal(t, "two", current().ID)
}

func TestRecordsOfRemovedClustersDoNotPileUpInMemory(t *testing.T) {
	s, _ := populated(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		c := shop(name)
		c.Spec.Name = name
		require.NoError(t, s.CreateClusters(NewCluster{Record: c, Secrets: secrets}))
		_, err := s.SharedClusters()
		require.NoError(t, err)
		require.Len(t, s.shared.clusters.entries, 2)
		require.NoError(t, s.RemoveCluster(&cluster.Farewell{ID: name, Name: name}))
	}
}
