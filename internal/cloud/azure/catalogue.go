package azure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// sizesFor is long, because a region's sizes are megabytes and show only lasting restrictions.
	sizesFor  = time.Hour
	pricesFor = 6 * time.Hour
	// pricesRetry keeps a price list that is down from holding up every order.
	pricesRetry = 5 * time.Minute
	// regionsVersion is the API's version for listing regions, whose client would be a module of its own.
	regionsVersion = "2022-12-01"
)

type catalogueCache struct {
	latest atomic.Pointer[offering]

	mu                  sync.Mutex
	regions             []region
	sizesDue, pricesDue time.Time
	prices              map[string]priceList
}

// offering is a catalogue, with its sizes by their names there.
type offering struct {
	catalogue *cluster.Catalogue
	sizes     map[string]size
}

type region struct {
	Name     string
	Metadata struct{ RegionType, PhysicalLocation string }
	sizes    []size
}

// Catalogue implements cloud.Provider.
func (p *Provider) Catalogue(ctx context.Context) (*cluster.Catalogue, error) {
	return p.catalogueAt(ctx, time.Now())
}

func (p *Provider) catalogueAt(ctx context.Context, now time.Time) (*cluster.Catalogue, error) {
	cache := &p.catalogue
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if now.Before(cache.sizesDue) && now.Before(cache.pricesDue) {
		return cache.latest.Load().catalogue, nil
	}
	if !now.Before(cache.sizesDue) {
		regions, err := p.readSizes(ctx, now)
		if err != nil {
			return nil, explain(err)
		}
		cache.regions, cache.sizesDue = regions, now.Add(sizesFor)
	}
	if !now.Before(cache.pricesDue) {
		p.renewPrices(ctx, now)
	}
	latest := assemble(cache.regions, cache.prices, p.account.Currency)
	cache.latest.Store(latest)
	return latest.catalogue, nil
}

// renewPrices keeps what it had of a region whose list cannot be read. It then asks again
// for that region alone, since each takes a dozen pages and the list turns away those who ask much.
func (p *Provider) renewPrices(ctx context.Context, now time.Time) {
	cache := &p.catalogue
	lists := make([]priceList, len(cache.regions))
	var reading sync.WaitGroup
	for i, r := range cache.regions {
		if lists[i] = cache.prices[r.Name]; now.Before(lists[i].due) {
			continue
		}
		reading.Go(func() {
			if list, err := p.readPrices(ctx, r.Name); err == nil {
				list.due = now.Add(pricesFor)
				lists[i] = list
			} else if ctx.Err() == nil {
				lists[i].due = now.Add(pricesRetry)
			}
		})
	}
	reading.Wait()
	cache.prices, cache.pricesDue = map[string]priceList{}, now.Add(pricesFor)
	for i, r := range cache.regions {
		cache.prices[r.Name] = lists[i]
		if lists[i].due.Before(cache.pricesDue) {
			cache.pricesDue = lists[i].due
		}
	}
}

// regions looks up those that the account names.
func (p *Provider) regions(ctx context.Context) ([]region, error) {
	if len(p.account.Regions) == 0 {
		return nil, fmt.Errorf("%w: the account names no region", cloud.ErrRefused)
	}
	path := "/subscriptions/" + url.PathEscape(p.account.Subscription) + "/locations?api-version=" + regionsVersion
	request, err := runtime.NewRequest(ctx, http.MethodGet, strings.TrimSuffix(p.api.plain.Endpoint(), "/")+path)
	if err != nil {
		return nil, err
	}
	response, err := p.api.plain.Pipeline().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, runtime.NewResponseError(response)
	}
	var all struct{ Value []region }
	if err := runtime.UnmarshalAsJSON(response, &all); err != nil {
		return nil, err
	}
	var named []region
	for _, name := range p.account.Regions {
		i := slices.IndexFunc(all.Value, func(r region) bool { return r.Name == name && r.Metadata.RegionType == "Physical" })
		if i < 0 {
			return nil, fmt.Errorf("%w: the subscription has no region %s", cloud.ErrRefused, cluster.Quote(name))
		}
		named = append(named, all.Value[i])
	}
	return named, nil
}

func (p *Provider) readSizes(ctx context.Context, now time.Time) ([]region, error) {
	regions, err := p.regions(ctx)
	if err != nil {
		return nil, err
	}
	var reading errgroup.Group
	for i := range regions {
		reading.Go(func() (err error) {
			regions[i].sizes, err = p.sizesIn(ctx, regions[i].Name, now)
			return err
		})
	}
	return regions, reading.Wait()
}

func assemble(regions []region, prices map[string]priceList, currency string) *offering {
	catalogue, sizes := &cluster.Catalogue{Currency: currency, Images: offeredImages()}, map[string]size{}
	for _, r := range regions {
		list, locations := prices[r.Name], map[string]bool{}
		for _, here := range r.sizes {
			offers := sizes[here.Name].Offers
			for _, offer := range here.Offers {
				offer.Price, offer.WindowsPrice = orUnknown(list.linux, here.Name), orUnknown(list.windows, here.Name)
				offers, locations[offer.Location] = append(offers, offer), true
			}
			here.Offers = offers
			sizes[here.Name] = here
		}
		for _, name := range slices.Sorted(maps.Keys(locations)) {
			catalogue.Locations = append(catalogue.Locations, cluster.Location{
				Name: name, City: r.Metadata.PhysicalLocation, Zone: r.Name, IPv4: list.addressPrice(), Disks: list.diskPrices(),
			})
		}
	}
	for _, s := range sizes {
		catalogue.ServerTypes = append(catalogue.ServerTypes, s.ServerType)
	}
	slices.SortFunc(catalogue.ServerTypes, cheapestFirst)
	return &offering{catalogue, sizes}
}

// cheapestFirst puts those without a price last, and orders them by size.
func cheapestFirst(a, b cluster.ServerType) int {
	return cmp.Or(lowestPrice(a).Cmp(lowestPrice(b)), cmp.Compare(a.Cores, b.Cores), cmp.Compare(a.MemoryGB, b.MemoryGB), cmp.Compare(a.Name, b.Name))
}

var beyondAnyPrice = decimal.New(1, 12)

func lowestPrice(t cluster.ServerType) decimal.Decimal {
	lowest := beyondAnyPrice
	for _, offer := range t.Offers {
		if !offer.Price.Unknown {
			lowest = decimal.Min(lowest, offer.Price.Hourly)
		}
	}
	return lowest
}

// price goes by the catalogue as it was last read.
func (cache *catalogueCache) price(choice cluster.Choice, windows bool) cluster.Price {
	switch offer, offered := value(cache.latest.Load()).sizes[choice.ServerType].Offer(choice.Location); {
	case !offered:
		return cluster.Price{Unknown: true}
	case windows:
		return offer.WindowsPrice
	default:
		return offer.Price
	}
}
