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
