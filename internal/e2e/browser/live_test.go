package browser

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func create(b *tab, dashboard *scenario.Dashboard, name string) {
	b.t.Helper()
	spec := scenario.YAML("account: sandbox\nname: " + name)
	b.must(dashboard.Call(b.t.Context(), http.MethodPut, "/clusters/"+name, spec, http.StatusAccepted, nil))
}

func TestTheListFollowsChangesAndItsFilter(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	create(b, dashboard, "shop")
	create(b, dashboard, "blog")
	b.counts("#clusters tbody tr", 2)

	b.fill("Search", "shop")
	b.counts("#clusters tbody tr", 1)
	assert.Contains(t, b.URL(), "q=shop")
	create(b, dashboard, "news")
	create(b, dashboard, "shop-two")
	b.sees("#clusters", "shop-two")
	b.counts("#clusters tbody tr", 2)

	b.visit("/clusters/nowhere")
	b.sees("h1", "Not found")
	b.audit("not-found")
}

func TestALostConnectionIsShownAndHealsWithNoLogLineTwice(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	create(b, dashboard, "shop")
	b.visit("/clusters/shop")
	b.sees("#phase", "Ready")

	b.excuse(`net::ERR_|htmx:sse:error`)
	b.must(dashboard.Stop())
	b.must(expect.Locator(b.Locator("#offline")).ToBeVisible())
	b.audit("offline")
	b.must(dashboard.Start(t.Context()))
	b.must(expect.Locator(b.Locator("#offline")).ToBeHidden())

	const lines = `() => [...document.querySelectorAll("#log > div")].map((line) => line.textContent)`
	streamed := b.evaluate(lines).([]any)
	b.visit("/clusters/shop")
	stored := b.evaluate(lines).([]any)
	assert.NotEmpty(t, streamed)
	assert.Equal(t, stored[:min(len(stored), len(streamed))], streamed)
}

func TestAnOpenPageLeavesWhenItsSessionEnds(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	create(b, dashboard, "shop")
	b.visit("/clusters/shop/nodes")

	other, err := b.Context().NewPage()
	b.must(err)
	_, err = other.Goto("/accounts")
	b.must(err)
	b.must(other.GetByText("Sign out").Click())

	b.sees("h1", "Sign in")
	b.enter(password, "Sign in")
	b.counts("#nodes tbody tr", 1)
}
