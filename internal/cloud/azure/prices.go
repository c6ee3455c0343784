package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	pricesPath    = "/api/retail/prices"
	mostPages     = 200
	mostPageBytes = 16 << 20
	addressMeter  = "Standard IPv4 Static Public IP"
	hourly        = "1 Hour"
	monthly       = "1/Month"
)

// hoursInMonth is what Azure's own estimates assume.
var hoursInMonth = decimal.NewFromInt(730)

// Products' names follow no one pattern: "Virtual Machines Dsv5 Series", "Lasv3 Series Linux", "Virtual Machines NCCadsv5 Srs Win".
var (
	otherProduct   = regexp.MustCompile(`Cloud ?Services|Dedicated ?Host`)
	windowsProduct = regexp.MustCompile(`\bWin(dows)?\b`)
)

// diskTiers are those of premium disks, up to the largest that a machine boots from.
var diskTiers = []struct {
	name   string
	sizeGB int
}{{"P4", 32}, {"P6", 64}, {"P10", 128}, {"P15", 256}, {"P20", 512}, {"P30", 1024}, {"P40", 2048}, {"P50", 4096}}

// priceList is one region's. Machines go by their size in lower case, and the rest by its meter.
type priceList struct {
	linux, windows, meters map[string]cluster.Price
	// due is when it is read again.
	due time.Time
}

type priceRow struct {
	RetailPrice                                 decimal.Decimal
	CurrencyCode, UnitOfMeasure                 string
	ArmSkuName, SkuName, ProductName, MeterName string
}

func orUnknown(prices map[string]cluster.Price, name string) cluster.Price {
	price, listed := prices[name]
	price.Unknown = !listed
	return price
}

func (l priceList) addressPrice() cluster.Price { return orUnknown(l.meters, addressMeter) }

func (l priceList) diskPrices() []cluster.DiskTier {
	tiers := make([]cluster.DiskTier, len(diskTiers))
	for i, tier := range diskTiers {
		tiers[i] = cluster.DiskTier{SizeGB: tier.sizeGB, Price: orUnknown(l.meters, tier.name+" LRS Disk")}
	}
	return tiers
}

func (p *Provider) readPrices(ctx context.Context, region string) (priceList, error) {
	list := priceList{linux: map[string]cluster.Price{}, windows: map[string]cluster.Price{}, meters: map[string]cluster.Price{}}
	byMeter := func(row priceRow, price cluster.Price) { list.meters[row.MeterName] = price }
	for which, take := range map[string]func(priceRow, cluster.Price){
		"serviceName eq 'Virtual Machines'":                                        list.takeMachine,
		"serviceName eq 'Storage' and productName eq 'Premium SSD Managed Disks'":  byMeter,
		"serviceName eq 'Virtual Network' and meterName eq '" + addressMeter + "'": byMeter,
	} {
		rows, err := p.readPriceRows(ctx, which+" and armRegionName eq '"+region+"' and priceType eq 'Consumption'")
		if err != nil {
			return priceList{}, err
		}
		for _, row := range rows {
			if price, periodic := row.price(); periodic && strings.EqualFold(row.CurrencyCode, p.account.Currency) {
				take(row, price)
			}
		}
	}
	return list, nil
}

// takeMachine passes over machines that can be evicted, and the other products that use the same sizes.
func (l priceList) takeMachine(row priceRow, price cluster.Price) {
	switch {
	case strings.Contains(row.SkuName, "Spot") || strings.Contains(row.SkuName, "Low Priority"):
	case otherProduct.MatchString(row.ProductName):
	case windowsProduct.MatchString(row.ProductName):
		l.windows[strings.ToLower(row.ArmSkuName)] = price
	default:
		l.linux[strings.ToLower(row.ArmSkuName)] = price
	}
}

func (row priceRow) price() (cluster.Price, bool) {
	if row.UnitOfMeasure == monthly {
		return cluster.Price{Hourly: row.RetailPrice.DivRound(hoursInMonth, 6), Monthly: row.RetailPrice}, row.RetailPrice.IsPositive()
	}
	return cluster.Price{Hourly: row.RetailPrice, Monthly: row.RetailPrice.Mul(hoursInMonth)}, row.UnitOfMeasure == hourly && row.RetailPrice.IsPositive()
}

// readPriceRows takes only the query of each next page's link, so that the list cannot send k3yard to another host.
func (p *Provider) readPriceRows(ctx context.Context, filter string) ([]priceRow, error) {
	query := url.Values{"currencyCode": {"'" + p.account.Currency + "'"}, "$filter": {filter}}
	var rows []priceRow
	for range mostPages {
		page, err := p.readPricePage(ctx, query)
		if rows = append(rows, page.Items...); err != nil || page.NextPageLink == "" {
			return rows, err
		}
		_, next, _ := strings.Cut(page.NextPageLink, "?")
		if query, err = url.ParseQuery(next); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the price list does not end")
}

type pricePage struct {
	Items        []priceRow
	NextPageLink string
}

func (p *Provider) readPricePage(ctx context.Context, query url.Values) (page pricePage, err error) {
	base := strings.TrimSuffix(cmp.Or(p.account.PricesEndpoint, publicPrices), "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+pricesPath+"?"+strings.ReplaceAll(query.Encode(), "+", "%20"), nil)
	if err != nil {
		return page, err
	}
	response, err := p.web.Do(request)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return page, fmt.Errorf("the price list answered %s", response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, mostPageBytes)).Decode(&page)
	return page, err
}
