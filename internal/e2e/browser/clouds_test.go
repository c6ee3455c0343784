package browser

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func (p project) account(provider string) (account scenario.Account) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal(p.send(http.MethodPost, "/_sandbox/accounts/"+provider+"/shop-test", nil), &account))
	return account
}

// beginAccount fills in what the forms of Azure and Google have in common.
func (b *tab) beginAccount(title string, a scenario.Account) {
	b.t.Helper()
	b.visit("/accounts/new")
	b.click(`a.preset:has-text("` + title + `")`)
	b.sees(`a.preset[aria-current]`, title)
	b.fill("Name", a.Provider+"-main")
	b.fill("Regions", strings.Join(a.Regions, ", "))
	b.click("summary")
	for label, value := range map[string]string{"API endpoint": a.Endpoint, "Sign-in endpoint": a.LoginEndpoint, "CA certificate": a.CA, "Proxy": a.Proxy, "Mirror": a.Mirror} {
		b.fill(label, value)
	}
}

func TestAccountsOnAzureAndGoogleAreAddedAndPricedInTheEditor(t *testing.T) {
	t.Parallel()
	box := startSandbox(t)
	azure, google := box.account("azure"), box.account("gce")
	b, dashboard := signedIn(t)

	b.beginAccount("Microsoft Azure", azure)
	for label, value := range map[string]string{
		"Tenant ID": azure.Tenant, "Subscription ID": azure.Subscription, "Client ID": azure.ClientID, "Currency": "eur",
		"Price list endpoint": azure.PricesEndpoint, "Client secret": "not-the-secret",
	} {
		b.fill(label, value)
	}
	b.press("Check and add")
	b.refuses(b.labelled("Client secret"), "Azure does not accept this secret")
	b.fill("Client secret", azure.Token)
	b.press("Check and add")
	b.sees("main", "The secret of azure-main works")

	b.beginAccount("Google Compute Engine", google)
	b.must(b.labelled("Key file").SetInputFiles(playwright.InputFile{Name: "key.json", MimeType: "application/json", Buffer: []byte(google.Token)}))
	b.must(expect.Locator(b.labelled("Service account key")).ToHaveValue(google.Token))
	b.fill("Regions", "europe-west99")
	b.press("Check and add")
	b.refuses(b.labelled("Regions"), "europe-west99")
	b.audit("account-new-gce")
	b.fill("Regions", strings.Join(google.Regions, " "))
	b.press("Check and add")
	b.sees("main", "The key of gce-main works")
	b.follow("gce-main")
	b.sees("dl.facts", "shop-test")

	b.visit("/clusters/new?account=azure-main")
	b.sees("#total", regexp.MustCompile(`€[1-9]\d*\.\d\d a month`))
	b.sees("#quote", "standard_d2s_v5, control plane")
	b.click("#section-pools-0 > summary")
	b.must(b.Locator("#field-pools-0-diskGB").Fill("100"))
	b.sees("#quote", regexp.MustCompile(`2 × Disk, 100 GB\s*€[1-9]`))
	b.click("#field-pools-0-serverTypes-all > summary")
	b.audit("editor-azure")

	_, err := b.labelled("Cloud account").SelectOption(playwright.SelectOptionValues{Values: &[]string{"gce-main"}})
	b.must(err)
	b.sees("#total", "Unknown price")
	b.sees("#quote", regexp.MustCompile(`2 × Disk, 100 GB\s*Unknown`))
	assert.NotContains(t, b.text("#editor"), "0.00")
	b.fill("Name", "shop")
	b.press("Create cluster")
	b.sees("h1", "shop")
	b.sees("main", "e2-standard-2, control plane")
	b.follow("Outputs")
	b.sees("#outputs", regexp.MustCompile(`(?s)SSH user\s*ubuntu.*Network tag\s*shop-`))
	b.follow("Costs")
	b.sees("table.costs", "Unknown")
	assert.NotContains(t, b.text("main"), "0.00")
	b.audit("costs-unknown")
	b.meetABudgetWithUnknownPrices(dashboard)
	findOrphansWithUnknownPrices(t, google)

	for _, path := range []string{"/accounts", "/audit"} {
		reply, err := dashboard.Send(t.Context(), http.MethodGet, "/api/v1"+path, nil, nil)
		require.NoError(t, err)
		require.Contains(t, string(reply.Body), "gce-main")
		assert.NotRegexp(t, "PRIVATE KEY|"+regexp.QuoteMeta(azure.Token), string(reply.Body)+dashboard.Output())
	}
}

func (b *tab) meetABudgetWithUnknownPrices(dashboard *scenario.Dashboard) {
	b.visit("/teams/default/limits")
	b.fill("Monthly budget", "100")
	b.press("Save limits")
	b.sees("main", "So whatever grows in a cloud needs an approval")
	b.sees("#usage", regexp.MustCompile(`Committed\s*Unknown`))
	b.sees("main", "Clusters in simulated accounts count here too")
	b.audit("team-unknown")

	var request struct{ ID string }
	spec := scenario.YAML("{name: blog, account: gce-main}")
	b.must(dashboard.Call(b.t.Context(), http.MethodPost, "/clusters/blog/approvals", spec, http.StatusCreated, &request))
	b.visit("/approvals/" + request.ID)
	b.sees("dl.facts", "Unknown price, with no known upper limit")
	b.audit("approval-unknown")
}

// findOrphansWithUnknownPrices looks at the project from a second k3yard, which knows none of its clusters.
func findOrphansWithUnknownPrices(t *testing.T, google scenario.Account) {
	b, dashboard := signedIn(t)
	google.Name = "gce-main"
	b.must(dashboard.AddAccount(t.Context(), google))
	b.visit("/accounts/gce-main/orphans")
	b.sees("#orphans tbody tr:has-text('e2-standard-2') >> nth=0", "Unknown")
	b.audit("orphans-unpriced")
}
