package browser

import "testing"

func TestTheQuickStartBuildsRancherAndARegisteredClusterWithAWindowsWorker(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.visit("/clusters/new")
	b.follow("Rancher quick start")
	b.sees("#part-workload", "windows-2022")
	b.sees("#total", "a month")
	b.fill("Name", "My trial")
	b.press("Create both clusters")
	b.refuses(b.labelled("Name"), `Try "my-trial"`)
	b.fill("Name", "trial")
	b.must(b.labelled("Name").Press("Enter"))
	b.counts("#problems", 0)
	b.audit("quick-start")
	b.press("Create both clusters")

	b.follow("trial-workload")
	b.sees("#registration", "Active")
	b.sees("#stats", "2 of 2")
	b.sees("#phase", "Ready")
	b.audit("rancher-registered")
	b.click("#registered-in > a")
	b.sees("#rancher-server", ".sslip.io")
	b.sees("#phase", "Ready")
	b.audit("rancher-server")

	b.visit("/clusters/trial-rancher/edit")
	b.click("#section-addons > summary")
	b.fill("Rancher's host name", "rancher.example.com")
	b.sees("#quote", "k3yard moves the agents")
	b.visit("/clusters/trial-rancher/delete")
	b.sees("main", "The Rancher on trial-rancher manages trial-workload.")
}
