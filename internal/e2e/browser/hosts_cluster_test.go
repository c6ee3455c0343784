package browser

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/mxschmitt/playwright-go"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const lendingAccount = "sandbox-hosts"

// withTrustedHosts signs in, and confirms the keys of some of the sandbox's hosts.
func withTrustedHosts(t *testing.T, names ...string) (*tab, *scenario.Dashboard) {
	t.Helper()
	b, dashboard := signedIn(t)
	for _, name := range names {
		host, err := dashboard.CheckHost(t.Context(), lendingAccount, name)
		b.must(err)
		_, err = dashboard.TrustHost(t.Context(), lendingAccount, name, host.PresentedFingerprint)
		b.must(err)
	}
	return b, dashboard
}

func (b *tab) chooseAccount(name string) {
	b.t.Helper()
	_, err := b.Locator("#field-account").SelectOption(playwright.SelectOptionValues{Values: &[]string{name}})
	b.must(err)
}

func (b *tab) pressInFirstPool(button string) {
	b.t.Helper()
	b.must(b.Locator("#section-pools-0").GetByRole("button", playwright.LocatorGetByRoleOptions{Name: button, Exact: new(true)}).Click())
}

func TestTheFormFollowsTheAccountAndGivesAHostItsOwnSettings(t *testing.T) {
	t.Parallel()
	const pool, sshList = "#section-pools-0", "#field-network-allow-ssh"
	b, _ := withTrustedHosts(t, "rack-1", "rack-2", "rack-3", "veteran")
	b.visit("/clusters/new?account=sandbox")
	b.fill("Name", "shop")
	b.click("#section-network > summary")
	b.set(sshList, "192.0.2.0/24")
	b.fill("Cluster domain", "shop.internal")
	b.sees("#section-network > summary", "SSH from 1 range")

	b.chooseAccount(lendingAccount)
	b.sees("#total", "No cloud bill")
	b.counts("#taken-hosts li", 3)
	b.counts(sshList+", #section-keys, #field-pools-0-serverTypes, #outstanding", 0)
	b.chooseAccount("sandbox")
	b.holds(sshList, "192.0.2.0/24")
	b.chooseAccount(lendingAccount)
	b.sees("#total", "No cloud bill")

	b.click(pool + " > summary")
	b.sees(pool, "3 hosts of the account are free")
	b.pressInFirstPool("Pick them")
	b.sees(pool+" tr:has-text('veteran')", "Not usable")
	b.pressInFirstPool("Use rack-3")
	b.click(".picked-host summary")
	b.fill("Node name", "Not a name")
	b.refuses(b.labelled("Node name"), "no node name")
	b.fill("Node name", "big")
	b.set("#field-pools-0-hosts-0-labels", "disk=ssd")
	b.set("#field-pools-0-hosts-0-taints", "gpu=yes:PreferNoSchedule")
	b.sees("#taken-hosts", regexp.MustCompile(`big\s*on host rack-3`))
	b.audit("hosts-form")

	b.press("Edit as YAML")
	b.holds("#field-yaml", regexp.MustCompile(`(?s)provider: hosts.*nodeName: big.*disk: ssd.*domain: shop.internal`))
	b.press("Edit as form")
	b.holds("#field-pools-0-hosts-0-labels", "disk=ssd")
	b.press("Create cluster")
	b.sees("#phase", "Ready")
	b.follow("big")
	b.sees("#facts", "rack-3")
	b.sees("#metadata", regexp.MustCompile(`(?s)disk=ssd.*gpu=yes:PreferNoSchedule`))
	b.counts("#do-replace, #do-forget", 0)
	b.audit("hosts-node")

	b.visit("/costs")
	b.sees("#on-hosts", "2 hosts")
	b.audit("hosts-costs")
	b.visit("/clusters")
	b.sees("#clusters", "2 hosts, no bill")
	b.audit("hosts-clusters")
}

func TestAHostThatCannotBeReleasedIsForgottenAndLocalVolumesAreKept(t *testing.T) {
	t.Parallel()
	b, dashboard := withTrustedHosts(t, "rack-1", "rack-2", "rack-3", "shelf-2")
	b.createFromYAML("{name: shop, account: sandbox-hosts, controlPlane: {hosts: [rack-1, rack-2, rack-3]}, pools: [{name: web, count: 1}]}")
	b.sees("#phase", "Ready")
	b.counts("#endpoints li", 3)
	b.audit("hosts-overview")
	b.follow("Nodes")
	b.sees("#node-shelf-2", "198.18.")
	b.audit("hosts-nodes")
	b.follow("Outputs")
	b.sees("#output-shelf-2", "@198.18.")
	b.audit("hosts-outputs")
	b.follow("Access")
	b.sees("#direct", "a context for each server")
	b.audit("hosts-access")

	var account struct{ Proxy string }
	b.must(dashboard.Call(t.Context(), http.MethodGet, "/accounts/"+lendingAccount, nil, http.StatusOK, &account))
	sandbox := project{t: t, Client: scenario.Client{URL: account.Proxy, HTTP: scenario.Place{}.HTTPClient()}}
	sandbox.send(http.MethodPost, "/_sandbox/hosts/shelf-2/change-host-key", nil)
	b.follow("Edit")
	b.pressInFirstPool("Pick them")
	b.sees("#section-pools-0 .picked-host", "shelf-2")
	b.pressInFirstPool("Use shelf-2")
	b.must(b.labelled("Release shelf-2, and uninstall Kubernetes there").Check())
	b.audit("hosts-release")
	b.press("Save changes")
	b.sees(".block", "shelf-2")
	b.audit("hosts-blocked")
	b.follow("Forget the host")
	b.sees("#effects", "marked as not cleaned")
	b.audit("hosts-forget")
	b.press("Forget the host")
	b.counts(".topology .node", 3)
	b.sees("#phase", "Ready")

	kubeconfig, err := dashboard.DirectKubeconfig(t.Context(), "shop")
	b.must(err)
	kubectl, err := scenario.NewKubectl(scenario.Place{}, "kubectl", t.TempDir(), kubeconfig.Text)
	b.must(err)
	b.must(kubectl.MakeLocalVolume(t.Context(), "disk", "rack-2"))
	b.follow("Delete")
	b.sees("#goes", "3 hosts to release")
	b.sees("#field-volumes", "default/disk on host rack-2")
	b.fill("Type shop to confirm", "shop")
	b.press("Delete cluster")
	b.sees("#problems", "Choose keep or delete")
	b.audit("hosts-delete")
	b.must(b.labelled("Keep the volumes").Check())
	b.press("Delete cluster")
	b.sees("#farewells", "Kept on host rack-2. Uninstalling k3s there moves those of local-path to /var/lib/rancher/k3yard-volumes")
}
