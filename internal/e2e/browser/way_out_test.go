package browser

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func TestATokenIsRotatedAndAClusterIsExportedAndDetached(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	p := startSandbox(t)
	require.NoError(t, dashboard.AddAccount(t.Context(), scenario.Account{
		Name: "main", Provider: "hetzner", Token: p.Token, Endpoint: p.URL + "/v1", Proxy: p.URL, Mirror: p.URL + "/mirror",
	}))
	require.NoError(t, dashboard.Call(t.Context(), http.MethodPut, "/clusters/shop", scenario.YAML("{name: shop, account: main, controlPlane: {count: 1}}"), http.StatusAccepted, nil))
	_, err := dashboard.WaitPhase(t.Context(), "shop", "Ready")
	b.must(err)
	rotate := func(letter string) {
		token := strings.Repeat(letter, 64)
		p.send(http.MethodPost, hetzner.ControlPath+"tokens", []byte(`{"token": "`+token+`"}`))
		b.visit("/accounts/main")
		b.must(b.Locator("[name=token]").Fill(token))
		b.press("Check and replace")
		b.sees("main", "works, and has been stored")
	}
	rotate("b")
	b.sees("#rotation", "No cluster holds it")

	b.visit("/clusters/shop/access")
	b.follow("Export or detach")
	b.sees("#aftermath", "kube-system/hcloud")
	b.fill("Type shop to confirm", "shop")
	b.press("Detach cluster")
	b.sees("main", "Export shop first")
	download, err := b.ExpectDownload(func() error { return b.named("button", "Download the export").Click() })
	b.must(err)
	assert.Equal(t, "shop-export.tar.gz", download.SuggestedFilename())
	b.fill("Type shop to confirm", "shoe")
	b.press("Detach cluster")
	b.refuses(b.labelled("Type shop to confirm"), "not the cluster's name")
	b.sees("#export", email+" last exported it ")
	b.audit("way-out")

	resources := p.resources()
	b.fill("Type shop to confirm", "shop")
	b.press("Detach cluster")
	b.sees("main", "shop has been detached")
	b.sees("#farewells", "Detached: it runs on in main")
	b.audit("way-out-done")
	assert.Equal(t, resources, p.resources())

	rotate("c")
	b.sees("#rotation", "It was detached with an earlier token")
	b.sees("#detached", regexp.MustCompile(`(?s)shop.*team default · 1 server and \d other resources.*k3yard-cluster=\w+.*€5\.99 a month`))
	b.audit("account-rotation")

	type detached struct {
		Name, Monthly string
		Listed        bool
		Machines      int
	}
	var page struct{ Items []detached }
	b.must(dashboard.Call(t.Context(), http.MethodGet, "/accounts/main/detached", nil, http.StatusOK, &page))
	assert.Equal(t, []detached{{Name: "shop", Monthly: "5.99", Listed: true, Machines: 1}}, page.Items)

	// The page on which a token is replaced must open while the token is refused.
	p.Token = strings.Repeat("c", 64)
	p.inject(hetzner.Faults{Revoked: true})
	b.visit("/accounts/main")
	b.sees("#detached", "cannot be listed just now")
}

func TestADetachedClusterIsListedUntilItsHostsAreOffTheList(t *testing.T) {
	t.Parallel()
	b, dashboard := withTrustedHosts(t, "rack-1")
	spec := scenario.YAML("{name: shop, account: " + lendingAccount + ", controlPlane: {hosts: [rack-1]}}")
	b.must(dashboard.Call(t.Context(), http.MethodPut, "/clusters/shop", spec, http.StatusAccepted, nil))
	_, err := dashboard.WaitPhase(t.Context(), "shop", "Ready")
	b.must(err)
	b.visit("/clusters/shop/detach")
	_, err = b.ExpectDownload(func() error { return b.named("button", "Download the export").Click() })
	b.must(err)
	b.fill("Type shop to confirm", "shop")
	b.press("Detach cluster")
	b.sees("main", "shop has been detached")

	b.visit("/accounts/" + lendingAccount)
	b.sees("#detached", "team default · 1 host")
	b.follow("the list")
	b.follow("rack-1")
	b.sees("main", "belongs to a cluster that was detached")
	b.audit("host-detached")
	b.OnDialog(func(dialog playwright.Dialog) { assert.NoError(t, dialog.Accept()) })
	b.press("Remove host")
	b.sees("main", "The host is off the list")
	b.follow("Account settings")
	b.sees("main", "Remove the account")
	b.counts("#detached", 0)
}
