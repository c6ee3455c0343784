package sandboxed

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func (d *desk) writeSpec(rest string) { d.write("shop.yaml", string(d.w.spec(shop, rest))) }

func (d *desk) cluster() (c cluster) {
	d.w.t.Helper()
	require.NoError(d.w.t, json.Unmarshal([]byte(d.run("get", shop, "-o", "json")), &c))
	return c
}

func TestTheClientRunsTheMainJob(t *testing.T) {
	w := start(t)
	d := w.desk()

	d.writeSpec(oneServer + workers(2) + atVersion("v1.35"))
	assert.Regexp(t, `(?s)\+ create +server.*Net price a month: \d+\.\d\d EUR`, d.run("apply", "-f", "shop.yaml", "--dry-run"))
	require.Empty(t, w.project.Resources())
	created := d.exits(0, "apply", "-f", "shop.yaml", "--create-only", "--wait")
	assert.Contains(t, created.stdout, "shop is Ready, with 3 nodes on "+latest35)
	assert.Contains(t, created.stderr, "shop Ready 100%")
	assert.Regexp(t, `shop +default +main +Ready +3/3`, d.run("get"))
	d.write("read-back.yaml", d.run("get", shop, "-o", "spec"))
	assert.Contains(t, d.run("apply", "-f", "read-back.yaml"), "No changes to shop.")

	d.write("printed", d.run("kubeconfig", shop, "--direct"))
	assert.Equal(t, 3, strings.Count(d.kubectl("--kubeconfig", "printed", "get", "nodes", "-o", "name"), "node/"))
	d.write(".kube/config", "kind: Config\ncurrent-context: work\ncontexts: [{name: work, context: {cluster: work, user: work}}]\n")
	d.run("kubeconfig", shop, "--merge")
	assert.Equal(t, "work\n", d.kubectl("config", "current-context"))
	d.kubectl("config", "use-context", "k3yard-shop")
	d.run("kubeconfig", shop, "--merge")
	assert.Equal(t, "k3yard-shop\nwork\n", d.kubectl("config", "get-contexts", "-o", "name"))

	d.writeSpec(oneServer + workers(1) + atVersion("v1.35"))
	assert.Contains(t, d.exits(2, "apply", "-f", "shop.yaml").stderr, "add --yes")
	shrink := d.onTerminal("apply", "-f", "shop.yaml", "--wait")
	shrink.answer("[y/N]", "y\n")
	screen := shrink.exits(0)
	assert.Contains(t, screen, "\x1b[J", "the progress is redrawn")
	doomed := regexp.MustCompile(`This destroys server (\S+)\.`).FindStringSubmatch(screen)
	require.NotNil(t, doomed)
	nodes := d.kubectl("get", "nodes", "-o", "name")
	assert.Equal(t, 2, strings.Count(nodes, "node/"))
	assert.NotContains(t, nodes, doomed[1])

	follow := d.onTerminal("logs", shop, "--follow")
	snapshot := strings.TrimSpace(d.run("snapshot", "take", shop, "--wait"))
	assert.Regexp(t, snapshot+` +manual +20`, d.run("snapshot", "list", shop))
	d.kubectl("create", "configmap", "later")
	d.run("snapshot", "restore", shop, snapshot, "--yes", "--wait")
	assert.NotContains(t, d.kubectl("get", "configmaps", "-o", "name"), "later")

	assert.Contains(t, d.run("upgrade", shop), latest36)
	assert.Contains(t, d.run("upgrade", shop, "v1.36", "--wait"), "Upgrade: to "+latest36)
	assert.Equal(t, latest36+" "+latest36, d.kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}"))
	assert.Contains(t, d.run("logs", shop), "created the cluster")
	follow.await("with an upgrade")

	worker := d.cluster().worker().Name
	assert.Contains(t, d.run("__complete", "node", "cordon", shop, ""), worker+"\tReady\n")
	d.run("node", "cordon", shop, worker)
	assert.Equal(t, "true", d.kubectl("get", "node", worker, "-o", "jsonpath={.spec.unschedulable}"))
	assert.Contains(t, d.run("node", "logs", shop, worker), "k3s")

	assert.Contains(t, d.run("delete", shop, "--yes", "--dry-run"), "- destroy")
	assert.Equal(t, "Ready", d.cluster().Status.Phase)
	deletion := d.onTerminal("delete", shop, "--volumes", "delete", "--wait")
	deletion.answer("type the cluster's name:", "shop\n")
	assert.Regexp(t, `(?s)- destroy +\S+ +`+worker+`.*shop is deleted`, deletion.exits(0))
	assert.Empty(t, w.project.Resources())
	d.exits(3, "get", shop)
	follow.exits(0)
}

func TestTheClientSaysWhyAJobStopsAndWaitsThroughARestart(t *testing.T) {
	w := start(t)
	d := w.desk()
	d.writeSpec("controlPlane:\n  cuont: 1\n  count: 2\n")
	assert.Regexp(t, `line 4: controlPlane.cuont: .*\n.*line 5: controlPlane.count: `, d.exits(1, "apply", "-f", "shop.yaml").stderr)
	assert.Contains(t, d.exits(5, "get", "--token", "wrong").stderr, "refuses the token")
	d.exits(1, "snapshot", "takke", shop)

	w.inject(hetzner.Faults{SoldOut: []hetzner.SoldOut{{Type: "cx23", Unflagged: true}}})
	d.writeSpec(oneServer + oneWorker)
	assert.Contains(t, d.exits(7, "apply", "-f", "shop.yaml", "--wait").stderr, "cx23 is sold out")
	d.exits(4, "apply", "-f", "shop.yaml", "--create-only")
	d.exits(8, "wait", shop, "--timeout", "1ms")
	assert.Equal(t, "shop\tBlocked\n:4\n", d.run("__complete", "delete", "sh"))

	d.run("pause", shop)
	assert.Contains(t, d.run("get", shop), "paused")
	w.project.Clear()
	w.afflict(machine.Fault{Kind: machine.NeverRegisters}) // This keeps the work from ending before the crash.
	resumed := d.onTerminal("resume", shop, "--wait")
	resumed.await("shop Creating")
	w.k3yard.Kill()
	resumed.await("does not answer")
	d.exits(6, "get")
	require.NoError(t, w.box.Machines().ClearFaults())
	require.NoError(t, w.k3yard.Start(w.ctx))
	assert.Contains(t, resumed.exits(0), "shop is Ready")

	d.env = append(d.env, "K3YARD_YES=true")
	interrupted := d.onTerminal("delete", shop)
	interrupted.answer("type the cluster's name:", "\x03")
	interrupted.exits(130)

	d.writeSpec(oneServer + workers(0))
	late := d.onTerminal("apply", "-f", "shop.yaml")
	late.await("[y/N]")
	w.put(oneServer + oneWorker + "namespaces: [theirs]\n")
	late.answer("[y/N]", "y\n")
	assert.Contains(t, late.exits(4), "has changed since this preview")
	assert.EqualValues(t, 2, d.cluster().Generation)
	d.run("delete", shop)
}

func TestTheClientAsksForAnApprovalAndWaitsForTheAnswer(t *testing.T) {
	w := start(t)
	d := w.desk()
	w.call(http.MethodPut, "/teams/default/limits", map[string]string{"monthlyBudget": "1"}, http.StatusOK, nil)
	d.writeSpec(oneServer)
	assert.Contains(t, d.exits(9, "apply", "-f", "shop.yaml").stderr, "--request-approval")
	id := regexp.MustCompile(`Request (\S+) is pending`).FindStringSubmatch(d.exits(9, "apply", "-f", "shop.yaml", "--request-approval").stderr)
	require.NotNil(t, id)

	waiting := d.onTerminal("apply", "-f", "shop.yaml", "--request-approval", "--wait")
	waiting.await(id[0])
	w.call(http.MethodPost, "/approvals/"+id[1]+"/reject", map[string]string{"reason": "Too \x1b[31mdear."}, http.StatusOK, nil)
	screen := waiting.exits(5)
	assert.Regexp(t, `rejected\. Too .*dear\.`, screen)
	assert.NotContains(t, screen, "\x1b")
}
