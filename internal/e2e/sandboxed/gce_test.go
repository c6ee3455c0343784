package sandboxed

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/gce/gcetest"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestOnGCEAClusterFallsBackToAnotherZoneInASubnetworkThatOutlivesIt(t *testing.T) {
	a := startAbroad(t, "gce")
	const (
		office, partner, elsewhere = "192.0.2.7", "198.51.100.7", "203.0.113.9"
		machines                   = "controlPlane: {count: 1, serverTypes: [e2-medium], locations: [europe-west1-b]}\n" +
			"pools: [{name: web, count: 1, serverTypes: [n4-standard-2], locations: [europe-west1-c, europe-west1-d], diskGB: 75}]\n"
		network = "network: {existing: office, subnetwork: %s, range: %s, allow: {ssh: [127.0.0.1, 192.0.2.0/24]}}\n"
	)
	refusal := func(subnetwork, addresses string) string {
		return fmt.Sprint(a.refused(http.MethodPut, "/clusters/shop", a.spec(shop, machines+fmt.Sprintf(network, subnetwork, addresses)), http.StatusUnprocessableEntity))
	}
	assert.Contains(t, refusal("office", "172.16.8.0/24"), `The project has no network "office"`)

	console := gcetest.Open(t, a.account.Endpoint, a.account.Token, a.account.CA)
	console.Network("office", "172.16.8.0/24")
	console.Change(http.MethodPost, gcetest.Instances, gcetest.Instance("printer", "office"))
	console.Change(http.MethodPost, "global/firewalls",
		`{"name":"partner","network":"global/networks/office","sourceRanges":["`+partner+`"],"allowed":[{"IPProtocol":"tcp","ports":["22"]}]}`)
	theirs := func() []string {
		return each([]string{"global/networks", "aggregated/subnetworks", "global/firewalls", "aggregated/instances"}, func(path string) string { return console.Get(path).Body })
	}
	before := theirs()
	assert.Contains(t, refusal("default", "172.16.8.0/24"), `has no subnetwork "default"`)
	assert.Contains(t, refusal("office", "172.16.0.0/16"), "has the range 172.16.8.0/24")

	require.NoError(t, a.estate.Inject(standin.Faults{SoldOut: []standin.SoldOut{{Location: "europe-west1-c"}}}))
	signer := a.newSigner()
	c := a.create(machines + fmt.Sprintf(network, "office", "172.16.8.0/24") + "sshKeys: [" + strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) + "]\n")
	assert.ElementsMatch(t, append(c.nodeNames(), "printer"), a.machineNames())
	assert.Equal(t, "europe-west1-d", c.worker().Location)
	workerPath := "zones/europe-west1-d/instances/" + c.worker().Name
	assert.Contains(t, console.Get(workerPath).Body, `"diskSizeGb":"75"`)
	assert.Contains(t, console.Get(gcetest.Instances+"/"+c.server().Name).Body, `"diskSizeGb":"40"`)
	for _, n := range c.Status.Nodes {
		assert.True(t, netip.MustParsePrefix("172.16.8.0/24").Contains(netip.MustParseAddr(n.PrivateIP)), "%s has %s", n.Name, n.PrivateIP)
		assert.Equal(t, "ubuntu\n0\n", a.signIn(office, n, "ubuntu", signer))
		assert.False(t, a.admits(elsewhere, n, 22))
	}
	a.awaitRepairWarning("lets in " + partner)

	// An instance that is stopped comes back under another address, which its certificate and its Node have to follow.
	for _, old := range c.Status.Nodes {
		for _, verb := range []string{"stop", "start"} {
			console.Change(http.MethodPost, "zones/"+old.Location+"/instances/"+old.Name+"/"+verb, "")
		}
	}
	a.send(http.MethodGet, "/accounts/"+a.account.Name+"/orphans", nil, "")
	for i, old := range c.Status.Nodes {
		a.await("the new address on "+old.Name, func(now cluster) bool {
			address := now.Status.Nodes[i].PublicIP
			return address != old.PublicIP && strings.Contains(string(must(a.box.Machines().ReadFile(old.Name, k3sConfigFile))(a.world)), "node-external-ip: "+address+"\n")
		})
	}
	moved := a.awaitPhase("Ready")
	assert.Equal(t, c.nodeNames(), moved.nodeNames())
	assert.Equal(t, []string{moved.server().PublicIP}, a.answeringServers(must(a.k3yard.DirectKubeconfig(a.ctx, shop))(a.world).Text))

	a.delete()
	assert.Equal(t, before, theirs())
}
