package browser

import (
	"net/http"
	"strings"
	"testing"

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
	b.audit("account-rotation")
}
