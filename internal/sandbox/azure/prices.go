package azure

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// pricePage is far below the real 1,000, so that even this short list has pages.
	pricePage = 40
	// windowsLicence is in dollars for each core and hour.
	windowsLicence = 0.046
	consumption    = "Consumption"
)

// rates are made up.
var rates = map[string]float64{"USD": 1, "EUR": 0.9, "GBP": 0.8}

var priceCondition = regexp.MustCompile(`^(\w+) eq '([^']*)'$`)

type priceRow struct {
	Currency string  `json:"currencyCode"`
	Price    float64 `json:"retailPrice"`
	Unit     string  `json:"unitOfMeasure"`
	Region   string  `json:"armRegionName"`
	Service  string  `json:"serviceName"`
	Product  string  `json:"productName"`
	SKU      string  `json:"skuName"`
	ArmSKU   string  `json:"armSkuName"`
	Meter    string  `json:"meterName"`
	Type     string  `json:"type"`
}

func (row priceRow) field(name string) (string, bool) {
	text, known := map[string]string{
		"armRegionName": row.Region, "serviceName": row.Service, "productName": row.Product, "skuName": row.SKU,
		"armSkuName": row.ArmSKU, "meterName": row.Meter, "priceType": row.Type,
	}[name]
	return text, known
}

// priceRows has, after each row that a buyer of plain machines wants, those that could be taken for it.
func priceRows(r region, currency string) []priceRow {
	var rows []priceRow
	add := func(row priceRow, dollars float64) {
		row.Currency, row.Region, row.Type = currency, r.name, cmp.Or(row.Type, consumption)
		row.Price, row.Unit = math.Round(dollars*rates[currency]*1e6)/1e6, cmp.Or(row.Unit, "1 Hour")
		rows = append(rows, row)
	}
	for _, s := range sizes {
		if s.hourly == 0 || !s.soldIn(r.name) {
			continue
		}
		short, plain := strings.ReplaceAll(strings.TrimPrefix(s.name, "Standard_"), "_", " "), s.hourly*r.markup
		series, windowsSeries := "Virtual Machines "+short+" Series", "Virtual Machines "+short+" Series Windows"
		if s.oddlyNamed {
			series, windowsSeries = short+" Series Linux", "Virtual Machines "+short+" Srs Win"
		}
		row := func(product, suffix, priceType string) priceRow {
			return priceRow{Service: "Virtual Machines", Product: product, SKU: short + suffix, Meter: short + suffix, ArmSKU: s.name, Type: priceType}
		}
		add(row(series, "", ""), plain)
		if s.arch == x86 {
			add(row(windowsSeries, "", ""), plain+windowsLicence*float64(s.cores))
			add(row(windowsSeries, "", "DevTestConsumption"), plain)
		}
		add(row(series, " Spot", ""), plain/5)
		add(row(series, " Low Priority", ""), plain/4)
		add(row(short+" Series Cloud Services", "", ""), plain*2)
		add(row(short+" Series CloudServices", "", ""), plain*2)
		add(row(series, "", "Reservation"), plain*5000)
	}
	for i, tier := range []string{"P4", "P6", "P10", "P15", "P20", "P30", "P40", "P50"} {
		monthly := float64(int(5)<<i) * r.markup
		row := func(redundancy, meter string) priceRow {
			return priceRow{Service: "Storage", Product: "Premium SSD Managed Disks", SKU: tier + redundancy, Meter: tier + redundancy + meter, Unit: "1/Month"}
		}
		add(row(" LRS", " Disk"), monthly)
		add(row(" LRS", " Disk Mount"), monthly/20)
		add(row(" ZRS", " Disk"), monthly*1.5)
	}
	add(priceRow{Service: "Virtual Network", Product: "IP Addresses", SKU: "Standard", Meter: "Standard IPv4 Static Public IP"}, 0.005)
	add(priceRow{Service: "Virtual Network", Product: "IP Addresses", SKU: "Global", Meter: "Global IPv4 Static Public IP"}, 0.01)
	return rows
}

// servePrices needs no sign-in.
func (c *Cloud) servePrices(w http.ResponseWriter, r *http.Request) {
	c.Project(r.PathValue("subscription")).Serve(w, r, refuse, func(w http.ResponseWriter, r *http.Request) { c.prices(r.URL).write(w) })
}

func (c *Cloud) prices(asked *url.URL) reply {
	query := asked.Query()
	currency := cmp.Or(strings.Trim(query.Get("currencyCode"), "'"), "USD")
	skip, err := strconv.ParseUint(cmp.Or(query.Get("$skip"), "0"), 10, 31)
	if err != nil || rates[currency] == 0 {
		return invalid("BadRequest", "The currency is unsupported, or $skip is no number.").reply()
	}
	rows := []priceRow{}
	for _, r := range regions {
		rows = append(rows, priceRows(r, currency)...)
	}
	for condition := range strings.SplitSeq(query.Get("$filter"), " and ") {
		parts := priceCondition.FindStringSubmatch(condition)
		if condition == "" {
			continue
		}
		if parts == nil {
			return invalid("BadRequest", "The condition %q is not valid.", condition).reply()
		}
		if _, known := (priceRow{}).field(parts[1]); !known {
			return invalid("BadRequest", "The list cannot be filtered by %s.", parts[1]).reply()
		}
		rows = slices.DeleteFunc(rows, func(row priceRow) bool {
			text, _ := row.field(parts[1])
			return text != parts[2]
		})
	}
	var next *string
	if rows = rows[min(int(skip), len(rows)):]; len(rows) > pricePage {
		query.Set("$skip", fmt.Sprint(skip+pricePage))
		rows, next = rows[:pricePage], new(c.baseURL+asked.Path+"?"+query.Encode())
	}
	return respond(http.StatusOK, struct {
		BillingCurrency string
		Items           []priceRow
		NextPageLink    *string
		Count           int
	}{currency, rows, next, len(rows)})
}
