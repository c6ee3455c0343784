package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func TestLongListsAreSearchedAndPaged(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	b.follow("Teams")
	b.counts("#teams tbody tr", 1)
	b.counts("#list-search, #pager", 0)

	for i := range 30 {
		team := struct {
			Name string `json:"name"`
		}{fmt.Sprintf("web-%02d", i)}
		b.must(dashboard.Call(t.Context(), http.MethodPost, "/teams", team, http.StatusCreated, nil))
	}
	b.follow("Teams")
	b.counts("#teams tbody tr", 25)
	b.fill("Name or cloud account", "WEB")
	b.press("Search")
	b.counts("#teams a[href='/teams/default']", 0)
	b.follow("Next")
	b.sees("#pager", "Page 2 of 2")
	b.counts("#teams tbody tr", 5)
	b.audit("teams-paged")
	b.fill("Name or cloud account", "<b>")
	b.press("Search")
	b.sees("#no-match", "No team matches")
	_, err := b.GoBack()
	b.must(err)
	b.counts("#teams tbody tr", 5)

	b.visit("/teams/default?q=nobody")
	b.sees("#no-match", "No member matches")
	b.audit("team-searched")

	// The stream redraws the tab, and must keep both to the search and to what is being typed.
	spec := scenario.YAML("{name: shop, account: sandbox, controlPlane: {count: 1}, pools: [{name: batch, count: 1}]}")
	b.must(dashboard.Call(t.Context(), http.MethodPut, "/clusters/shop", spec, http.StatusAccepted, nil))
	b.visit("/clusters/shop/nodes?q=batch")
	b.fill("Name, pool, phase or address", "control")
	b.sees("#phase", "Ready")
	b.OnDialog(func(dialog playwright.Dialog) { assert.NoError(t, dialog.Accept()) })
	b.press("Pause")
	b.sees("#phase", "Paused")
	b.counts("#nodes tbody tr", 1)
	b.sees("#nodes", "Pool batch")
	b.press("Search")
	b.sees("#nodes", "Control plane")

	b.must(b.SetViewportSize(phone, tall))
	for _, page := range []string{"/clusters/shop/history", "/settings/backups"} {
		b.visit(page)
		for _, nav := range []string{".side", ".tabs"} {
			b.must(expect.Locator(b.Locator(nav + " [aria-current]")).ToBeInViewport(playwright.LocatorAssertionsToBeInViewportOptions{Ratio: new(0.9)}))
		}
	}
}
