package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/store"
)

// hostSecret is in every secret of a host or a team, stored or sent. No answer may hold it.
const hostSecret = "open-sesame"

// addHosts gives the team an account of hosts, and has it hold a host in one that every team may use.
// The sandbox's proxy knows none of the addresses.
func (c *company) addHosts(box *sandboxtest.Server) {
	c.things["rack"], c.things["host"] = "zebra-rack", "zebra-box"
	c.things["common"], c.things["lent"] = "common", "lent"
	for name, teams := range map[string][]string{"zebra-rack": {"zebra-team"}, "common": {"zebra-team", "other"}} {
		_, err := c.service.AddAccount(c.t.Context(), c.actors[administrator], service.NewAccount{Name: name, Provider: "hosts", Proxy: box.URL, Teams: teams})
		c.must(err)
	}
	host := func(name string, lease *inventory.Lease, findings ...inventory.Finding) store.NewHost {
		return store.NewHost{
			Host: &inventory.Host{
				Name: name, Address: name + ".sandbox.test", Port: 22, User: "ops", SignIn: inventory.ByPassword,
				Lease: lease, Report: inventory.Report{At: time.Now(), Findings: findings},
			},
			Secret: remote.Secret{Password: hostSecret, SudoPassword: hostSecret + "-sudo"},
		}
	}
	c.must(c.db.CreateHosts("zebra-rack", host("zebra-box", nil)))
	c.must(c.db.CreateHosts("common", host("lent", &inventory.Lease{ID: "1", ClusterID: c.things["clusterID"], Node: "zebra-node"},
		inventory.Finding{Check: "Ports", Verdict: inventory.Passed, Detail: "They belong to zebra-node."})))
}

func hostRoutes() []expectation {
	const (
		account, hosts, host = "/accounts/{rack}", "/accounts/{rack}/hosts", "/accounts/{rack}/hosts/{host}"
		anyBuilder           = "iy-yyyy"
	)
	var routes []expectation
	for _, prefix := range []string{"GET ", "GET /events", "GET /api/v1"} {
		routes = slices.Concat(routes, all(teamBuilders, prefix+hosts, prefix+host),
			all(anyBuilder, prefix+"/accounts/{common}/hosts", prefix+"/accounts/{common}/hosts/{lent}"))
	}
	return slices.Concat(routes, hostPages(account, host), hostAPI("/api/v1"+account, "/api/v1"+host))
}

func hostPages(account, host string) []expectation {
	const (
		form    = "address=next.sandbox.test&password=" + hostSecret
		badForm = form + "&port=none&privateKey=" + hostSecret + "&passphrase=" + hostSecret + "&sudoPassword=" + hostSecret
		list    = "list=next.sandbox.test+ansible_password%3D" + hostSecret
	)
	return append(all(admins, "GET "+account, "GET "+account+"/new-host", "GET "+account+"/host-list", "GET "+host+"/edit", "GET "+host+"/clean",
		"POST "+account+"/delivery", "POST "+account+"/host-checks", "POST "+host+"/check", "POST "+host+"/remove"),
		[]expectation{
			{request: "POST " + account + "/new-host", verdicts: admins, body: form},
			{request: "POST " + account + "/new-host?refused", verdicts: admins, body: badForm, reaches: http.StatusUnprocessableEntity},
			{request: "POST " + host + "/edit", verdicts: admins, body: badForm, reaches: http.StatusUnprocessableEntity},
			{request: "POST " + account + "/host-list", verdicts: admins, body: list},
			{request: "POST " + account + "/host-list?refused", verdicts: admins, body: list + "+ansible_port%3Dnone", reaches: http.StatusUnprocessableEntity},
			{request: "POST " + account + "/host-keys", verdicts: admins, body: "key={host}+SHA256:guess", reaches: http.StatusUnprocessableEntity},
			{request: "POST " + host + "/clean", verdicts: admins, body: "confirm={host}", reaches: http.StatusUnprocessableEntity},
		}...)
}

func hostAPI(account, host string) []expectation {
	const one, list = `{"address": "next.sandbox.test", "password": "` + hostSecret + `"}`, `{"list": "next.sandbox.test ansible_password=` + hostSecret + `"}`
	return append(all(admins, "POST "+account+"/host-checks", "POST "+host+"/check", "DELETE "+host), []expectation{
		{request: "PUT " + account + "/delivery", verdicts: admins, body: `{"upload": true}`},
		{request: "POST " + account + "/hosts", verdicts: admins, body: one},
		{request: "PUT " + host, verdicts: admins, body: one},
		{request: "POST " + account + "/host-lists", verdicts: admins, body: list},
		{request: "POST " + account + "/host-lists?dryRun=true", verdicts: admins, body: list},
		{request: "POST " + host + "/trust", verdicts: admins, body: `{"fingerprint": "SHA256:guess"}`, reaches: http.StatusUnprocessableEntity},
		{request: "POST " + host + "/clean", verdicts: admins, reaches: http.StatusConflict},
	}...)
}
