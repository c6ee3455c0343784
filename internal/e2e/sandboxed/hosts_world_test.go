package sandboxed

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

const (
	rackAccount = "rack"
	// rackBastion is the host through which hidden ones are reached.
	rackBastion = "gate"
)

// rack is a world with an account of hosts. Each has one name in the sandbox and in the account.
type rack struct {
	*world
	// untouched holds each host's files from before k3yard knew of it.
	untouched map[string]map[string]string
}

// startRack makes the test parallel. The account has the sandbox's proxy and mirror, unless adjust changes that.
func startRack(t *testing.T, adjust ...func(*world, *scenario.HostsAccount)) rack {
	t.Parallel()
	box := sandboxtest.Start(t, speed)
	w := startK3yard(t, scenario.Options{})
	w.box, w.account.Name = box, rackAccount
	account := scenario.HostsAccount{Name: rackAccount, Proxy: box.URL, Mirror: box.Mirror()}
	for _, change := range adjust {
		change(w, &account)
	}
	require.NoError(t, w.k3yard.AddHostsAccount(w.ctx, account))
	return rack{w, map[string]map[string]string{}}
}

// plugIn makes a host, and returns what its owner would tell k3yard.
func (r rack) plugIn(options machine.HostOptions) scenario.HostRequest {
	r.t.Helper()
	options.LAN = rackAccount
	h := must(r.box.Hosts().Add(options))(r.world)
	r.untouched[h.Name] = r.files(h.Name)
	request := scenario.HostRequest{
		Name: h.Name, Address: h.Address.String(), HostKey: h.HostKey, BastionOnly: h.Name == rackBastion,
		HostAccess: scenario.HostAccess{Port: int(h.Port), User: h.User, PrivateKey: h.PrivateKey, Passphrase: h.Passphrase, Certificate: h.Certificate},
	}
	if h.PrivateKey == "" {
		request.Password = h.Password
	} else {
		request.SudoPassword = h.Password
	}
	if h.Hidden {
		request.Bastion = rackBastion
	}
	if h.PrivateNetwork {
		request.PrivateAddress = h.PrivateAddress.String()
	}
	return request
}

// enrol adds a host to the account, and returns it checked.
func (r rack) enrol(request scenario.HostRequest) scenario.Host {
	r.t.Helper()
	must(r.k3yard.AddHost(r.ctx, rackAccount, request))(r.world)
	return r.check(request.Name)
}

// stock adds hosts that must pass their checks.
func (r rack) stock(hosts ...machine.HostOptions) {
	r.t.Helper()
	for _, options := range hosts {
		h := r.enrol(r.plugIn(options))
		require.Contains(r.t, []string{"free", "bastion"}, h.State, "%+v", h)
	}
}

func hostsLike(options machine.HostOptions, names ...string) []machine.HostOptions {
	return each(names, func(name string) machine.HostOptions { options.Name = name; return options })
}

func plainHosts(names ...string) []machine.HostOptions {
	return hostsLike(machine.HostOptions{}, names...)
}

// onHosts is a spec that names its servers and workers, each a list without its brackets.
func onHosts(servers, workers string) string {
	spec := "controlPlane: {hosts: [" + servers + "]}\n"
	if workers != "" {
		spec += "pools: [{name: web, hosts: [" + workers + "]}]\n"
	}
	return spec
}

func (r rack) check(name string) scenario.Host {
	r.t.Helper()
	return must(r.k3yard.CheckHost(r.ctx, rackAccount, name))(r.world)
}

func (r rack) host(name string) scenario.Host {
	r.t.Helper()
	return must(r.k3yard.Host(r.ctx, rackAccount, name))(r.world)
}

func (r rack) simulated(name string) machine.HostStatus {
	r.t.Helper()
	return must(r.box.Hosts().Get(name))(r.world)
}

func (r rack) files(name string) map[string]string {
	r.t.Helper()
	return must(r.box.Hosts().Files(name))(r.world)
}

func (r rack) assertUntouched(names ...string) {
	r.t.Helper()
	for _, name := range names {
		assert.Equal(r.t, r.untouched[name], r.files(name), "the files of %s", name)
	}
}

// assertReleased wants hosts free, running, and with exactly the files that they came with.
func (r rack) assertReleased(names ...string) {
	r.t.Helper()
	r.assertUntouched(names...)
	for _, name := range names {
		assert.NotContains(r.t, r.shell(name, "ss -Hlntu"), ":10250", name)
		assert.Equal(r.t, "free", r.host(name).State, name)
	}
}

// assertOn compares k3yard's nodes with the hosts that they should be on, with Kubernetes and with etcd.
func (r rack) assertOn(c cluster, hosts ...string) {
	r.t.Helper()
	assert.ElementsMatch(r.t, hosts, each(c.Status.Nodes, func(n scenario.Node) string { return n.Host }))
	nodes := must(r.kubernetes().CoreV1().Nodes().List(r.ctx, metav1.ListOptions{}))(r.world).Items
	assert.ElementsMatch(r.t, c.nodeNames(), each(nodes, func(n corev1.Node) string { return n.Name }))
	members := must(r.box.Machines().Members(c.server().Host))(r.world)
	assert.ElementsMatch(r.t, each(c.pool("control"), func(n scenario.Node) string { return n.Name }), each(members, func(m machine.Member) string { return m.Node }))
	for _, n := range c.Status.Nodes {
		h := r.host(n.Host)
		assert.Equal(r.t, []string{"in-use", shop, n.Name}, []string{h.State, h.Cluster, h.Node})
	}
}

// change carries an edit through that releases exactly these nodes.
func (r rack) change(spec string, released ...string) cluster {
	r.t.Helper()
	shown := r.previewEdit(spec)
	require.ElementsMatch(r.t, released, shown.Names("destroy", "node"))
	must(r.k3yard.ConfirmEdit(r.ctx, shop, string(r.spec(shop, spec)), shown))(r.world)
	return r.awaitEdited()
}

// awaitBlock waits until the cluster is blocked, and returns all that it says of a node.
func (r rack) awaitBlock(node string) string {
	r.t.Helper()
	var said string
	r.await("a block of "+node, func(c cluster) bool {
		i := slices.IndexFunc(c.Status.Blocks, func(b block) bool { return b.Node == node })
		if i >= 0 {
			said = fmt.Sprint(c.Status.Blocks[i])
		}
		return i >= 0 && c.Status.Phase == "Blocked"
	})
	return said
}

func (r rack) retry() cluster {
	r.t.Helper()
	r.ask("retry")
	return r.await("Ready", func(c cluster) bool { return c.Status.Phase == "Ready" })
}

// refusal returns the one problem of a spec, as "location: message".
func (r rack) refusal(name, spec string) string {
	r.t.Helper()
	problem := r.refused(http.MethodPut, "/clusters/"+name, r.spec(name, spec), http.StatusUnprocessableEntity)
	require.Len(r.t, problem.Errors, 1, "%+v", problem.Errors)
	return problem.Errors[0].Location + ": " + problem.Errors[0].Message
}

// config is all that k3s is told on a host.
func (r rack) config(host string) string {
	r.t.Helper()
	return r.shell(host, "cat "+k3sConfigFile+" "+k3sConfigFile+".d/*")
}

// storeOn gives a node a local-path volume, default/data, with a file in it.
func (r rack) storeOn(node string) {
	r.t.Helper()
	kubectl := r.shopKubectl()
	require.NoError(r.t, kubectl.MakeClaim(r.ctx, "data"))
	must(kubectl.Deploy(r.ctx, scenario.Workload{Name: "db", Node: node, Claim: "data"}))(r.world)
	r.shell(node, "cd /var/lib/rancher/k3s/storage/pvc-* && echo orders >table")
	r.awaitProgress("a local volume", func(n nodeProgress) bool { return n.Name == node && len(n.LocalVolumes) > 0 })
}

func failedChecks(h scenario.Host) string {
	var failed []string
	for _, c := range h.Checks {
		if c.Verdict == "failed" {
			failed = append(failed, c.Check+": "+c.Detail+" "+c.Fix)
		}
	}
	return strings.Join(failed, "\n")
}
