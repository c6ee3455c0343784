package sandboxed

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

// tuning is the settings of a cluster with three servers and the pools web and batch.
type tuning struct{ everyNode, workers, servers, web string }

func (t tuning) spec() string {
	return fmt.Sprintf(`kubernetes: {settings: {%s}, workerSettings: {%s}}
controlPlane: {count: 3, serverTypes: [cx23], settings: {%s}}
pools: [{name: web, serverTypes: [cx23], settings: {%s}}, {name: batch, serverTypes: [cx23]}]
`, t.everyNode, t.workers, t.servers, t.web)
}

func k3sUnitOf(node scenario.Node) string {
	if node.Role == "worker" {
		return "k3s-agent"
	}
	return "k3s"
}

// gateStarts holds every later start of k3s until the test removes /run/held, so that none goes unseen.
func (w *world) gateStarts(nodes []scenario.Node) {
	for _, node := range nodes {
		w.shell(node.Name, `set -e
echo 'echo >/run/held; while [ -e /run/held ]; do sleep 5; done' >/root/gate.sh
printf '[Service]\nExecStartPre=/bin/sh /root/gate.sh\n' >/etc/systemd/system/`+k3sUnitOf(node)+`.service.d/gate.conf
systemctl daemon-reload`)
	}
}

// rollThroughGates applies a spec, and returns the pool of each node that restarts, in order.
// It calls atGate while that node's k3s is down.
func (w *world) rollThroughGates(spec string, atGate func()) (pools []string) {
	w.t.Helper()
	put := w.put(spec)
	var restarted []scenario.Node
	w.awaitNamed(shop, func(c cluster) error {
		held := slices.DeleteFunc(slices.Clone(c.Status.Nodes), func(n scenario.Node) bool {
			_, err := w.box.Machines().ReadFile(n.Name, "/run/held")
			return err != nil
		})
		if len(held) == 0 && c.Status.ObservedGeneration == put.Generation {
			return inPhase("Ready")(c)
		}
		for _, node := range held {
			// After a crash, the node that was being restarted may be restarted once more.
			if last := len(restarted) - 1; last < 0 || restarted[last].Name != node.Name {
				restarted = append(restarted, node)
				atGate()
			}
			for _, other := range c.Status.Nodes {
				if other.Name != node.Name {
					require.Equal(w.t, "active\n", w.shell(other.Name, "systemctl is-active "+k3sUnitOf(other)+" || true"), "%s, while %s restarts", other.Name, node.Name)
				}
			}
			w.shell(node.Name, "rm -f /run/held")
		}
		return fmt.Errorf("the cluster is %s", c.Status.Status)
	})
	return each(restarted, func(n scenario.Node) string { return n.Pool })
}

// k3sReads is a node's configuration, as k3s merges its files.
func (w *world) k3sReads(node scenario.Node) *k3sconfig.Config {
	w.t.Helper()
	root := fstest.MapFS{}
	for path := range strings.FieldsSeq(w.shell(node.Name, "echo "+k3sconfig.File+" "+k3sconfig.File+".d/*")) {
		root[path[1:]] = &fstest.MapFile{Data: must(w.box.Machines().ReadFile(node.Name, path))(w)}
	}
	role := k3sconfig.Server
	if node.Role == "worker" {
		role = k3sconfig.Agent
	}
	return must(k3sconfig.Load(root, k3sconfig.Launch{Role: role}))(w)
}

var threeServersFirst = []string{"control", "control", "control"}

func TestSettingsRestartExactlyTheNodesThatTheyConcern(t *testing.T) {
	w := start(t)
	settings := tuning{everyNode: "kubelet-arg: max-pods=120, flannel-backend: wireguard-native"}
	c := w.create(settings.spec())
	batch := c.pool("batch")[0]
	assert.Contains(t, w.k3sReads(batch).KubeletArgs, "max-pods=120")
	w.gateStarts(c.Status.Nodes)
	roll := func() []string { return w.rollThroughGates(settings.spec(), func() {}) }

	settings.web = "kubelet-arg: max-pods=200"
	assert.Equal(t, []string{"web"}, roll())
	settings.workers = "debug: true"
	assert.ElementsMatch(t, []string{"web", "batch"}, roll())
	settings.everyNode += ", disable: metrics-server"
	settings.servers = "tls-san: k8s.example.com"
	assert.Equal(t, threeServersFirst, roll())
	settings.workers, settings.web = "--debug: 'Yes', kubelet-arg: --max-pods=120", settings.web+", debug: true"
	assert.Empty(t, roll(), "each node's settings come to the same")

	web := w.k3sReads(c.worker())
	assert.Subset(t, web.KubeletArgs, []string{"cloud-provider=external", "max-pods=200"})
	assert.NotContains(t, web.KubeletArgs, "max-pods=120")
	assert.True(t, w.k3sReads(batch).Flag("debug"))
	for _, node := range c.pool("control") {
		server := w.k3sReads(node)
		assert.Subset(t, server.Disable, []string{"traefik", "metrics-server"})
		assert.Subset(t, server.TLSSANs, []string{node.PrivateIP, "k8s.example.com"})
		assert.False(t, server.Flag("debug"))
	}
	assert.Empty(t, w.box.Machines().Incidents())

	refused := w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, tuning{}.spec()), http.StatusUnprocessableEntity)
	assert.Equal(t, []string{"kubernetes.settings.flannel-backend"}, locations(refused))
}

func TestSettingsRollInOrderThroughAKillAtEveryNode(t *testing.T) {
	w := start(t)
	c := w.create(tuning{}.spec())
	w.gateStarts(c.Status.Nodes)

	pools := w.rollThroughGates(tuning{everyNode: "v: 2"}.spec(), w.restart)
	require.Len(t, pools, 5)
	assert.Equal(t, threeServersFirst, pools[:3])
	assert.ElementsMatch(t, []string{"web", "batch"}, pools[3:])
	for _, node := range c.Status.Nodes {
		assert.Equal(t, []string{"2"}, w.k3sReads(node).Values("v"))
	}
	assert.Empty(t, w.box.Machines().Incidents())
}

func TestASettingThatStopsK3sHaltsTheRollUntilItIsTakenBack(t *testing.T) {
	t.Parallel()
	const fatal = "kubelet-arg: max-pods=many"
	for name, specs := range map[string]struct{ good, bad, pool string }{
		"a server of three": {tuning{}.spec(), tuning{everyNode: fatal}.spec(), "control"},
		"the only server":   {oneServer + oneWorker, oneServer + oneWorker + "kubernetes: {settings: {" + fatal + "}}", "control"},
		"a worker":          {oneServer + workers(2), oneServer + workers(2) + "kubernetes: {workerSettings: {" + fatal + "}}", "web"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			before := w.create(specs.good)
			w.put(specs.bad)
			c := w.awaitPhase("Blocked")
			i := slices.IndexFunc(c.Status.Blocks, func(b block) bool { return b.Node != "" })
			require.GreaterOrEqual(t, i, 0, c.Status.Blocks)
			assert.Contains(t, strings.Join(c.Status.Blocks[i].Log, "\n"), "--max-pods")
			var given []string
			for _, node := range c.Status.Nodes {
				if strings.Contains(w.shell(node.Name, "cat "+k3sconfig.File+".d/*"), "max-pods") {
					given = append(given, node.Pool+" "+node.Name)
				}
			}
			assert.Equal(t, []string{specs.pool + " " + c.Status.Blocks[i].Node}, given)

			back := w.put(specs.good)
			c = w.await("the node to be mended", func(c cluster) bool {
				return c.Status.ObservedGeneration == back.Generation && c.Status.Phase == "Ready"
			})
			assert.ElementsMatch(t, before.nodeNames(), c.nodeNames())
			for _, node := range c.Status.Nodes {
				assert.NotContains(t, w.k3sReads(node).KubeletArgs, "max-pods=many")
				w.shell(node.Name, "systemctl is-active "+k3sUnitOf(node))
			}
		})
	}
}
