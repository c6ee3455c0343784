package service

import (
	"context"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
)

type booksState struct{}

// Allowance is how a spec stands against the limits of its team.
type Allowance struct {
	Currency string
	// Budget is nil if the team has none.
	Budget *decimal.Decimal
	// Committed is the worst case of the team, with this spec.
	Committed decimal.Decimal
	// Overruns says by how much each limit would be passed. Any one needs an approval.
	Overruns []string
}

func (s *Service) keepBooks(context.Context) {}

// checkLimits fills in the allowance of a priced preview.
func (s *Service) checkLimits(context.Context, Actor, *Preview) error { return nil }

// RequestApproval stores a spec that is over a limit for an admin to approve, and returns its id.
func (s *Service) RequestApproval(context.Context, Actor, cluster.Document, Precondition) (string, error) {
	return "", nil
}
