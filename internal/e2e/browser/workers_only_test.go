package browser

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheFormAddsWorkersToSomeoneElsesControlPlane(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	create(b, dashboard, "plane")
	_, err := dashboard.WaitPhase(t.Context(), "plane", "Ready")
	b.must(err)
	theirs, err := dashboard.DirectKubeconfig(t.Context(), "plane")
	b.must(err)
	field := func(key string) string { return regexp.MustCompile(key + `: (\S+)`).FindStringSubmatch(theirs.Text)[1] }
	endpoint, ca := field("server"), field("certificate-authority-data")

	b.visit("/clusters/new")
	b.fill("Name", "shop")
	b.must(b.named("checkbox", "Workers only: someone else runs the control plane").Check())
	for _, part := range []string{"controlPlane", "ingress", "addons", "backups", "namespaces"} {
		b.must(expect.Locator(b.Locator("#section-" + part)).ToBeHidden())
	}
	b.press("Create cluster")
	b.refuses(b.labelled("API endpoint"), "Give the address")
	b.refuses(b.labelled("Kubernetes version"), "must not be newer")

	b.chooseOption("Distribution", "kubeadm")
	b.fill("containerd version", "latest")
	b.refuses(b.labelled("containerd version"), "three numbers")
	b.must(expect.Locator(b.Locator("#section-settings")).ToBeHidden())
	b.click("#section-network > summary")
	b.audit("workers-only-kubeadm")
	b.chooseOption("Distribution", "k3s")
	b.counts("#components", 0)

	b.fill("Kubernetes version", "v1.36")
	b.fill("API endpoint", endpoint)
	b.fill("CA certificate", ca)
	b.fill("Or paste a join token", "K10"+strings.Repeat("0", 64)+"::node:hunter2")
	b.fill("Or paste a kubeconfig", "contexts: [{name: c, context: {cluster: c, user: u}}]\nclusters: [{name: c, cluster: {}}]\nusers: [{name: u, user: {exec: {command: sh}}}]")
	b.press("Keep as the team's secrets")
	b.refuses(b.labelled("Or paste a join token"), "its hash disagrees")
	b.refuses(b.labelled("Or paste a kubeconfig"), "runs no program")

	b.fill("Or paste a kubeconfig", "")
	b.fill("Or paste a join token", "mistyped-password")
	b.press("Keep as the team's secrets")
	b.must(expect.Locator(b.labelled("Secret with the join token")).ToHaveValue("shop-token"))
	b.must(expect.Locator(b.labelled("Or paste a join token")).ToHaveValue(""))
	b.audit("workers-only-form")
	b.press("Create cluster")

	b.counts(".block", 2)
	b.sees(".block >> nth=0", "refuses the join token")
	b.sees("#tabs", "OverviewNodesOutputsSpecHistory")
	b.sees("#blind", "It drains nothing")
	b.counts("#connect", 0)
	b.audit("workers-only-blocked")
	b.must(b.named("link", "Replace the token").First().Click())
	b.sees("main", "restarts none")
	b.visit("/clusters/shop/backups")
	b.sees("#external", "Someone else runs it")
	b.follow("Outputs")
	b.sees("#live", strings.TrimPrefix(endpoint, "https://"))
	b.audit("workers-only-outputs")
	b.follow("Edit")
	b.sees("#editor", "This is the present spec.")
	b.visit("/clusters/shop/delete")
	b.sees("main", "Nothing is drained")
	b.audit("workers-only-delete")
}
