package views

import (
	"strings"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
)

const unknownPriceNote = "The provider gives k3yard no price for what is marked unknown. It is billed all the same."

// amount is cluster.AtLeast where it stands alone, or starts a sentence.
func amount(currency string, sum decimal.Decimal, unknown bool) string {
	text := cluster.AtLeast(currency, sum, unknown)
	if unknown {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

func monthlyOf(currency string, price cluster.Price) string {
	return amount(currency, price.Monthly, price.Unknown)
}

func monthly(bill cluster.Bill) string {
	if bill.Currency == "" {
		return "–"
	}
	return monthlyOf(bill.Currency, bill.Total)
}

func hourly(bill cluster.Bill) string { return cluster.FineMoney(bill.Currency, bill.Total.Hourly) }

// unit follows a monthly price. One that is not known at all has none.
func unit(price cluster.Price, text string) string {
	return either(price.Unknown && price.Monthly.IsZero(), "price", text)
}
