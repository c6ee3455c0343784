package team

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
)

const shortestLifetime = time.Hour

// amount allows no separator but one point, since 1,000 means different sums in different countries.
var amount = regexp.MustCompile(`^\d{1,9}(\.\d{1,2})?$`)

// WrittenLimits are limits as a person types them. An empty one is none.
type WrittenLimits struct {
	MonthlyBudget, MaxClusters, MaxNodes, MaxLifetime string
	BudgetCurrency                                    string
	TemplatesOnly                                     bool
	Templates                                         []string
}

// Read checks each limit.
func (w WrittenLimits) Read() (Limits, cluster.Problems) {
	var ps cluster.Problems
	limits := Limits{
		MaxClusters: readCount(&ps, "maxClusters", w.MaxClusters), MaxNodes: readCount(&ps, "maxNodes", w.MaxNodes),
		TemplatesOnly: w.TemplatesOnly, Templates: slices.Clone(w.Templates),
	}
	if budget := strings.Trim(w.MonthlyBudget, " €$"); amount.MatchString(budget) {
		limits.MonthlyBudget = new(decimal.RequireFromString(budget))
	} else if strings.TrimSpace(w.MonthlyBudget) != "" {
		ps.Addf("monthlyBudget", "%s is not an amount such as 400 or 399.50. Use a point before the cents, and no other separator.", cluster.Quote(w.MonthlyBudget))
	}
	if limits.BudgetCurrency = strings.ToUpper(strings.TrimSpace(w.BudgetCurrency)); limits.BudgetCurrency != "" {
		cluster.CheckCurrency(&ps, "budgetCurrency", limits.BudgetCurrency)
	}
	if strings.TrimSpace(w.MaxLifetime) != "" {
		var err error
		if limits.MaxLifetime, err = cluster.ParseDuration(w.MaxLifetime); err != nil {
			ps.Addf("maxLifetime", "%v", err)
		} else if limits.MaxLifetime < shortestLifetime {
			ps.Addf("maxLifetime", "Allow at least 1h.")
		}
	}
	return limits, ps
}

func readCount(ps *cluster.Problems, location, text string) *int {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	count, err := strconv.ParseUint(text, 10, 20)
	if err != nil {
		ps.Addf(location, "%s is not a whole number from 0 to a million.", cluster.Quote(text))
	}
	return new(int(count))
}

// Written gives the limits in the form that Read takes.
func (l Limits) Written() WrittenLimits {
	w := WrittenLimits{BudgetCurrency: l.BudgetCurrency, TemplatesOnly: l.TemplatesOnly, Templates: l.Templates}
	if l.MonthlyBudget != nil {
		w.MonthlyBudget = l.MonthlyBudget.StringFixed(2)
	}
	if l.MaxClusters != nil {
		w.MaxClusters = strconv.Itoa(*l.MaxClusters)
	}
	if l.MaxNodes != nil {
		w.MaxNodes = strconv.Itoa(*l.MaxNodes)
	}
	if l.MaxLifetime != 0 {
		w.MaxLifetime = cluster.FormatDuration(l.MaxLifetime)
	}
	return w
}

// String has a line for each limit, for differences.
func (w WrittenLimits) String() string {
	return fmt.Sprintf("monthlyBudget: %s\nmaxClusters: %s\nmaxNodes: %s\nmaxLifetime: %s\ntemplatesOnly: %t\ntemplates: %s\n",
		strings.TrimSpace(w.MonthlyBudget+" "+w.BudgetCurrency), w.MaxClusters, w.MaxNodes, w.MaxLifetime, w.TemplatesOnly, strings.Join(w.Templates, ", "))
}
