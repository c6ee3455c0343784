package service

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/internal/template"
)

// standInAccount asks for an account that is named after its provider, in a project of that cloud's stand-in.
func (y *yard) standInAccount(provider cluster.ProviderName, project string) (NewAccount, *standin.Project) {
	y.t.Helper()
	a, estate, err := y.box.Account(string(provider), project)
	require.NoError(y.t, err)
	return NewAccount{
		Name: a.Provider, Provider: a.Provider, Token: a.Token, Tenant: a.Tenant, Subscription: a.Subscription, ClientID: a.ClientID, Regions: a.Regions,
		Endpoint: a.Endpoint, LoginEndpoint: a.LoginEndpoint, PricesEndpoint: a.PricesEndpoint, CA: a.CA, Proxy: a.Proxy, Mirror: a.Mirror,
	}, estate
}

func (y *yard) addStandIn(provider cluster.ProviderName) {
	y.t.Helper()
	request, _ := y.standInAccount(provider, "shop-test")
	_, err := y.AddAccount(y.t.Context(), y.admin, request)
	require.NoError(y.t, err)
}

func TestEachFaultOfAnAzureOrGoogleAccountIsReportedAtItsField(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	for _, test := range []struct {
		provider     cluster.ProviderName
		spoil        func(*NewAccount)
		fields, says string
	}{
		{cluster.Azure, func(a *NewAccount) { a.Tenant, a.Subscription, a.ClientID = "", "Production", a.Token }, "tenant subscription clientID", "00000000-"},
		{cluster.Azure, func(a *NewAccount) { a.Regions, a.Currency, a.Project = []string{"West Europe"}, "euro", "shop-test" }, "regions currency project", "such as westeurope"},
		{cluster.Azure, func(a *NewAccount) { a.LoginEndpoint = y.box.URL }, "loginEndpoint", "https://"},
		{cluster.Azure, func(a *NewAccount) { a.Token = "11111111-2222-3333-4444-555555555555" }, "token", "the secret's ID"},
		{cluster.Azure, func(a *NewAccount) { a.Subscription = "11111111-2222-3333-4444-555555555555" }, "token", "Contributor"},
		{cluster.Azure, func(a *NewAccount) { a.Regions = []string{"westeurope", "westeuropa"} }, "regions", "westeuropa"},
		{cluster.GCE, func(a *NewAccount) { a.Token, a.Regions = a.Token[:200], nil }, "token project regions", "whole text"},
		{cluster.GCE, func(a *NewAccount) { a.Token = strings.Replace(a.Token, `"service_account"`, `"external_account"`, 1) }, "token project", "service_account"},
		{cluster.GCE, func(a *NewAccount) { a.Regions, a.Currency = []string{"europe-west3-a"}, "EUR" }, "regions currency", "such as europe-west3"},
		{cluster.GCE, func(a *NewAccount) { a.Regions = []string{"europe-west99"} }, "regions", "europe-west99"},
		{cluster.GCE, func(a *NewAccount) { a.Project = "someone-elses" }, "token", "for another project, shop-test"},
	} {
		request, _ := y.standInAccount(test.provider, "shop-test")
		secret := request.Token
		test.spoil(&request)
		_, err := y.AddAccount(t.Context(), y.admin, request)
		require.ErrorContains(t, err, test.says)
		assert.Equal(t, strings.Fields(test.fields), locations(err), err)
		assert.NotContains(t, err.Error(), secret)
		assert.NotContains(t, err.Error(), "PRIVATE KEY")
	}
}

func TestASecretIsReplacedOnlyByOneThatWorksInTheSamePlace(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	for _, provider := range []cluster.ProviderName{cluster.Azure, cluster.GCE} {
		own, estate := y.standInAccount(provider, "shop-test")
		other, _ := y.standInAccount(provider, "other-test")
		added, err := y.AddAccount(t.Context(), y.admin, own)
		require.NoError(t, err)
		assert.NotContains(t, fmt.Sprintf("%+v", added), own.Token)

		assert.Equal(t, []string{"token"}, locations(y.ReplaceToken(t.Context(), y.admin, own.Name, other.Token)))
		require.NoError(t, y.ReplaceToken(t.Context(), y.admin, own.Name, own.Token+"\n"))
		require.NoError(t, estate.Inject(standin.Faults{ReadOnly: true}))
		assert.ErrorContains(t, y.ReplaceToken(t.Context(), y.admin, own.Name, own.Token), "does not accept this")
	}
}

func TestABudgetHoldsAgainstUnknownPricesAndOtherCurrencies(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.addStandIn(cluster.GCE)
	y.addStandIn(cluster.Azure)
	member := y.spender("ada", cluster.DefaultTeam, team.Member)
	limits := budgetOf("100000")
	limits.BudgetCurrency = "EUR"
	y.holdTo(limits)
	_, err := y.apply(member, "{name: shop, account: azure}")
	require.ErrorContains(t, err, "would be in EUR and USD")

	y.holdTo(budgetOf("100000"))
	onGoogle := func(machines string) string { return "{name: shop, account: gce, controlPlane: {" + machines + "}}" }
	_, err = y.apply(member, onGoogle(""))
	require.ErrorContains(t, err, "these prices are unknown: e2-standard-2")
	require.NoError(t, y.Approve(t.Context(), y.admin, y.askFor(member, onGoogle(""))))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		shop, err := y.store.Cluster("shop")
		require.NoError(c, err)
		var lines []string
		for _, line := range shop.Status.Billing.Lines {
			lines = append(lines, line.What+": "+cluster.AtLeast("USD", line.Price.Monthly, line.Price.Unknown))
		}
		assert.Equal(c, []string{"e2-standard-2, control plane: unknown", "Disk, 40 GB: unknown", "IPv4 address: unknown"}, lines)
	}, time.Minute, 20*time.Millisecond)
	assert.True(t, y.usageNow().Unknown)
	shop, err := y.store.Cluster("shop")
	require.NoError(t, err)
	assert.Equal(t, []string{"europe-west1-b"}, shop.Spec.ControlPlane.Locations, "the first region is the default, though the second has more zones")

	for spec, needsApproval := range map[string]bool{
		onGoogle("labels: {tier: web}"): false, onGoogle("serverTypes: [e2-standard-4]"): true, onGoogle("diskGB: 2000"): true, "{name: other, account: azure}": true,
	} {
		p, err := y.PreviewCluster(t.Context(), member, y.parse(spec), Precondition{})
		require.NoError(t, err)
		require.Empty(t, p.Problems, spec)
		assert.Equal(t, needsApproval, len(p.Allowance.Overruns) > 0, spec)
	}
}

func TestAMemberUsesATemplateWithHetznersNamesOnAzure(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.addStandIn(cluster.Azure)
	ci, problems := template.Parse([]byte("spec: {pools: [{name: web, serverTypes: [cx23], locations: [fsn1]}]}\nallow: {pools.serverTypes: {values: [cx23, cx33]}}"), "ci", nil)
	require.Empty(t, problems)
	_, err := y.store.PutTemplate(ci, true)
	require.NoError(t, err)
	member := y.spender("ada", cluster.DefaultTeam, team.Member)

	p, err := y.PreviewCluster(t.Context(), member, y.parse("{name: shop, account: azure, template: ci}"), Precondition{})
	require.NoError(t, err)
	require.Empty(t, p.Problems)
	assert.Equal(t, "standard_d2s_v5", p.Spec.Pools[0].ServerTypes[0])
	assert.Contains(t, p.Warnings, "Template ci names cx23, fsn1 and cx33, which this account does not have. The account's defaults stand in.")

	_, err = y.apply(member, "{name: shop, account: azure, template: ci, pools: [{name: web, serverTypes: [standard_d4s_v5]}]}")
	assert.ErrorContains(t, err, "Template ci does not let this be changed.")
}

func TestAnOrphanedGroupGoesOnlyAfterWhatItHolds(t *testing.T) {
	group, disk := cloud.Resource{Kind: cloud.Group, ID: "g", Owner: "abcde"}, cloud.Resource{Kind: cloud.Disk, ID: "d", Owner: "abcde"}
	stranger := cloud.Resource{Kind: cloud.Disk, ID: "e", Owner: "other"}
	assert.Equal(t, "It still holds 1 resource of this list.", obstacleToDeleting(group, cloud.Listing{Resources: cloud.Resources{group, disk, stranger}}))
	assert.Empty(t, obstacleToDeleting(group, cloud.Listing{Resources: cloud.Resources{group, stranger}}))
}
