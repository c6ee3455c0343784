package browser

import (
	"regexp"
	"testing"

	"github.com/mxschmitt/playwright-go"
)

func TestTheFormSetsUpAClusterForRealTraffic(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	holds := func(label string, text any) {
		t.Helper()
		b.must(expect.Locator(b.labelled(label)).ToHaveValue(text))
	}
	tick := func(label string) {
		t.Helper()
		b.must(b.named("checkbox", label).Check())
	}
	b.visit("/clusters/new")
	b.fill("Name", "shop")
	b.click("#preset-production")
	b.sees("#section-network > summary", "API from anywhere")
	for _, part := range []string{
		"section-pools-0", "section-network", "section-ingress", "section-addons", "section-registries", "section-setup",
		"fold-network-apiBalancers", "fold-network-nat", "fold-network-cni", "fold-network-subnets",
	} {
		b.click("#" + part + " > summary")
	}

	b.press("Autoscale")
	b.fill("Most nodes", "200")
	b.refuses(b.labelled("Most nodes"), "a Hetzner network holds 100")
	b.fill("Most nodes", "8")
	b.sees("#section-pools-0 > summary", "3 to 8 ×")
	b.sees("#total strong", regexp.MustCompile(`€[\d.]+ to €[\d.]+`))

	b.chooseOption("Reachable from", "The network only")
	holds("Allow the Kubernetes API from", "")
	tick("Give the nodes no public address")
	b.sees("#section-network > summary", "API through k3yard only · private nodes")
	b.chooseOption("Network plugin", "Cilium")
	b.chooseOption("Pods' packets travel", "By the network's routes")
	holds("Pod range", "10.0.128.0/17")
	b.fill("Control plane's range", "10.0.1.0/24")
	b.fill("Workers' range", "10.0.1.128/25")
	b.refuses(b.labelled("Workers' range"), "Overlaps the control plane's range")

	b.chooseOption("Ingress controller", "Traefik")
	for i, place := range []string{"nbg1", "hel1"} {
		b.must(b.Locator("#field-ingress-locations .chip", playwright.PageLocatorOptions{HasText: place}).Click())
		b.counts("#field-ingress-locations .rank", i+1)
	}
	b.sees("#section-ingress > summary", "Traefik behind 2 load balancers")
	tick("Let's Encrypt issuer")
	b.fill("E-mail for Let's Encrypt", "ops@example.com")
	b.click("#fold-addons-traefik > summary")
	b.fill("Values for Traefik", "- a list")
	b.press("Add a Helm chart")
	b.fill("Release name", "podinfo")
	b.press("Create cluster")
	b.refuses(b.named("checkbox", "Let's Encrypt issuer"), "needs cert-manager")
	b.sees("#problems", "podinfo, chart version")
	b.audit("new-production-problems")

	b.fill("Workers' range", "10.0.2.0/24")
	b.fill("Load balancers' range", "10.0.3.0/24")
	tick("cert-manager")
	b.fill("Values for Traefik", "# ours\ndeployment:\n  replicas: 3")
	b.fill("Chart", "oci://registry.example.com/charts/podinfo")
	b.fill("Chart version", "6.7.0")
	b.counts("#problems", 0)
	b.press("Add a registry")
	b.fill("Registry", "docker.io")
	b.fill("Mirrors", "mirror.example.com")
	b.must(b.Locator("#field-setup-before-0").Fill("if true; then\n  echo ready\nfi"))
	b.sees("#section-setup > summary", "1 command")
	b.counts("#outstanding", 0)
	b.audit("new-production")

	b.press("Edit as YAML")
	holds("Spec", regexp.MustCompile(`autoscale: \{min: 3, max: 8\}[\s\S]*routing: native[\s\S]*locations: \[nbg1, hel1\]`))
	b.fill("Spec", b.text("#field-yaml")+"namespaces: [apps]\n")
	b.press("Edit as form")
	b.sees("#section-namespaces > summary", "default, apps")
	b.press("Create cluster")
	b.counts("#phase", 1)
	b.follow("Spec")
	for _, kept := range []string{
		`autoscale: \{min: 3, max: 8\}`, `workers: 10.0.2.0/24`, `public: false`, `nat:\s+enabled: true`, `api: \[\]`, `https://mirror.example.com`,
		`if true; then\s+echo ready\s+fi`, `ops@example.com`, `# ours\s+deployment:\s+replicas: 3`, `name: podinfo\s+chart: oci://`,
	} {
		b.sees("#spec", regexp.MustCompile(kept))
	}
}
