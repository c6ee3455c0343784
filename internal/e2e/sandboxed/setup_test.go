package sandboxed

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// noting is a command that leaves a word in /root/ran, with whether k3s is running by then.
func noting(word string) string {
	return `'if systemctl is-active -q k3s || systemctl is-active -q k3s-agent; then k3s=up; else k3s=down; fi; echo ` + word + `:$k3s >>/root/ran'`
}

func (w *world) noted(machine string) string {
	w.t.Helper()
	return strings.Join(strings.Fields(w.shell(machine, "cat /root/ran")), " ")
}

// awaitSetupBlock returns all that the cluster's blocks say.
func (w *world) awaitSetupBlock() string {
	w.t.Helper()
	c := w.await("a block", func(c cluster) bool {
		return c.Status.ObservedGeneration == c.Generation && c.Status.Phase == "Blocked"
	})
	return fmt.Sprint(c.Status.Blocks)
}

func TestPackagesAndCommandsComeInOrderAndOnce(t *testing.T) {
	w := start(t)
	spec := func(packages, first string, workers int) string {
		return oneServer + fmt.Sprintf(`setup: {packages: [%s], before: [%s'dpkg-query -W jq', %s], after: [%s]}
pools:
  - {name: web, count: %d, serverTypes: [cx23], setup: {packages: [htop], before: [%s, 'echo no licence; test -e /root/licence || test -e /usr/sbin/iptables'], after: [%s]}}
`, packages, first, noting("before"), noting("after"), workers, noting("pool-before"), noting("pool-after"))
	}
	w.put(spec("jq", "", 1))
	assert.Contains(t, w.awaitSetupBlock(), "no licence")
	c := w.get()
	server, worker := c.server().Name, c.worker().Name
	assert.Equal(t, "before:down pool-before:down", w.noted(worker))
	w.shell(worker, "! systemctl is-enabled k3s-agent && touch /root/licence")
	w.restart()
	w.await("Ready", func(c cluster) bool { return c.Status.Phase == "Ready" })
	assert.Equal(t, "before:down after:up", w.noted(server))
	assert.Equal(t, "before:down pool-before:down after:up pool-after:up", w.noted(worker))
	w.shell(worker, "dpkg-query -W htop")
	w.shell(server, "! dpkg-query -W htop")

	w.put(spec("jq, iptabels", "", 1))
	assert.Contains(t, w.awaitSetupBlock(), "Unable to locate package iptabels")
	w.put(spec("jq, iptables", noting("new")+", ", 2))
	c = w.await("the edit", func(c cluster) bool { return c.Status.ObservedGeneration == c.Generation && c.Status.Phase == "Ready" })
	require.Len(t, c.pool("web"), 2)
	w.shell(server, "dpkg-query -W iptables")
	assert.Equal(t, "before:down after:up", w.noted(server))
	for _, node := range c.pool("web") {
		want := "new:down before:down pool-before:down after:up pool-after:up"
		if node.Name == worker {
			want = "before:down pool-before:down after:up pool-after:up"
		}
		assert.Equal(t, want, w.noted(node.Name))
	}
}

func TestHostsTakePackagesCommandsAndMirrorsAndKeepTheirOwnRegistries(t *testing.T) {
	const registries, theirs = "/etc/rancher/k3s/registries.yaml", "mirrors: {quay.io: {endpoint: [https://ghcr.io]}}\n"
	r := startRack(t)
	r.stock(machine.HostOptions{Name: "a", User: "ops", Sudo: machine.SudoPassword}, machine.HostOptions{Name: "b", DNF: true})
	r.shell("b", "mkdir -p /etc/rancher/k3s && printf '"+theirs+"' >"+registries)
	r.savePullSecret(pullPassword)
	plain := onHosts("a", "b") + "setup: {packages: [jq], before: [" + noting("$(id -un)") + "], after: [" + noting("after") + "]}\n"
	r.create(plain + "registries: {" + r.openRegistries(pullPassword) + "}\n")
	r.shell("a", "dpkg-query -W jq")
	r.shell("b", "rpm -q jq")
	for _, host := range []string{"a", "b"} {
		assert.Equal(t, hubMirror, r.pulled(host, "docker.io/library/redis"), "nodes share no images unless they are told to")
	}

	r.change(plain)
	assert.Equal(t, "docker.io", r.pulled("a", "docker.io/library/nginx"))
	assert.Equal(t, "ghcr.io", r.pulled("b", "quay.io/library/nginx"))
	r.delete()
	for _, host := range []string{"a", "b"} {
		assert.Equal(t, "root:down after:up", r.noted(host))
		assert.NotContains(t, r.disk(host), "marmalade")
		r.shell(host, "test ! -e /var/lib/k3yard")
	}
	assert.Equal(t, theirs, r.shell("b", "cat "+registries))
}
