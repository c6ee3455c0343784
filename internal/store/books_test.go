package store

import (
	"strconv"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/ledger"
)

func TestSpendingsAreBoundedAndLoseNoMoney(t *testing.T) {
	s, _ := populated(t)
	month := ledger.Month("2027-03")
	var posting ledger.Posting
	for i := range SpendingsEach + 5 {
		posting.Charges = append(posting.Charges, ledger.Charge{Payer: ledger.Payer{Team: "ci", Cluster: strconv.Itoa(i)}, Day: month.Start(), Amount: decimal.NewFromInt(1)})
	}
	require.NoError(t, s.Post(posting, month))
	spent, _, err := s.Books(month)
	require.NoError(t, err)
	require.Len(t, spent, SpendingsEach+1)
	assert.Empty(t, spent[0].Cluster)
	assert.Equal(t, "5", spent[0].Days.Total().String())

	require.NoError(t, s.Post(ledger.Posting{}, month.Plus(1)))
	spent, _, err = s.Books(month)
	require.NoError(t, err)
	assert.Empty(t, spent)
}

func TestOnlySettledRequestsAreForgotten(t *testing.T) {
	s, _ := populated(t)
	require.NoError(t, s.PutApproval(&ledger.Approval{ID: "waiting", State: ledger.Pending, Expires: time.Now().Add(time.Hour)}))
	for i := range KeptApprovals + 3 {
		require.NoError(t, s.PutApproval(&ledger.Approval{ID: strconv.Itoa(i), State: ledger.Rejected, RequestedAt: time.Unix(int64(i), 0)}))
	}
	_, err := s.Approval("0")
	require.ErrorIs(t, err, ErrNotFound)
	_, err = s.Approval("waiting")
	assert.NoError(t, err)
}
