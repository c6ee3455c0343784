package azure

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

func (r *rig) readCatalogue() (catalogue *cluster.Catalogue, types []string) {
	catalogue, err := r.Catalogue(r.ctx)
	require.NoError(r.t, err)
	for _, t := range catalogue.ServerTypes {
		types = append(types, t.Name)
	}
	return catalogue, types
}

func (r *rig) catalogueIn(later time.Duration) *cluster.Catalogue {
	catalogue, err := r.catalogueAt(r.ctx, time.Now().Add(later))
	require.NoError(r.t, err)
	return catalogue
}

func TestTheCatalogueHasTheSizesThatWorkAtTheirPlainPrices(t *testing.T) {
	r := newRig(t)
	catalogue, types := r.readCatalogue()
	assert.Equal(t, []string{
		"standard_b1s", "standard_b2s", "standard_d2as_v5", "standard_d2ps_v5", "standard_d2s_v5", "standard_ds2_v2",
		"standard_d4as_v5", "standard_d4s_v5", "standard_d8s_v5", "standard_e2s_v6",
	}, types)
	assert.Equal(t, "USD", catalogue.Currency)
	assert.Equal(t, []string{"westeurope-1", "westeurope-2", "westeurope-3"}, catalogue.LocationsIn("westeurope"))
	assert.Equal(t, []string{"northcentralus"}, catalogue.LocationsIn("northcentralus"))

	offer := func(serverType, location string) cluster.Offer {
		found, offered := catalogue.Offer(serverType, location)
		require.True(t, offered)
		return found
	}
	assert.Equal(t, "0.12", offer("standard_d2s_v5", "westeurope-2").Price.Hourly.String())
	assert.Equal(t, "73", offer("standard_d2s_v5", "northcentralus").Price.Monthly.String())
	assert.Equal(t, "0.192", offer("standard_d2s_v5", "northcentralus").WindowsPrice.Hourly.String())
	assert.Equal(t, "0.18", offer("standard_d4as_v5", "northcentralus").Price.Hourly.String())
	assert.Equal(t, "0.364", offer("standard_d4as_v5", "northcentralus").WindowsPrice.Hourly.String())
	assert.True(t, offer("standard_d2ps_v5", "westeurope-1").WindowsPrice.Unknown)
	assert.True(t, offer("standard_e2s_v6", "westeurope-1").Price.Unknown)
	assert.True(t, offer("standard_d8s_v5", "westeurope-2").InStock)
	assert.False(t, offer("standard_d8s_v5", "westeurope-3").InStock)
	assert.Equal(t, time.Date(2028, time.May, 1, 0, 0, 0, 0, time.UTC), offer("standard_ds2_v2", "westeurope-1").RetiresAt)

	location := catalogue.Locations[0]
	assert.Equal(t, "Netherlands", location.City)
	assert.Equal(t, "3.65", location.IPv4.Monthly.String())
	assert.Equal(t, "12", location.DiskPrice(33).Monthly.String())

	account := r.account
	account.Currency, account.Regions = "EUR", []string{"eastus"}
	r.connect(account)
	catalogue, _ = r.readCatalogue()
	assert.Equal(t, "0.09", offer("standard_d2s_v5", "eastus-1").Price.Hourly.String())
	assert.False(t, offer("standard_d8s_v5", "eastus-1").InStock)
}

func TestWithoutThePriceListPricesAreUnknownOrAsLastRead(t *testing.T) {
	r := newRig(t)
	down := disturb.Request{Effect: disturb.Refuse, Path: "/retail/prices", Count: -1}
	r.disturb(down)
	catalogue, types := r.readCatalogue()
	assert.Equal(t, []string{"standard_b1s", "standard_b2s", "standard_ds2_v2"}, types[:3])
	assert.True(t, catalogue.ServerTypes[0].Offers[0].Price.Unknown)
	assert.True(t, catalogue.Locations[0].IPv4.Unknown)
	assert.True(t, catalogue.Locations[0].DiskPrice(30).Unknown)
	assert.WithinDuration(t, time.Now().Add(pricesRetry), r.catalogue.pricesDue, patience)

	r.project.Clear()
	priced := r.catalogueIn(pricesRetry)
	assert.False(t, priced.ServerTypes[0].Offers[0].Price.Unknown)

	r.disturb(down)
	assert.Equal(t, priced, r.catalogueIn(pricesRetry+pricesFor))
}

func TestOnlyTheRegionThatWasTurnedAwayIsPricedAgain(t *testing.T) {
	r := newRig(t)
	unpriced := func(catalogue *cluster.Catalogue) map[string]bool {
		regions := map[string]bool{}
		for _, location := range catalogue.Locations {
			if location.IPv4.Unknown {
				regions[location.Zone] = true
			}
		}
		return regions
	}
	r.disturb(disturb.Request{Effect: disturb.Refuse, Status: http.StatusTooManyRequests, Path: "/retail/prices"})
	require.Len(t, unpriced(r.catalogueIn(0)), 1)
	pagesIn := func(later time.Duration) (pages int) {
		before := len(r.project.Calls())
		assert.Empty(t, unpriced(r.catalogueIn(later)))
		for _, call := range r.project.Calls()[before:] {
			if strings.Contains(call.Path, "/retail/prices") {
				pages++
			}
		}
		return pages
	}
	assert.Less(t, pagesIn(pricesRetry), pagesIn(pricesRetry+pricesFor))
}
