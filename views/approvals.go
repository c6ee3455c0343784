package views

import (
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
)

// Approval is a request, with what the reader may do about it.
type Approval struct {
	*ledger.Approval
	MayDecide, MayWithdraw bool
	// TeamNow is shown to someone who is about to decide.
	TeamNow *ledger.Usage
}

func (a Approval) url() string { return "/approvals/" + a.ID }

func (a Approval) title() string {
	if a.Companion != nil {
		return "Create " + a.Spec.Name + " and " + a.Companion.Spec.Name
	}
	return either(a.ClusterID == "", "Create ", "Change ") + a.Spec.Name
}

func (a Approval) stateTitle() string {
	return strings.ToUpper(string(a.State[:1])) + string(a.State[1:])
}

func (a Approval) look() look {
	switch a.State {
	case ledger.Pending:
		return lookPaused
	case ledger.Approved:
		return lookGood
	case ledger.Rejected, ledger.Failed:
		return lookBad
	case ledger.Withdrawn, ledger.Expired:
	}
	return lookIdle
}

func (a Approval) worstCase() string {
	return either(a.Spec.Can().Inventory, "No cloud bill", amount(a.Bill.Currency, a.MonthlyMax, a.MaxUnknown))
}

func (a Approval) teamNow() string {
	u := a.TeamNow
	if u.Currency == "" {
		return either(u.Clusters == 0, "No clusters", cluster.Count(u.Clusters, "cluster")+", "+cluster.Count(u.Nodes, "node")+", no cloud bill")
	}
	if u.Unknown || len(u.OtherCurrencies) > 0 {
		return fmt.Sprintf("%s, %s, monthly worst case %s", cluster.Count(u.Clusters, "cluster"), cluster.Count(u.Nodes, "node"), cluster.AtLeast(u.Currency, u.Committed, true))
	}
	return fmt.Sprintf("%s, %s, at most %s a month", cluster.Count(u.Clusters, "cluster"), cluster.Count(u.Nodes, "node"), cluster.Money(u.Currency, u.Committed))
}

func (a Approval) specText() (string, error) {
	text, err := a.Spec.YAML()
	if err != nil || a.Companion == nil {
		return string(text), err
	}
	second, err := a.Companion.Spec.YAML()
	return string(text) + "---\n" + string(second), err
}

// approvalPage lets no decided request push one that waits onto a later page.
func approvalPage(all []Approval, f Filter) listPage[Approval] {
	return pageOf(slices.Concat(approvalsWhere(all, true), approvalsWhere(all, false)), approvalsSection.path, f, func(a Approval) bool {
		return f.finds(a.title(), a.Spec.Team, a.RequestedBy, a.stateTitle())
	})
}

func approvalsWhere(all []Approval, pending bool) []Approval {
	return slices.DeleteFunc(slices.Clone(all), func(a Approval) bool { return (a.State == ledger.Pending) != pending })
}
