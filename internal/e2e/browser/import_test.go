package browser

import (
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
)

func TestAClusterFileOfHetznerK3sFillsTheFormAndMakesANewCluster(t *testing.T) {
	t.Parallel()
	const token = "tangerine-of-the-old-project"
	const file = "hetzner_token: " + token + `
cluster_name: shop
kubeconfig_path: ./kubeconfig
k3s_version: v1.28.5+k3s1
ssh_allowed_networks: [0.0.0.0/0]
api_allowed_networks: [0.0.0.0/0]
masters_pool: {instance_type: cx21, instance_count: 1, location: nbg1}
worker_node_pools:
  - {name: web_front, instance_type: cpx31, instance_cuont: 2, location: nbg1}
manifests: {system_upgrade_controller_deployment_manifest_url: "https://example.com/upgrades.yaml"}
`
	b, _ := signedIn(t)
	choose := func(text string) {
		b.must(b.labelled("Cluster file").SetInputFiles(playwright.InputFile{Name: "cluster.yaml", MimeType: "application/yaml", Buffer: []byte(text)}))
	}
	b.visit("/clusters/new")
	b.click("#section-import > summary")
	b.sees("#section-import", "It does not take over the running cluster.")
	b.press("Import")
	b.refuses(b.labelled("Cluster file"), "Choose a file first")
	choose("hetzner_token: " + token + "\nmasters_pool:\n\tinstance_count: 1\n")
	b.press("Import")
	b.refuses(b.labelled("Cluster file"), "line 3: This line is indented with a tab")
	b.audit("import-refused")

	// The file stays chosen while the form is drawn again.
	choose(file)
	b.must(b.Locator("#basics").GetByLabel("Name", playwright.LocatorGetByLabelOptions{Exact: new(true)}).Fill("Not A Name"))
	b.sees("#basics", `Try "not-a-name"`)
	b.press("Import")
	b.sees("#imported", "does not take over the running one")
	b.sees("#section-import-warnings", "line 7: masters_pool.instance_type: Hetzner has retired cx21. The spec has cx23")
	assert.NotContains(t, b.evaluate(`() => document.documentElement.outerHTML`), token)
	b.audit("import")

	b.press("Edit as YAML")
	b.sees("#yaml-view", "name: web-front")
	b.sees("#section-import-warnings", "misspelling of instance_count")
	b.press("Edit as form")
	b.counts("#form-view", 1)
	b.press("Create cluster")
	b.sees("h1", "shop")
}
