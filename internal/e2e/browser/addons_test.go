package browser

import (
	"strings"
	"testing"
)

func TestTheAddonsTabShowsAFailureAndWhatWaitsForIt(t *testing.T) {
	t.Parallel()
	const spec = `name: shop
account: main
addons:
  charts:
    - {name: web, repo: "https://stefanprodan.github.io/podinfo", chart: podinfo, version: 6.9.0, values: {replicaCount: -1}}
  manifests:
    - {name: site, needs: [web], content: "{apiVersion: v1, kind: ConfigMap, metadata: {name: page}}"}
`
	b, dashboard, _ := withProject(t)
	b.createFromYAML(spec)
	b.sees(".block", "Helm could not apply web 6.9.0")
	b.follow("Add-ons")
	b.sees("#addon-web .addon-head", "Failed")
	b.sees("#addon-site", "It waits for web.")
	b.counts("#retry-addons", 1)
	b.click("#addon-web-log > summary")
	b.sees("#addon-web-log", "spec.replicas")
	b.audit("addons-failed")

	_, err := dashboard.PutCluster(t.Context(), "shop", strings.Replace(spec, "-1", "2", 1))
	b.must(err)
	b.sees("#addon-web", "2 of 2 available")
	b.sees("#addon-site .addon-head", "Installed")
	b.counts("#retry-addons", 0)
}
