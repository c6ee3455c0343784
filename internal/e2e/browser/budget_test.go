package browser

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARequestOverTheBudgetIsRejectedThenApprovedAndCosted(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	call := func(method, path, body string, status int) string {
		t.Helper()
		reply, err := dashboard.Send(t.Context(), method, "/api/v1"+path, http.Header{"Content-Type": {"application/json"}}, []byte(body))
		require.NoError(t, err)
		require.Equal(t, status, reply.Status, "%s", reply.Body)
		return string(reply.Body)
	}
	const spec = `{"team": "web", "account": "sandbox", "controlPlane": {"count": 1, "serverTypes": ["cx23"]}, "pools": []}`
	ask := func() (id string) {
		var request struct{ ID string }
		require.NoError(t, json.Unmarshal([]byte(call(http.MethodPost, "/clusters/shop/approvals", spec, http.StatusCreated)), &request))
		return request.ID
	}
	b.follow("Costs")
	b.sees("main", "No costs in")
	b.follow("Approvals")
	b.sees("main", "Nothing is waiting")

	const overrun = "€0.99 over the team's monthly budget of €5.00"
	call(http.MethodPost, "/teams", `{"name": "web", "monthlyBudget": "5"}`, http.StatusCreated)
	assert.Contains(t, call(http.MethodPut, "/clusters/shop?dryRun=true", spec, http.StatusOK), overrun)
	assert.Contains(t, call(http.MethodPut, "/clusters/shop", spec, http.StatusUnprocessableEntity), overrun)
	assert.Contains(t, call(http.MethodPost, "/approvals/"+ask()+"/withdraw", "", http.StatusOK), `"state":"withdrawn"`)

	b.visit("/approvals/" + ask())
	b.sees("main", overrun)
	b.press("Reject")
	b.refuses(b.labelled("Reason"), "Say why")
	b.audit("approval")
	b.fill("Reason", "Use <b>staging</b>.")
	b.press("Reject")
	b.sees("#approval-outcome", "rejected it: Use <b>staging</b>.")

	id := ask()
	assert.Regexp(t, `^\{"items":\[\{"id":"`+id+`".*"next":`, call(http.MethodGet, "/approvals?limit=1", "", http.StatusOK))
	b.follow("Approvals")
	b.counts("tbody tr", 3)
	b.audit("approvals")
	b.follow("Create shop")
	b.press("Approve")
	b.sees("#approval-state", "Approved")

	eventually(t, func(context.Context) error {
		if !strings.Contains(call(http.MethodGet, "/costs/export", "", http.StatusOK), ",web,shop,sandbox,true,EUR,") {
			return errors.New("nothing has been charged")
		}
		return nil
	})
	assert.Contains(t, call(http.MethodGet, "/teams/web/usage", "", http.StatusOK), `"committed":"5.99"`)
	assert.Contains(t, call(http.MethodGet, "/costs", "", http.StatusOK), `"monthly":"5.99"`)
	b.follow("Costs")
	b.sees(".cost-team", regexp.MustCompile(`web\s*€5\.99`))
	b.sees("main", "These accounts are simulated")
	b.must(expect.Locator(b.Locator(".cost-chart svg")).ToHaveAccessibleName(regexp.MustCompile("The dearest day was")))
	b.audit("costs")

	download, err := b.ExpectDownload(func() error { return b.named("link", "Export CSV").Click() })
	require.NoError(t, err)
	path, err := download.Path()
	require.NoError(t, err)
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(file), "estimate from net list prices\n")
	assert.Contains(t, string(file), ",web,shop,")
}
