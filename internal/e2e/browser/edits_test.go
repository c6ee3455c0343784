package browser

import (
	"context"
	"errors"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	editedShop = "name: shop\naccount: sandbox\npools: [{name: web, count: 2, serverTypes: [cx23], locations: [fsn1]}]\n"
	poolCount  = "#field-pools-0-count"
	poolLabels = "#field-pools-0-labels"
	consentBox = "#consent input[name=confirm]"
)

func (b *tab) set(selector, text string) {
	b.t.Helper()
	b.must(b.Locator(selector).Fill(text))
}

func (b *tab) holds(selector string, value any) {
	b.t.Helper()
	b.must(expect.Locator(b.Locator(selector)).ToHaveValue(value))
}

func TestAPoolShrinksOnlyWithATickAndComesBackFromTheHistory(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.createFromYAML(editedShop)
	b.sees("#phase", "Ready")
	b.follow("Edit")
	b.sees("#changes", "This is the present spec")

	b.set(poolCount, "0")
	b.sees("#changes-destroyed", "Destroyed: 2")
	b.must(b.Locator(consentBox).Check())
	b.set(poolCount, "1")
	b.sees("#changes-destroyed", "Destroyed: 1")
	b.must(expect.Locator(b.Locator(consentBox)).Not().ToBeChecked())
	b.sees("#price-change", "5.99 less")
	doomed := b.text("#changes-destroyed code")
	b.press("Save changes")
	b.sees("#problems", "Tick the box")
	b.audit("edit-shrink")

	b.must(b.labelled("Destroy " + doomed).Check())
	b.press("Save changes")
	b.sees("#stats", "2 of 2")
	b.sees("#phase", "Ready")
	b.counts(".topology .node", 2)
	assert.NotContains(t, b.text(".topology"), doomed)

	b.follow("History")
	b.sees("#generation-2", regexp.MustCompile(`(?s)Changed by `+email+`.*- +count: 2.*\+ +count: 1`))
	b.audit("history")
	b.follow("Open in the editor: generation 1")
	b.sees("#editor-notice", "generation 1")
	b.holds(poolCount, "2")
	b.sees("#changes-created", "Created: 1")
	b.press("Save changes")
	b.sees("#stats", "3 of 3")
}

func TestLocalVolumesHaveABoxOfTheirOwn(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	b.createFromYAML(editedShop)
	b.sees("#phase", "Ready")
	c, err := dashboard.Cluster(t.Context(), "shop")
	b.must(err)
	kubeconfig, err := dashboard.DirectKubeconfig(t.Context(), "shop")
	b.must(err)
	kubectl, err := scenario.NewKubectl(scenario.Place{}, "kubectl", t.TempDir(), kubeconfig.Text)
	b.must(err)

	b.follow("Edit")
	b.set(poolCount, "0")
	b.must(b.Locator(consentBox).Check())
	b.must(kubectl.MakeLocalVolume(t.Context(), "disk", c.Status.Nodes[len(c.Status.Nodes)-1].Name))
	eventually(t, func(ctx context.Context) error {
		shown, err := dashboard.PreviewCluster(ctx, "shop", "{account: sandbox, pools: []}")
		if err == nil && len(shown.LoseVolumes) == 0 {
			return errors.New("the volume has not been seen")
		}
		return err
	})
	b.press("Save changes")
	b.sees("#problems", "Nothing has been saved")
	b.sees("#changes-destroyed", "Holds the data of default/disk")
	b.must(expect.Locator(b.Locator(consentBox)).Not().ToBeChecked())
	b.audit("edit-volumes")

	b.must(b.Locator(consentBox).Check())
	b.press("Save changes")
	b.sees("#problems", "Tick both boxes")
	b.must(b.labelled("Lose the data of default/disk for good").Check())
	b.press("Save changes")
	b.counts(".topology .node", 1)
}

func TestTheLaterOfTwoEditorsLosesNothing(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	b.createFromYAML(editedShop)
	b.follow("Edit")
	b.set(poolCount, "3")
	b.set(poolLabels, "tier=web")
	b.sees("#price-change", "5.99 more")

	other := openTab(t, dashboard.URL)
	other.visit("/sign-in")
	other.enter(password, "Sign in")
	other.sees("h1", "Clusters")
	other.visit("/clusters/shop/edit")
	other.set(poolCount, "4")
	other.set(poolLabels, "owner=payments")
	other.press("Save changes")
	other.counts("#phase", 1)

	b.press("Save changes")
	b.sees("#overtaken", email+" changed shop while you were editing")
	b.holds(poolCount, "3")
	b.holds(poolLabels, "tier=web")
	b.sees("#overtaken fieldset", regexp.MustCompile(`(?s)pools.web.count.*Keep yours\s*3.*Keep theirs\s*4`))
	b.press("Merge the edits")
	b.sees("#overtaken", "Choose which to keep")
	b.audit("edit-overtaken")

	b.click("#overtaken input[value=mine]")
	b.press("Merge the edits")
	b.sees("#editor-notice", "merged")
	b.holds(poolCount, "3")
	b.holds(poolLabels, regexp.MustCompile(`owner=payments\s+tier=web`))
	b.set(poolCount, "5")
	b.press("Save changes")
	b.follow("Spec")
	b.sees("#spec", regexp.MustCompile(`(?s)generation 3.*count: 5.*owner: payments\s+tier: web`))
}

func TestAnUpgradeIsChosenExplainedAndFollowed(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.createFromYAML(editedShop + "kubernetes: {version: v1.34}")
	b.sees("#upgrades", "v1.35.9+k3s1")
	b.audit("upgrade-available")
	b.follow("Upgrade")
	b.follow("v1.36.6+k3s1")
	b.sees("#route", regexp.MustCompile(`v1.34.12\+k3s1.*v1.35.9\+k3s1.*v1.36.6\+k3s1`))
	b.sees("#order", regexp.MustCompile(`(?s)snapshot.*1 server.*2 workers`))
	b.audit("upgrade")

	b.click("#releases summary")
	b.fill("Channel or release", "v1.33")
	b.press("Show the way there")
	b.refuses(b.labelled("Channel or release"), "downgrade")
	b.counts("#start-upgrade", 0)

	b.follow("v1.35.9+k3s1")
	b.fill("Workers at a time", "two")
	b.press("Upgrade to v1.35.9+k3s1")
	b.refuses(b.labelled("Workers at a time"), "whole number")
	b.fill("Workers at a time", "2")
	b.press("Upgrade to v1.35.9+k3s1")
	b.sees("#head", "k3s v1.35.9+k3s1")
	b.sees("#phase", "Ready")
	b.follow("Nodes")
	b.counts("#nodes tbody tr:has-text('v1.35.9')", 3)
	b.follow("Spec")
	b.sees("#spec", "concurrency: 2")
}
