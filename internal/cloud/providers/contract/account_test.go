package contract

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func has[Part any](provider cloud.Provider) bool {
	_, ok := provider.(Part)
	return ok
}

func TestAProviderVerifiesWithoutATraceAndHasThePartOfEachCapability(t *testing.T) {
	onEveryProvider(t, func(s *site) {
		require.NoError(s, s.Verify(s.ctx))
		assert.Empty(s, s.held())
		assert.Empty(s, s.recount().Where(func(r cloud.Resource) bool { return r.Owner != "" }))

		assert.Equal(s, s.can.Network, has[cloud.Builder](s.Provider), "Builder")
		assert.Equal(s, s.can.Routes, has[cloud.Router](s.Provider), "Router")
		assert.Equal(s, s.can.KeyResource, has[cloud.KeyKeeper](s.Provider), "KeyKeeper")
		assert.Equal(s, s.can.PlacementGroups, has[cloud.Placer](s.Provider), "Placer")
		assert.Equal(s, s.can.Balancer, has[cloud.Fronter](s.Provider), "Fronter")
		assert.Equal(s, s.can.Windows, has[cloud.Scripter](s.Provider), "Scripter")
	})
}

func TestCredentialsThatCannotBuildAreRefused(t *testing.T) {
	onClouds(t, func(s *site, g cloudGround) {
		g.inject(s.T, standin.Faults{ReadOnly: true})
		require.ErrorIs(s, s.open().Verify(s.ctx), cloud.ErrCredentials, "read-only")
		g.Clear()

		s.recount()
		g.inject(s.T, standin.Faults{Revoked: true})
		err := s.open().Verify(s.ctx)
		require.ErrorIs(s, err, cloud.ErrCredentials, "revoked")
		assert.NotContains(s, err.Error(), s.credentials.Token)
		listing, err := s.Recount(s.ctx)
		require.ErrorIs(s, err, cloud.ErrCredentials, "revoked while in use")
		assert.False(s, listing.Known)
		g.Clear()
		s.recount()
	})
}

func TestAWrongSecretIsRefusedAndNotRepeated(t *testing.T) {
	onClouds(t, func(s *site, _ cloudGround) {
		const wrong = "not-the-secret"
		if strings.HasPrefix(s.credentials.Token, "{") {
			// A key file that is well formed, for an account that does not exist.
			s.credentials.Token = strings.Replace(s.credentials.Token, "@", "-gone@", 1)
		} else {
			s.credentials.Token = wrong
		}
		err := s.open().Verify(s.ctx)
		require.ErrorIs(s, err, cloud.ErrCredentials)
		assert.NotContains(s, err.Error(), wrong)
		assert.NotContains(s, err.Error(), "PRIVATE KEY")
	})
}

func TestACatalogueHasWhatASpecNeeds(t *testing.T) {
	onEveryProvider(t, func(s *site) {
		catalogue := s.catalogue()
		if s.can.Inventory {
			assert.Len(s, catalogue.Hosts, 2)
			assert.Empty(s, catalogue.ServerTypes)
			return
		}
		assert.Len(s, catalogue.Currency, 3)
		require.NotEmpty(s, catalogue.Locations)
		for _, location := range catalogue.Locations {
			assert.Equal(s, strings.ToLower(location.Name), location.Name)
			assert.NotEmpty(s, location.Zone, location.Name)
			assert.Equal(s, s.can.Balancer, location.BalancerType != "", location.Name)
		}
		require.NotEmpty(s, catalogue.ServerTypes)
		for _, serverType := range catalogue.ServerTypes {
			checkServerType(s, catalogue, serverType)
		}
		image, offered := catalogue.Image("ubuntu-24.04", cluster.ArchX86)
		assert.True(s, offered && image.Default, "Ubuntu 24.04 is the default")
	})
}

func checkServerType(s *site, catalogue *cluster.Catalogue, serverType cluster.ServerType) {
	name := serverType.Name
	assert.Equal(s, strings.ToLower(name), name)
	assert.Positive(s, serverType.Cores, name)
	assert.Positive(s, serverType.MemoryGB, name)
	assert.True(s, serverType.DiskGB > 0 || s.can.LeastDiskGB > 0, "%s has no disk", name)
	_, bootable := catalogue.Image("ubuntu-24.04", serverType.Arch)
	assert.True(s, bootable, "no image suits %s", name)
	for _, offer := range serverType.Offers {
		_, listed := catalogue.Location(offer.Location)
		assert.True(s, listed, "%s is offered in %s", name, offer.Location)
		assert.NotEqual(s, offer.Price.Unknown, offer.Price.Monthly.IsPositive(), "%s in %s needs a price, or to say that it has none", name, offer.Location)
	}
}
