package sandboxed

import (
	"net/http"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func TestTheQuickStartIsPricedLimitedAndApprovedAsOne(t *testing.T) {
	w := startAbroad(t, "azure")
	choices := map[string]string{"name": "trial", "account": w.account.Name}
	clusters := func() int {
		var page struct{ Items []scenario.Cluster }
		w.call(http.MethodGet, "/clusters", nil, http.StatusOK, &page)
		return len(page.Items)
	}
	// Either cluster alone would fit.
	w.call(http.MethodPut, "/teams/default/limits", map[string]int{"maxNodes": 2}, http.StatusOK, nil)
	var both struct {
		Cost          cost
		NeedsApproval bool
	}
	w.call(http.MethodPost, "/quick-start?dryRun=true", choices, http.StatusOK, &both)
	assert.True(t, both.NeedsApproval)
	over := w.refused(http.MethodPost, "/quick-start", choices, http.StatusUnprocessableEntity)
	assert.Contains(t, over.Errors[0].Message, "1 node over the team's limit of 2")
	require.Zero(t, clusters())

	var request struct {
		ID        string
		Cost      cost
		Companion struct{ Name string }
	}
	w.call(http.MethodPost, "/quick-start/approvals", choices, http.StatusCreated, &request)
	assert.Equal(t, "trial-workload", request.Companion.Name)
	assert.Equal(t, both.Cost.Monthly, request.Cost.Monthly)
	w.call(http.MethodPost, "/approvals/"+request.ID+"/approve", nil, http.StatusOK, nil)
	require.Equal(t, 2, clusters())

	sum := decimal.Zero
	for _, name := range []string{"trial-rancher", "trial-workload"} {
		var alone dryRun
		w.call(http.MethodPut, "/clusters/"+name+"?dryRun=true", scenario.YAML(must(w.k3yard.Cluster(w.ctx, name))(w.world).Spec), http.StatusOK, &alone)
		sum = sum.Add(decimal.RequireFromString(alone.Cost.Monthly))
	}
	assert.InDelta(t, sum.InexactFloat64(), decimal.RequireFromString(both.Cost.Monthly).InexactFloat64(), 0.011)
	assert.Equal(t, []string{"name"}, locations(w.refused(http.MethodPost, "/quick-start", choices, http.StatusUnprocessableEntity)))
}
