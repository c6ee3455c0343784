package browser

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const (
	rackPassword = "the password of the rack"
	ownPassword  = "only-for-beta"
	rackList     = "Name;Host;User;Password\n\nalpha;alpha.sandbox.test;;\nbeta;beta.sandbox.test;ops;" + ownPassword + "\nveteran;veteran-2.sandbox.test;;\n"
)

// hostsJourney takes an admin from no account to a cluster on machines of their own, and back to a free host.
type hostsJourney struct {
	*tab
	dashboard *scenario.Dashboard
	sandbox   project
}

func TestAClusterIsBuiltOnExistingHosts(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	j := &hostsJourney{tab: b, dashboard: dashboard, sandbox: startSandbox(t)}
	j.addAccount()
	j.pasteList()
	j.confirmFingerprints()
	j.readTheFix()
	j.addOneBehindABastion()
	j.meetAChangedKey()
	j.buildACluster()
	j.cleanAForgottenHost(j.releaseAWorker())
}

func (j *hostsJourney) control(method, path string, body []byte) (host machine.HostStatus) {
	j.t.Helper()
	j.must(json.Unmarshal(j.sandbox.send(method, machine.HostsPath+path, body), &host))
	return host
}

func (j *hostsJourney) boot(options machine.HostOptions) machine.HostStatus {
	j.t.Helper()
	options.LAN = "home"
	body, err := json.Marshal(options)
	j.must(err)
	return j.control(http.MethodPost, "", body)
}

func (j *hostsJourney) fingerprint(name string) string {
	return j.control(http.MethodGet, "/"+name, nil).Fingerprint
}

func (j *hostsJourney) keeps(label, typed string) {
	j.t.Helper()
	j.must(expect.Locator(j.labelled(label)).ToHaveValue(typed))
}

func (j *hostsJourney) addAccount() {
	j.OnDialog(func(dialog playwright.Dialog) { assert.NoError(j.t, dialog.Accept()) })
	j.visit("/accounts/new")
	j.click(`.preset:has-text("Existing hosts")`)
	j.counts("#field-token", 0)
	j.fill("Name", "home")
	j.click("summary")
	j.fill("Proxy", j.sandbox.URL)
	j.fill("Mirror", j.sandbox.URL+"/mirror")
	j.audit("hosts-account-new")
	j.press("Add account")
	j.sees("#hosts", "No hosts yet")
	j.audit("hosts-none")
	j.follow("Account settings")
	j.keeps("Mirror", j.sandbox.URL+"/mirror")
	j.audit("hosts-account")
	j.must(j.labelled("Upload releases to the hosts").Check())
	j.press("Save delivery")
	j.sees("main", "has been saved")
}

func (j *hostsJourney) pasteList() {
	j.boot(machine.HostOptions{Name: "alpha", SignIn: machine.ByPassword, Password: rackPassword})
	j.boot(machine.HostOptions{Name: "beta", User: "ops", SignIn: machine.ByPassword, Password: ownPassword, Sudo: machine.SudoPassword})
	j.boot(machine.HostOptions{Name: "veteran-2", SignIn: machine.ByPassword, Password: rackPassword, Installed: machine.InstalledKubeadm})

	j.follow("Paste a list")
	j.fill("List", rackList+"again;alpha.sandbox.test;;\n")
	j.fill("Password", rackPassword)
	j.press("Preview")
	j.refuses(j.labelled("List"), "Line 6: ")
	j.keeps("List", rackList+"again;alpha.sandbox.test;;\n")
	j.keeps("Password", rackPassword)

	withoutVeteran, _, _ := strings.Cut(rackList, "veteran")
	j.fill("List", withoutVeteran)
	j.press("Preview")
	j.sees("#reading", "ops@beta.sandbox.test")
	j.must(expect.Locator(j.Locator("#reading")).ToBeFocused())
	j.fill("List", rackList)
	j.press("Add 2 hosts")
	j.sees("#reading", "has changed since its preview")
	html, err := j.Content()
	j.must(err)
	assert.NotRegexp(j.t, rackPassword+"|"+ownPassword, html)
	j.audit("hosts-list")
	j.press("Add 3 hosts")
}

func (j *hostsJourney) confirmFingerprints() {
	j.sees("#keys", "3 fingerprints to confirm")
	j.sees("#keys", "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub")
	j.sees(`#keys .check:has-text("alpha")`, j.fingerprint("alpha"))
	j.audit("hosts-keys")
	j.must(j.labelled("alpha").Check())
	j.press("Trust the ticked keys")
	j.sees("#host-alpha", "Free")
	assert.Zero(j.t, j.control(http.MethodGet, "/beta", nil).AuthAttempts)
	j.press("Trust all 2")
	j.sees("#host-beta", "Free")
	j.sees("#host-veteran", "Check failed")
	j.counts("#keys", 0)
}

func (j *hostsJourney) readTheFix() {
	j.follow("veteran")
	j.sees("#checks", `run "kubeadm reset"`)
	j.audit("host-failed")
	j.follow("home")
}

func (j *hostsJourney) addOneBehindABastion() {
	gamma := j.boot(machine.HostOptions{Name: "gamma", Hidden: true, Passphrase: "the right one"})
	j.follow("Add a host")
	j.fill("Address", gamma.Address.String())
	j.fill("Name", "gamma")
	j.fill("Bastion", "alpha")
	j.fill("Private key", gamma.PrivateKey)
	j.fill("Passphrase", "a wrong one")
	j.fill("Host key", gamma.Fingerprint)
	j.press("Add and check")
	j.refuses(j.labelled("Passphrase"), "passphrase")
	j.keeps("Private key", gamma.PrivateKey)
	j.audit("host-new")
	j.fill("Passphrase", gamma.Passphrase)
	j.press("Add and check")
	j.sees("#host-state", "Free")
	j.follow("Edit")
	j.keeps("Bastion", "alpha")
	j.fill("Address", gamma.DNSName)
	j.press("Save and check")
	j.sees("#checks", gamma.DNSName+":22, through alpha")
}

func (j *hostsJourney) meetAChangedKey() {
	old := j.fingerprint("gamma")
	fresh := j.control(http.MethodPost, "/gamma/change-host-key", nil).Fingerprint
	j.press("Check again")
	j.sees("#key", old)
	j.sees("#key", fresh)
	j.audit("host-key-changed")
	j.press("Trust the new key")
	j.sees("#host-state", "Free")
	j.follow("home")
}

func (j *hostsJourney) buildACluster() {
	j.follow("New cluster")
	j.fill("Name", "shop")
	j.click("#section-controlPlane > summary")
	j.click(`#section-controlPlane .chip:has-text("Pick them")`)
	j.press("Use alpha")
	j.counts("#section-controlPlane .picked-host", 1)
	j.counts("#taken-hosts li", 3)
	j.press("Create cluster")
	j.sees("#phase", "Ready")
	j.follow("Kubeconfig")
	ready, err := j.downloadedKubectl("Download kubeconfig").ReadyNodes(j.t.Context())
	j.must(err)
	assert.ElementsMatch(j.t, []string{"alpha", "beta", "gamma"}, ready)
}

func (j *hostsJourney) releaseAWorker() (kept string) {
	j.follow("Edit")
	j.set(poolCount, "1")
	released := j.text("#changes-released code")
	j.must(j.Locator(consentBox).Check())
	j.press("Save changes")
	j.counts("#phase", 1)
	j.visit("/accounts/home/hosts")
	j.sees("#host-"+released, "Free")
	j.sees("#host-alpha", regexp.MustCompile(`(?s)In use.*shop`))
	j.audit("hosts")
	return map[string]string{"beta": "gamma", "gamma": "beta"}[released]
}

func (j *hostsJourney) cleanAForgottenHost(name string) {
	j.control(http.MethodPost, "/"+name+"/power-off", nil)
	j.must(j.dashboard.DeleteCluster(j.t.Context(), "shop"))
	j.must(j.dashboard.ForgetNode(j.t.Context(), "shop", name))
	j.sees("#host-"+name, "Not cleaned")
	j.control(http.MethodPost, "/"+name+"/power-on", nil)
	j.follow(name)
	j.follow("Clean it")
	j.sees("main", "deletes the host's local volumes")
	j.press("Uninstall k3s and delete volumes")
	j.refuses(j.labelled("Type "+name+" to confirm"), "not the host's name")
	j.audit("host-clean")
	j.fill("Type "+name+" to confirm", name)
	j.press("Uninstall k3s and delete volumes")
	j.sees("#host-state", "Free")

	j.visit("/accounts/home/hosts/veteran")
	j.press("Remove host")
	j.sees("main", "The host is off the list")
	j.counts("#host-veteran", 0)
}
