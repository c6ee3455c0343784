package inventory

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cloud"
)

func TestOwnChangesOutrankAListingThatBeganEarlier(t *testing.T) {
	inv := New(Source{Watched: []cloud.Kind{cloud.Network}})
	made, deleted := cloud.Resource{Kind: cloud.Network, ID: "made"}, cloud.Resource{Kind: cloud.Network, ID: "deleted"}
	began := time.Now().Add(-time.Second)
	inv.Put(made)
	inv.Remove(deleted)
	inv.with(cloud.Network, func(s *shelf) { s.replace(cloud.Resources{deleted}, began) })
	assert.Equal(t, cloud.Resources{made}, inv.Listing().Resources)
}

func TestAnAcceptedDeleteIsTrustedForAsLongAsTheProviderTakes(t *testing.T) {
	inv := New(Source{Watched: []cloud.Kind{cloud.Group}, ExtraDeleteTime: 15 * time.Minute})
	inv.Put(cloud.Resource{Kind: cloud.Group, ID: "stays", State: cloud.Deleting})
	stateAfter := func(wait time.Duration) cloud.State {
		inv.with(cloud.Group, func(s *shelf) {
			s.replace(cloud.Resources{{Kind: cloud.Group, ID: "stays", State: cloud.Available}}, time.Now().Add(wait))
		})
		return inv.Listing().Resources[0].State
	}
	assert.Equal(t, cloud.Deleting, stateAfter(19*time.Minute))
	assert.Equal(t, cloud.Available, stateAfter(21*time.Minute))
}
