package hetzner

import (
	"net/http"

	"github.com/shopspring/decimal"
)

const (
	vatPercent      = 19
	billedHours     = 624 // after these, the monthly price caps the hourly one
	includedTraffic = 20 << 40
)

type amount struct {
	Net   string `json:"net"`
	Gross string `json:"gross"`
}

func newAmount(net decimal.Decimal) amount {
	return amount{net.StringFixed(10), net.Mul(decimal.New(100+vatPercent, -2)).StringFixed(16)}
}

func euros(net string) amount { return newAmount(decimal.RequireFromString(net)) }

type locationPrice struct {
	Location string `json:"location"`
	Hourly   amount `json:"price_hourly"`
	Monthly  amount `json:"price_monthly"`
}

func newLocationPrice(loc *location, monthly decimal.Decimal) locationPrice {
	monthly = monthly.Round(2)
	hourly := monthly.Div(decimal.NewFromInt(billedHours)).RoundCeil(4)
	return locationPrice{loc.Name, newAmount(hourly), newAmount(monthly)}
}

type typePrice struct {
	locationPrice
	IncludedTraffic int64  `json:"included_traffic"`
	PerTB           amount `json:"price_per_tb_traffic"`
}

func newTypePrice(loc *location, monthly decimal.Decimal) typePrice {
	return typePrice{newLocationPrice(loc, monthly), includedTraffic, euros("1")}
}

// surcharge is invented. It exposes a client that ignores a price's location.
func surcharge(loc *location) decimal.Decimal {
	if loc.NetworkZone == zoneEU {
		return decimal.New(1, 0)
	}
	return decimal.New(12, -1)
}

type pricing struct {
	Currency      string        `json:"currency"`
	VATRate       string        `json:"vat_rate"`
	ServerTypes   []typePricing `json:"server_types"`
	BalancerTypes []typePricing `json:"load_balancer_types"`
	PrimaryIPs    []ipPricing   `json:"primary_ips"`
	FloatingIPs   []ipPricing   `json:"floating_ips"`
	FloatingIP    struct {
		Monthly amount `json:"price_monthly"`
	} `json:"floating_ip"`
	Image        storagePricing `json:"image"`
	Volume       storagePricing `json:"volume"`
	ServerBackup struct {
		Percentage string `json:"percentage"`
	} `json:"server_backup"`
}

type typePricing struct {
	ID     int64       `json:"id"`
	Name   string      `json:"name"`
	Prices []typePrice `json:"prices"`
}

type ipPricing struct {
	Type   string          `json:"type"`
	Prices []locationPrice `json:"prices"`
}

type storagePricing struct {
	PerGBMonth amount `json:"price_per_gb_month"`
}

func (cat *catalogue) ipPricing(version, monthly string) ipPricing {
	out := ipPricing{Type: version}
	for _, loc := range cat.locations {
		out.Prices = append(out.Prices, newLocationPrice(loc, decimal.RequireFromString(monthly)))
	}
	return out
}

func showPricing(r *request) (reply, error) {
	cat := &r.catalogue
	out := pricing{
		Currency:    "EUR",
		VATRate:     decimal.NewFromInt(vatPercent).StringFixed(6),
		PrimaryIPs:  []ipPricing{cat.ipPricing(ipv4, "0.50"), cat.ipPricing(ipv6, "0")},
		FloatingIPs: []ipPricing{cat.ipPricing(ipv4, "3"), cat.ipPricing(ipv6, "1")},
		Image:       storagePricing{euros("0.0143")},
		Volume:      storagePricing{euros("0.0572")},
	}
	out.FloatingIP.Monthly = euros("3")
	out.ServerBackup.Percentage = "20.0000000000"
	for _, t := range cat.serverTypes {
		out.ServerTypes = append(out.ServerTypes, typePricing{t.ID, t.Name, t.Prices})
	}
	for _, t := range cat.balancerTypes {
		out.BalancerTypes = append(out.BalancerTypes, typePricing{t.ID, t.Name, t.Prices})
	}
	return respond(http.StatusOK, envelope{"pricing": out}), nil
}
