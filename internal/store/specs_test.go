package store

import (
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

func relabel(c *cluster.Cluster) error {
	c.Generation++
	c.Spec.ControlPlane.Labels = map[string]string{"edit": "n" + strconv.FormatInt(c.Generation, 10)}
	return nil
}

func TestTheNewestSpecsAreKeptUntilTheClusterGoes(t *testing.T) {
	s, _ := populated(t)
	other := shop("one2")
	other.Spec.Name = "other"
	require.NoError(t, s.CreateClusters(NewCluster{Record: other, Secrets: secrets}))
	for range KeptSpecs + 5 {
		_, _, err := s.UpdateClusterAs("ann", "shop", relabel)
		require.NoError(t, err)
	}
	kept, err := s.Specs("one")
	require.NoError(t, err)
	require.Len(t, kept, KeptSpecs)
	oldest := kept[KeptSpecs-1]
	assert.Equal(t, []int64{KeptSpecs + 5, 6}, []int64{kept[0].Generation, oldest.Generation})
	assert.Equal(t, "ann", oldest.By)
	assert.Contains(t, oldest.Diff, "-    edit: n5\n+    edit: n6\n", "the difference outlasts the spec before")
	_, err = s.Spec("one", 5)
	require.ErrorIs(t, err, ErrNotFound)

	require.NoError(t, s.RemoveCluster(&cluster.Farewell{ID: "one", Name: "shop"}))
	for id, count := range map[string]int{"one": 0, "one2": 1} {
		kept, err = s.Specs(id)
		require.NoError(t, err)
		assert.Len(t, kept, count, id)
	}
}

func TestOnlyANewGenerationThatIsStoredEntersTheHistory(t *testing.T) {
	s, _ := populated(t)
	refused := errors.New("refused")
	_, _, err := s.UpdateCluster("shop", func(c *cluster.Cluster) error { return errors.Join(relabel(c), refused) })
	require.ErrorIs(t, err, refused)
	_, _, err = s.UpdateCluster("shop", func(c *cluster.Cluster) error {
		c.Paused = true
		return nil
	})
	require.NoError(t, err)
	kept, err := s.Specs("one")
	require.NoError(t, err)
	assert.Len(t, kept, 1)
}
