package sandboxed

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func (w *world) server(name string) *hcloud.Server {
	w.t.Helper()
	return got(w.console().Server.GetByName(w.ctx, name))(w)
}

func TestAnInterfaceThatNothingConfiguresComesUpAfterAReboot(t *testing.T) {
	w := start(t)
	w.afflict(machine.Fault{Kind: machine.UnconfiguredInterface, Match: "-web-"})
	worker := w.create(oneServer + oneWorker).worker()

	w.finish(got(w.console().Server.Poweroff(w.ctx, w.server(worker.Name)))(w))
	w.await("the worker to be down", func(c cluster) bool { return c.nodesIn("Ready") == 1 })
	w.finish(got(w.console().Server.Poweron(w.ctx, w.server(worker.Name)))(w))
	w.await("the worker to be back", func(c cluster) bool { return c.nodesIn("Ready") == 2 })
	assert.Contains(t, w.shell(worker.Name, "ip -o -4 addr show"), worker.PrivateIP)
}

func TestServersKeepTheirPodsUntilTheFirstWorkerCanTakeThem(t *testing.T) {
	w := start(t)
	server := w.create(oneServer).server().Name
	assert.Contains(t, strings.Join(w.dryRun(oneServer+oneWorker).Warnings, " "), "pods move to the workers")

	w.afflict(machine.Fault{Kind: machine.FailedDownload, Match: "-web-"})
	w.put(oneServer + oneWorker)
	w.awaitPhase("Blocked")
	assert.Empty(t, w.kubeNode(server).Spec.Taints)

	require.NoError(t, w.box.Machines().ClearFaults())
	w.ask("retry")
	w.awaitPhase("Ready")
	require.Len(t, w.kubeNode(server).Spec.Taints, 1)
	assert.Equal(t, "CriticalAddonsOnly", w.kubeNode(server).Spec.Taints[0].Key)
}

func TestAFirewallThatWasTakenOffIsAppliedAgain(t *testing.T) {
	w := start(t)
	name := w.create(oneServer).server().Name
	firewalls := w.console().Firewall
	target := hcloud.FirewallResource{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: w.server(name).ID}}
	w.finish(got(firewalls.RemoveResources(w.ctx, must(firewalls.All(w.ctx))(w)[0], []hcloud.FirewallResource{target}))(w)...)
	require.Empty(t, w.server(name).PublicNet.Firewalls)

	w.restart() // A start lists the project, which is otherwise minutes away.
	w.eventually("the firewall", func() bool { return len(w.server(name).PublicNet.Firewalls) == 1 })
}

func TestAWorkerWhoseMachineIsGoneIsReplacedOnRequestWhereRepairIsOff(t *testing.T) {
	w := start(t)
	lost := w.create(oneServer + "pools: [{name: web, count: 1, serverTypes: [cx33], locations: [fsn1], repair: false}]").worker().Name
	w.finish(got(w.console().Server.DeleteWithResult(w.ctx, w.server(lost)))(w).Action)
	w.restart()
	w.await("the loss to show", func(c cluster) bool { return c.nodesIn("Missing") == 1 && c.Status.Phase == "Degraded" })
	assert.Equal(t, 2, w.calls(serverOrder))

	w.ask("nodes/" + lost + "/replace")
	c := w.await("another worker", func(c cluster) bool { return len(c.Status.Nodes) == 2 && c.nodesIn("Ready") == 2 })
	assert.NotContains(t, c.nodeNames(), lost)
	nodes := w.kubernetes().CoreV1().Nodes()
	w.eventually("the old Node to go", func() bool { return len(must(nodes.List(w.ctx, metav1.ListOptions{}))(w).Items) == 2 })
}

func TestAClusterCanBeForgottenOnlyWhenItsDeleteIsLockedOut(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	const forget = "/clusters/shop/forget"
	w.refused(http.MethodPost, forget, nil, http.StatusConflict)
	w.inject(hetzner.Faults{Revoked: true})
	w.refused(http.MethodPost, forget, nil, http.StatusConflict)

	w.beginDelete("?volumes=keep")
	w.awaitMessage("token was refused")
	w.call(http.MethodPost, forget, nil, http.StatusNoContent, nil)
	w.awaitGone()
	assert.Len(t, w.names(hetzner.Servers), 1)
	w.call(http.MethodDelete, "/accounts/main", nil, http.StatusNoContent, nil)
}
