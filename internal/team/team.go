// Package team holds teams, their limits and the roles in them. It does no I/O.
package team

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// Role is what someone may do in a team. The empty role is that of an outsider.
type Role string

// The roles, each of which may do all that the one before may.
const (
	// Viewer looks, and gets a read-only kubeconfig.
	Viewer Role = "viewer"
	// Member creates clusters, changes and deletes their own, and works in the team's.
	Member Role = "member"
	// Owner does everything in the team.
	Owner Role = "owner"
)

// Roles lists the roles, weakest first.
func Roles() []Role { return []Role{Viewer, Member, Owner} }

// Valid reports whether this is one of the roles.
func (r Role) Valid() bool { return slices.Contains(Roles(), r) }

// AtLeast reports whether the role includes another.
func (r Role) AtLeast(other Role) bool {
	return r.Valid() && slices.Index(Roles(), r) >= slices.Index(Roles(), other)
}

// Higher returns the stronger of two roles.
func Higher(a, b Role) Role {
	if a.AtLeast(b) {
		return a
	}
	return b
}

// Memberships gives someone's role by the team's name.
type Memberships map[string]Role

// Team is a group of people with its clusters.
type Team struct {
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"createdAt"`
	Limits
}

// Limits are what an admin sets for a team. A nil or zero limit is none.
type Limits struct {
	// MonthlyBudget is net, in BudgetCurrency, or else in the currency of the team's oldest cluster.
	MonthlyBudget  *decimal.Decimal `json:"monthlyBudget,omitempty"`
	BudgetCurrency string           `json:"budgetCurrency,omitempty"`
	MaxClusters    *int             `json:"maxClusters,omitempty"`
	MaxNodes       *int             `json:"maxNodes,omitempty"`
	MaxLifetime    time.Duration    `json:"maxLifetime,omitempty"`
	// TemplatesOnly holds the team's owners and members to what a template allows.
	TemplatesOnly bool `json:"templatesOnly,omitempty"`
	// Templates, unless empty, are the only ones that the team may use.
	Templates []string `json:"templates,omitempty"`
}
