package browser

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// journey follows one person from the printed link to an empty project.
type journey struct {
	*tab
	dashboard *scenario.Dashboard
	project   project
	// price is what the form quoted, and soldOut the workers' first choice.
	price, soldOut string
}

func TestFromThePrintedLinkToADeletedCluster(t *testing.T) {
	t.Parallel()
	dashboard, link := startDashboard(t)
	j := journey{tab: openTab(t, dashboard.URL), dashboard: dashboard, project: startSandbox(t)}
	j.claim(link)
	j.signOutAndIn()
	j.addAccount()
	j.evaluate(`() => { window.neverReloaded = true }`)
	j.describeCluster()
	j.createCancelAndResume()
	j.getPastABlock()
	j.lookAround()
	j.useKubectl()
	j.deleteCluster()
	assert.Equal(t, true, j.evaluate(`() => window.neverReloaded`))
}

func (j *journey) claim(link string) {
	j.visit("/")
	j.sees("main", "prints a one-time link")
	j.audit("unclaimed")

	latecomer := openTab(j.t, j.dashboard.URL)
	latecomer.visit(link)

	j.visit(link)
	j.enter("short", "Create admin")
	j.refuses(j.labelled("Password"), "12")
	j.audit("setup")
	j.enter(password, "Create admin")
	j.sees("main", "Start with a cloud account")
	j.audit("no-account")

	latecomer.enter("another long password", "Create admin")
	latecomer.sees("h1", "Not allowed")
	latecomer.audit("claim-refused")
	latecomer.visit("/clusters")
	latecomer.sees("h1", "Sign in")
}

func (j *journey) signOutAndIn() {
	j.press("Sign out")
	j.sees("h1", "Sign in")
	j.visit("/accounts")
	j.enter("another long password", "Sign in")
	j.sees("#problems", "password")
	j.audit("sign-in")
	j.enter(password, "Sign in")
	j.sees("h1", "Cloud accounts")
}

func (j *journey) addAccount() {
	revoked := j.project
	revoked.Token = strings.Repeat("b", 64)
	revoked.inject(hetzner.Faults{Revoked: true})

	j.follow("Add an account")
	j.fill("Name", "hetzner-main")
	j.fill("API token", revoked.Token)
	j.click("summary")
	j.fill("API endpoint", j.project.URL+"/v1")
	j.fill("Proxy", j.project.URL)
	j.fill("Mirror", j.project.URL+"/mirror")
	j.press("Check and add")
	j.refuses(j.labelled("API token"), "token")
	j.must(expect.Locator(j.labelled("API token")).ToHaveValue(revoked.Token))
	j.audit("account-new")

	j.fill("API token", j.project.Token)
	j.press("Check and add")
	j.sees("main", "The token of hetzner-main works")
	j.audit("accounts")
	j.follow("hetzner-main")
	j.sees("h1", "hetzner-main")
	j.audit("account")
}

func (j *journey) describeCluster() {
	j.follow("Clusters")
	j.sees("main", "No clusters yet")
	j.audit("no-clusters")
	j.follow("Create a cluster")
	j.fill("Name", "shop")
	j.click("#preset-production")
	j.sees("#quote", "load balancer")
	j.price = j.text("#total strong")
	assert.Equal(j.t, j.text(".preset:has(:checked) .price strong"), j.price)
	j.audit("new")

	j.press("Edit as YAML")
	j.must(expect.Locator(j.labelled("Spec")).ToHaveValue(regexp.MustCompile(`(?s)name: shop\n.*count: 3\n`)))
	text, err := j.labelled("Spec").InputValue()
	j.must(err)
	j.fill("Spec", strings.NewReplacer("name: shop", "name: My Shop", "10.42.0.0/16", "10.0.128.0/17").Replace(text))
	j.sees("#field-yaml-problems", "network.pods")
	j.audit("new-yaml")

	j.press("Edit as form")
	j.counts("#form-view", 1)
	j.press("Create cluster")
	j.sees("#problems", "2 problems")
	j.refuses(j.labelled("Name"), `Try "my-shop"`)
	j.refuses(j.labelled("Pod range"), "Overlaps the node range")
	j.must(expect.Locator(j.Locator("#problems")).ToBeFocused())
	j.click("#section-pools-0 > summary")
	j.audit("new-problems")
	assert.Empty(j.t, j.project.resources())

	j.fill("Name", "shop")
	j.fill("Pod range", "10.42.0.0/16")
	j.counts("#problems", 0)
	j.soldOut = j.text("#section-pools-0 .chosen tbody tr:first-child strong")
}

func (j *journey) createCancelAndResume() {
	j.project.inject(hetzner.Faults{
		SoldOut:  []hetzner.SoldOut{{Type: j.soldOut, Location: "hel1"}},
		Limits:   map[hetzner.Kind]int{hetzner.LoadBalancers: 0},
		Requests: []hetzner.RequestFault{{Effect: hetzner.HoldRequest, Method: http.MethodPost, Path: "/v1/networks"}},
	})
	j.press("Create cluster")
	j.sees("#phase", "Creating")
	j.counts(".node", 6)
	j.audit("creating")

	j.press("Cancel")
	j.sees("#phase", "Paused")
	j.audit("paused")
	j.project.send(http.MethodPost, hetzner.ControlPath+"release", nil)
	j.press("Resume")
}

func (j *journey) getPastABlock() {
	j.sees("#phase", "Blocked")
	j.sees("#notes", regexp.MustCompile(j.soldOut+` is sold out in hel1.*€`))
	j.sees(".block", "limit")
	j.sees(".block", regexp.MustCompile(`What is billing\s*€`))
	j.sees("#log", "Installing k3s")
	j.must(j.Locator("#log").ScrollIntoViewIfNeeded())
	j.must(expect.Locator(j.Locator("#log > div").First()).Not().ToBeInViewport())
	j.audit("blocked")
	j.evaluate(`() => { document.getElementById("log").scrollTop = 0 }`)

	j.project.clearFaults()
	j.press("Retry")
	j.sees("#phase", "Ready")
	j.counts(".node .pill.good", 6)
	j.sees("#stats", "Survives the loss of 1 server")
	j.sees("#log", "The cluster is Ready")
	assert.Equal(j.t, 0, j.evaluate(`() => document.getElementById("log").scrollTop`), "the log stays where it was scrolled to")
	j.click("#history > summary")
	j.audit("ready")
}

func (j *journey) lookAround() {
	j.follow("Nodes")
	j.counts("#nodes tbody tr", 6)
	j.sees("#nodes", "instead of "+j.soldOut)
	j.audit("nodes")
	j.follow("Add-ons")
	j.counts("#addons .addon-head .pill.good", 2)
	j.sees("#addon-hcloud-csi", "6 of 6 available")
	j.click("#addon-hcloud-csi-log > summary")
	j.sees("#addon-hcloud-csi-log", "STATUS: deployed")
	j.audit("addons")
	j.takeTheOutputs()
	j.follow("Spec")
	j.sees("#spec", "name: shop")
	j.audit("spec")
	j.follow("Clusters")
	j.sees("#clusters", "6 of 6")
	j.audit("clusters")
	_, err := j.GoBack()
	j.must(err)
	j.sees("#spec", "name: shop")
}

func (j *journey) useKubectl() {
	j.follow("Kubeconfig")
	j.sees("#direct", "cannot be revoked")
	j.audit("access")
	j.copies(func() { j.press("Copy the command") })
	download, err := j.ExpectDownload(func() error { return j.named("button", "Download kubeconfig").Click() })
	j.must(err)
	assert.Equal(j.t, "kubectl --kubeconfig "+download.SuggestedFilename()+" get nodes", j.evaluate(`() => navigator.clipboard.readText()`))

	path, err := download.Path()
	j.must(err)
	kubeconfig, err := os.ReadFile(path)
	j.must(err)
	kubectl, err := scenario.NewKubectl(scenario.Place{}, "kubectl", j.t.TempDir(), string(kubeconfig))
	j.must(err)
	table, err := kubectl.Run(j.t.Context(), "get", "nodes")
	j.must(err)
	assert.Len(j.t, regexp.MustCompile(`(?m)^shop-\S+ +Ready `).FindAllString(table, -1), 6, table)
}

func (j *journey) deleteCluster() {
	j.follow("Delete")
	j.sees("main", "This cluster is protected")
	j.follow("Edit the spec")
	j.must(j.labelled("Protect from deletion").Uncheck())
	j.sees("#section-more > summary", "Not protected")
	j.press("Save changes")
	j.counts("#phase", 1)

	j.follow("Delete")
	j.sees("#goes", "6 servers")
	j.fill("Type shop to confirm", "shoo")
	j.press("Delete cluster")
	j.refuses(j.labelled("Type shop to confirm"), "shop")
	j.audit("delete")
	require.NotEmpty(j.t, j.project.resources())

	j.fill("Type shop to confirm", "shop")
	j.press("Delete cluster")
	j.sees("main", "shop has been deleted.")
	j.sees("#farewells", "Nothing left")
	j.audit("deleted")
	assert.Empty(j.t, j.project.resources())
}
