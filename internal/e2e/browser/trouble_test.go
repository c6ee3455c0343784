package browser

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// withProject signs in to an installation that has an account "main" for the project.
func withProject(t *testing.T) (*tab, *scenario.Dashboard, project) {
	t.Helper()
	b, dashboard := signedIn(t)
	p := startSandbox(t)
	account := scenario.Account{Name: "main", Provider: "hetzner", Token: p.Token, Endpoint: p.URL + "/v1", Proxy: p.URL, Mirror: p.URL + "/mirror"}
	b.must(dashboard.Call(t.Context(), http.MethodPost, "/accounts", account, http.StatusCreated, nil))
	return b, dashboard, p
}

func (b *tab) createFromYAML(spec string) {
	b.t.Helper()
	b.visit("/clusters/new")
	b.press("Edit as YAML")
	b.fill("Spec", spec)
	b.press("Create cluster")
}

func TestAnEditGetsPastASoldOutType(t *testing.T) {
	t.Parallel()
	b, _, p := withProject(t)
	p.inject(hetzner.Faults{SoldOut: []hetzner.SoldOut{{Type: "cx23", Unflagged: true}}})
	b.createFromYAML("name: shop\naccount: main\ncontrolPlane: {serverTypes: [cx23], locations: [fsn1]}")
	b.sees(".block", "sold out")
	b.audit("sold-out")

	b.follow("Edit the spec")
	b.click("#field-controlPlane-serverTypes-all > summary")
	b.press("Use cpx22")
	b.sees("#changes", "server")
	b.press("Save changes")
	b.sees("#phase", "Ready")
	b.sees(".node", "cpx22")
}

func TestAFailedMachineShowsItsLogAndCanBeReplaced(t *testing.T) {
	t.Parallel()
	b, _, p := withProject(t)
	fault, err := json.Marshal(machine.Fault{Kind: machine.FailedDownload, Count: 1})
	b.must(err)
	p.send(http.MethodPost, "/_sandbox/machines/faults", fault)
	b.createFromYAML("name: shop\naccount: main")
	b.sees(".block pre", "403")
	b.audit("failed-machine")
	failed := b.text(".node code")

	b.follow("Replace machine")
	b.press("Replace the machine")
	b.sees("#phase", "Ready")
	b.counts(".node", 1)
	assert.NotEqual(t, failed, b.text(".node code"))
}

func TestDeletingAsksAboutVolumesAndNamesThoseKept(t *testing.T) {
	t.Parallel()
	b, dashboard, p := withProject(t)
	b.createFromYAML("name: shop\naccount: main")
	b.sees("#phase", "Ready")
	var shop scenario.Cluster
	b.must(dashboard.Call(t.Context(), http.MethodGet, "/clusters/shop", nil, http.StatusOK, &shop))
	p.send(http.MethodPost, "/v1/volumes", fmt.Appendf(nil, `{"name": "pvc-orders", "size": 10, "location": "fsn1", "labels": {"k3yard-cluster": %q}}`, shop.ID))

	b.follow("Delete")
	b.fill("Type shop to confirm", "shop")
	b.press("Delete cluster")
	b.sees("#field-volumes-problems", "pvc-orders")
	b.audit("delete-volumes")
	b.must(b.labelled("Keep the volumes").Check())
	b.press("Delete cluster")
	b.sees("#farewells", "pvc-orders")
	b.audit("deleted-volume-kept")
	left := p.resources()
	require.Len(t, left, 1)
	assert.Equal(t, "pvc-orders", left[0].Name)
}

func TestAnAccountGetsANewTokenAndIsRemoved(t *testing.T) {
	t.Parallel()
	b, _, p := withProject(t)
	b.visit("/accounts/main")
	b.fill("New API token", "too short")
	b.press("Check and replace")
	b.refuses(b.labelled("New API token"), "64")
	b.fill("New API token", p.Token)
	b.press("Check and replace")
	b.sees("main", "The token of main works")

	b.OnDialog(func(dialog playwright.Dialog) { assert.NoError(t, dialog.Accept()) })
	b.press("Remove account")
	b.counts("tbody tr", 4)
	b.counts("tbody tr:has-text('Simulated')", 4)
}
