package browser

import (
	"regexp"
	"testing"
)

func TestTheFormSetsSettingsAndUpkeep(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.visit("/clusters/new")
	b.fill("Name", "shop")
	b.click("#preset-production")
	b.sees("#section-more > summary", "Protected from deletion")
	b.click("#preset-single-node")
	b.sees("#section-more > summary", "Not protected")
	for _, section := range []string{"controlPlane", "network", "addons", "backups", "upgrades", "care", "settings"} {
		b.click("#section-" + section + " > summary")
	}

	b.fill("Settings for every node", "max-pods=200")
	b.refuses(b.labelled("Settings for every node"), "Give it to kubelet-arg")
	b.must(b.labelled("Apply patch releases in the window").Check())
	b.refuses(b.labelled("Window opens at"), "only in a maintenance window")
	b.fill("Further firewall rules", "tcp 1-1024 from 0.0.0.0/0")
	b.refuses(b.labelled("Further firewall rules"), "would open TCP port 22")
	b.fill("Snapshots to keep", "0")
	b.press("Create cluster")
	b.sees("#problems", "4 problems")
	b.audit("new-upkeep-problems")

	b.fill("Settings for every node", "--kubelet-arg max-pods=200\ndisable: [metrics-server]")
	b.refuses(b.named("checkbox", "metrics-server"), "Switch it off here too")
	b.must(b.named("checkbox", "metrics-server").Uncheck())
	b.fill("k3s settings", "--debug")
	b.fill("Window opens at", "2:00")
	b.fill("Time zone", "europe/berlin")
	b.must(b.labelled("Sat").Check())
	b.fill("Snapshot every", "12 hours")
	b.fill("Snapshots to keep", "14")
	b.chooseOption("Copy snapshots to", "sandbox")
	b.fill("Drain timeout", "20m")
	b.fill("Further firewall rules", "443/TCP 0.0.0.0/0, ::/0 # Web")
	b.fill("Allow node ports from", "192.0.2.7")
	b.sees("#section-network > summary", "node ports from 1 range · 1 rule")
	for _, label := range []string{"Labels", "Taints", "Annotations", "Repair broken nodes"} {
		b.must(b.named("checkbox", label).Uncheck())
	}
	b.sees("#section-upgrades > summary", "Patches · sat at 02:00 Europe/Berlin")
	b.sees("#section-backups > summary", "Every 12h · copied to sandbox")
	b.counts("#problems", 0)
	b.audit("new-upkeep")

	b.press("Edit as YAML")
	b.must(expect.Locator(b.labelled("Spec")).ToHaveValue(regexp.MustCompile(`managedFields: \[\]`)))
	b.press("Edit as form")
	b.counts("#form-view", 1)
	b.press("Create cluster")
	b.counts("#phase", 1)
	b.follow("Spec")
	for _, kept := range []string{
		`disable:\s+- metrics-server\s+kubelet-arg:\s+- max-pods=200`, `debug: true\s+repair: false`, `managedFields: \[\]`, `timeout: 20m`,
		`metrics-server: \{enabled: false\}`,
		`days: \[sat\]\s+start: "02:00"\s+duration: 4h\s+timeZone: Europe/Berlin`, `every: 12h\s+keep: 14\s+storage: sandbox`,
	} {
		b.sees("#spec", regexp.MustCompile(kept))
	}
}
