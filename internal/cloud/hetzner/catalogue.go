package hetzner

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// stockFor is short, because stock comes and goes. It takes one call to read.
	stockFor = 30 * time.Second
	basicFor = time.Hour
	// mostServers is how many targets the API's balancer must take.
	mostServers = 7
	// provenAfter is how long an Ubuntu release is out before it becomes the default.
	provenAfter = 365 * 24 * time.Hour
)

type catalogueCache struct {
	mu               sync.Mutex
	catalogue        cluster.Catalogue
	stockAt, basicAt time.Time
}

// Catalogue implements cloud.Provider.
func (p *Provider) Catalogue(ctx context.Context) (*cluster.Catalogue, error) {
	cache := &p.catalogue
	cache.mu.Lock()
	defer cache.mu.Unlock()
	now := time.Now()
	if now.Sub(cache.basicAt) > basicFor {
		basics, err := p.readBasics(ctx, now)
		if err != nil {
			return nil, explain(err)
		}
		cache.catalogue, cache.basicAt, cache.stockAt = basics, now, time.Time{}
	}
	if now.Sub(cache.stockAt) > stockFor {
		types, err := p.api.ServerType.All(ctx)
		if err != nil {
			return nil, explain(err)
		}
		cache.catalogue.ServerTypes, cache.stockAt = serverTypes(types, now), now
	}
	catalogue := cache.catalogue
	return &catalogue, nil
}

func (p *Provider) readBasics(ctx context.Context, now time.Time) (cluster.Catalogue, error) {
	var (
		locations []*hcloud.Location
		systems   []*hcloud.Image
		balancers []*hcloud.LoadBalancerType
		pricing   schema.Pricing
		group     errgroup.Group
	)
	group.Go(func() (err error) { locations, err = p.api.Location.All(ctx); return err })
	group.Go(func() (err error) { balancers, err = p.api.LoadBalancerType.All(ctx); return err })
	group.Go(func() (err error) { pricing, err = p.readPricing(ctx); return err })
	group.Go(func() (err error) {
		systems, err = p.api.Image.AllWithOpts(ctx, hcloud.ImageListOpts{
			ListOpts: hcloud.ListOpts{PerPage: 50}, Type: []hcloud.ImageType{hcloud.ImageTypeSystem}, IncludeDeprecated: true,
		})
		return err
	})
	if err := group.Wait(); err != nil {
		return cluster.Catalogue{}, err
	}
	catalogue := cluster.Catalogue{Currency: pricing.Currency, Images: images(systems, now)}
	catalogue.VolumeGBMonth, _ = decimal.NewFromString(pricing.Volume.PricePerGBPerMonth.Net)
	for _, l := range locations {
		location := cluster.Location{Name: l.Name, City: l.City, Zone: string(l.NetworkZone), Latitude: l.Latitude, Longitude: l.Longitude, IPv4: ipv4Price(pricing, l.Name)}
		location.BalancerType, location.BalancerPrice = cheapestBalancer(balancers, l.Name, now)
		catalogue.Locations = append(catalogue.Locations, location)
	}
	return catalogue, nil
}

// readPricing goes round the SDK's conversion, which panics when there are more
// kinds of primary IP than of floating IP.
func (p *Provider) readPricing(ctx context.Context) (schema.Pricing, error) {
	request, err := p.api.NewRequest(ctx, http.MethodGet, "/pricing", nil)
	if err != nil {
		return schema.Pricing{}, err
	}
	var body schema.PricingGetResponse
	_, err = p.api.Do(request, &body)
	return body.Pricing, err
}

func ipv4Price(pricing schema.Pricing, location string) cluster.Price {
	for _, kind := range pricing.PrimaryIPs {
		for _, p := range kind.Prices {
			if kind.Type == "ipv4" && p.Location == location {
				found, _ := price(p.PriceHourly.Net, p.PriceMonthly.Net)
				return found
			}
		}
	}
	return cluster.Price{}
}

func cheapestBalancer(types []*hcloud.LoadBalancerType, location string, now time.Time) (name string, least cluster.Price) {
	for _, t := range types {
		here, priced := balancerPrice(t, location)
		if _, orderable := retirement(t, now); priced && orderable && t.MaxTargets >= mostServers && (name == "" || here.Monthly.LessThan(least.Monthly)) {
			name, least = t.Name, here
		}
	}
	return name, least
}

func retirement(r hcloud.Deprecatable, now time.Time) (at time.Time, orderable bool) {
	if !r.IsDeprecated() {
		return time.Time{}, true
	}
	return r.UnavailableAfter(), r.UnavailableAfter().After(now)
}

func serverTypes(listed []*hcloud.ServerType, now time.Time) []cluster.ServerType {
	var types []cluster.ServerType
	for _, t := range listed {
		serverType := cluster.ServerType{
			Name: t.Name, Cores: t.Cores, MemoryGB: float64(t.Memory), DiskGB: t.Disk,
			Arch: cluster.Arch(t.Architecture), Dedicated: t.CPUType == hcloud.CPUTypeDedicated,
		}
		for _, l := range t.Locations {
			offer := cluster.Offer{Location: locationName(l.Location), InStock: l.Available}
			var priced, orderable bool
			offer.Price, priced = serverPrice(t, offer.Location)
			if offer.RetiresAt, orderable = retirement(l, now); priced && orderable {
				serverType.Offers = append(serverType.Offers, offer)
			}
		}
		if len(serverType.Offers) > 0 {
			types = append(types, serverType)
		}
	}
	slices.SortStableFunc(types, func(a, b cluster.ServerType) int { return lowestPrice(a).Cmp(lowestPrice(b)) })
	return types
}

func lowestPrice(t cluster.ServerType) decimal.Decimal {
	return slices.MinFunc(t.Offers, func(a, b cluster.Offer) int { return a.Price.Monthly.Cmp(b.Price.Monthly) }).Price.Monthly
}

// images keeps the systems that the node scripts are written for, the best default first.
func images(listed []*hcloud.Image, now time.Time) []cluster.Image {
	listed = slices.DeleteFunc(listed, func(i *hcloud.Image) bool {
		_, orderable := retirement(i, now)
		return !orderable || i.Status != hcloud.ImageStatusAvailable || i.OSFlavor != "ubuntu" && i.OSFlavor != "debian"
	})
	slices.SortStableFunc(listed, func(a, b *hcloud.Image) int {
		return cmp.Or(provenSince(b, now).Compare(provenSince(a, now)), cmp.Compare(b.Name, a.Name))
	})
	usable := make([]cluster.Image, len(listed))
	for n, i := range listed {
		usable[n] = cluster.Image{Name: i.Name, Description: i.Description, Arch: cluster.Arch(i.Architecture), Default: i.Name == listed[0].Name}
		usable[n].RetiresAt, _ = retirement(i, now)
	}
	return usable
}

// provenSince is an Ubuntu image's release date, which its version spells, once
// it has been out long enough. For every other image it is zero.
func provenSince(i *hcloud.Image, now time.Time) time.Time {
	released, err := time.Parse("06.01", i.OSVersion)
	if err != nil || i.OSFlavor != "ubuntu" || i.IsDeprecated() || now.Sub(released) < provenAfter {
		return time.Time{}
	}
	return released
}
