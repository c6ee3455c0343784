package sandboxed

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func TestThePrivateLinkIsSetUpAtEachStartAndMustCarryAFullSizePacket(t *testing.T) {
	const (
		link          = `set -- $(ip -o -4 addr show to 10.0.0.0/16); `
		interfaceFile = "/etc/rancher/k3s/config.yaml.d/50-k3yard-interface.yaml"
	)
	w := nodeWorld{world: start(t)}
	w.put(oneServer + noCloudToken + "pools: [{name: web, setup: {before: ['" + link + "ip link set dev $2 mtu 1400']}}]")
	worker := w.awaitMessage("full-size packet").worker().Name
	w.shell(worker, link+"ip link set dev $2 mtu 1500")
	w.awaitPhase("Ready")
	name := strings.TrimSpace(w.shell(worker, link+"echo $2"))

	// The interface had another name at the last start, has lost its MTU, and from now on large packets vanish.
	w.shell(worker, link+`ip link set dev $2 mtu 1500
echo 'flannel-iface: eth1' >`+interfaceFile+`
printf '#!/bin/sh\necho "$*" >>/root/pings\nexit 1\n' >/usr/local/bin/ping
chmod 755 /usr/local/bin/ping`)
	w.ask("certificates/renew")
	w.eventually("the packet to be sent again", func() bool {
		pings, _ := w.box.Machines().ReadFile(worker, "/root/pings")
		return strings.Count(string(pings), "-M do -s 1422") > 1
	})
	held := w.seen("a report", func(nodeReport) bool { return true }).node(worker)
	require.NotNil(t, held.Visit)
	assert.Equal(t, "working", held.Visit.Stage)
	assert.Contains(t, w.shell(worker, "cat "+interfaceFile), name)
	assert.Contains(t, w.shell(worker, "ip link show dev "+name), "mtu 1450")

	w.shell(worker, "rm /usr/local/bin/ping")
	w.rested()
}

func TestABuildPollsNoActionAndAReplacementHasAnotherAddress(t *testing.T) {
	w := start(t)
	before := w.create(oneServer + oneWorker + noCloudToken)
	assert.Zero(t, w.calls(func(c hetzner.Call) bool {
		return strings.Contains(c.Path, "/actions") || strings.Contains(c.Path, "/datacenters")
	}))
	w.ask("nodes/" + before.worker().Name + "/replace")
	assert.NotEqual(t, before.worker().PublicIP, w.awaitSuccessor(before, before.worker().Name).worker().PublicIP)
}

func TestAClusterAtAnAccountLimitCanBeResumedOrCleanedUp(t *testing.T) {
	w := start(t)
	blockedWith := func(servers int) {
		c := w.await("the limit", func(c cluster) bool { return c.nodesIn("Ready") == servers && c.nodesIn("Blocked") == 3-servers })
		assert.Regexp(t, "raise that limit.*retry.*delete the cluster", c.Status.Blocks[0].Advice)
	}
	w.inject(hetzner.Faults{Limits: map[hetzner.Kind]int{hetzner.Servers: 1}})
	w.put(oneServer + workers(2) + noCloudToken)
	blockedWith(1)
	w.inject(hetzner.Faults{Limits: map[hetzner.Kind]int{hetzner.Servers: 2}})
	w.ask("retry")
	blockedWith(2)
	w.deleteLeavesNothing()
}

func TestASpecWhoseUserDataIsTooLargeIsNotSaved(t *testing.T) {
	w := start(t)
	commands := strings.Join(slices.Repeat([]string{"echo " + strings.Repeat("x", 3000)}, 10), ", ")
	spec := oneServer + "pools: [{name: web, autoscale: {min: 0, max: 1}, setup: {after: [" + commands + "]}}]"
	problem := w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, spec), http.StatusUnprocessableEntity)
	require.Equal(t, []string{"pools[0].setup.after"}, locations(problem))
	assert.Contains(t, problem.Errors[0].Message, "the most is 32768")
	w.refused(http.MethodGet, "/clusters/shop", nil, http.StatusNotFound)
}

func TestARuleThatRepeatsK3yardsOwnIsSentOnceAndTheKubeconfigsFolderIsOpen(t *testing.T) {
	w := start(t)
	server := w.create(oneServer + noCloudToken +
		"network: {allow: {nodePorts: [192.0.2.0/24]}, rules: [{port: 30000-32767, from: [192.0.2.0/24], description: Node ports}]}").server().Name
	assert.ElementsMatch(t, []string{"tcp 22 0.0.0.0/0\n", "tcp 6443 0.0.0.0/0\n", "tcp 30000-32767 192.0.2.0/24\n", "udp 30000-32767 192.0.2.0/24\n"}, w.inbound())
	assert.Equal(t, []string{"755", "755", "600", "700"},
		strings.Fields(w.shell(server, "stat -c %a /etc/rancher /etc/rancher/k3s "+k3sConfigFile+" /var/lib/rancher/k3s/server/tls")))
}
