package cluster

import (
	"regexp"

	"github.com/shopspring/decimal"
)

var currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)

// CheckCurrency adds a problem unless the code has the form of a currency's.
func CheckCurrency(ps *Problems, location, code string) {
	if !currencyCode.MatchString(code) {
		ps.Addf(location, "Give a currency's three letters, such as EUR or USD.")
	}
}

// Price is a net list price. The monthly amount caps hourly billing.
type Price struct {
	Hourly  decimal.Decimal `json:"hourly"`
	Monthly decimal.Decimal `json:"monthly"`
	// Unknown says that the provider gives no price for this, or for a part of it, which the amounts then leave out.
	Unknown bool `json:"unknown,omitempty"`
}

// Plus adds two prices.
func (p Price) Plus(other Price) Price {
	return Price{Hourly: p.Hourly.Add(other.Hourly), Monthly: p.Monthly.Add(other.Monthly), Unknown: p.Unknown || other.Unknown}
}

// AtLeast is Money for an amount that may leave out what has no known price.
func AtLeast(currency string, amount decimal.Decimal, unknown bool) string {
	switch {
	case !unknown:
		return Money(currency, amount)
	case amount.Round(2).IsZero():
		return "unknown"
	}
	return "at least " + Money(currency, amount)
}

// Money writes an amount to the cent, such as €5.99.
func Money(currency string, amount decimal.Decimal) string { return money(currency, amount, 2) }

// FineMoney writes an amount to a tenth of a cent, for hourly prices.
func FineMoney(currency string, amount decimal.Decimal) string { return money(currency, amount, 3) }

func money(currency string, amount decimal.Decimal, places int32) string {
	sign := ""
	if amount.IsNegative() {
		sign = "−"
	}
	digits := amount.Abs().StringFixed(places)
	switch currency {
	case "EUR":
		return sign + "€" + digits
	case "USD":
		return sign + "$" + digits
	default:
		return sign + digits + " " + currency
	}
}
