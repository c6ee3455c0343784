//go:build linux && lab

package lab

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// pair is a server that root signs in to, and a worker whose user has a key, and a password for sudo alone.
type pair struct {
	*site

	server, worker Host
	key            sshKey
}

func startPair(t *testing.T, upload bool) *pair {
	key := newKey(t, "ed25519", "")
	s := startSite(t, upload,
		HostPlan{Name: "server", Offline: upload, DualStack: true, AuthorizedKey: key.public(t)},
		HostPlan{Name: "worker", Offline: upload, DualStack: true, AuthorizedKey: key.public(t), User: "deploy", Sudo: SudoWithPassword, Password: awkwardPassword},
	)
	p := &pair{site: s, server: s.hosts[0], worker: s.hosts[1], key: key}
	p.add(t, p.request(t, p.server, scenario.HostAccess{PrivateKey: key.private(t)}), "free")
	return p
}

func (p *pair) workerWith(t *testing.T, sudoPassword string) scenario.HostRequest {
	return p.request(t, p.worker, scenario.HostAccess{PrivateKey: p.key.private(t), SudoPassword: sudoPassword})
}

// buildsAndUpgrades ends with the newer release on both hosts.
func (p *pair) buildsAndUpgrades(t *testing.T, network string) {
	older, newer := p.lab.cache.versions[0], p.lab.cache.versions[1]
	p.stage(t, "a server and a worker", func(t *testing.T) {
		p.put(t, fmt.Sprintf("kubernetes: {version: %s}\ncontrolPlane: {hosts: [server]}\npools: [{name: workers, hosts: [worker]}]\n%s", releaseOf(older), network))
		p.settleOn(t, []Host{p.server}, []Host{p.worker})
		p.runsKubernetes(t, older)
	})
	p.stage(t, "upgrades to the next minor", func(t *testing.T) {
		_, err := p.api.Upgrade(p.ctx, trialName, scenario.UpgradeRequest{Version: releaseOf(newer)})
		require.NoError(t, err)
		p.settleOn(t, []Host{p.server}, []Host{p.worker})
		p.runsKubernetes(t, newer)
		p.runsPods(t)
	})
}

func TestFurtherHostsUseTheMirrorForADualStackCluster(t *testing.T) {
	t.Parallel()
	p := startPair(t, false)
	p.stage(t, "a wrong sudo password is named", func(t *testing.T) {
		result := p.add(t, p.workerWith(t, "not the password"), "failed").Result("Sudo")
		assert.Contains(t, result.Detail, "password")
		assert.NotContains(t, result.Detail+result.Fix, "not the password")
		assert.NotEmpty(t, result.Fix)
		_, err := p.api.ChangeHost(p.ctx, p.account.Name, p.worker.Name, p.workerWith(t, awkwardPassword))
		require.NoError(t, err)
		p.check(t, p.worker.Name, "free")
	})
	p.buildsAndUpgrades(t, `network: {pods: "10.42.0.0/16,fd00:42::/56", services: "10.43.0.0/16,fd00:43::/112", domain: site.internal}`)
	p.stage(t, "nodes, pods and Services have both families", func(t *testing.T) {
		for _, h := range p.hosts {
			assert.Equal(t, []string{h.Private.String(), twinOf(h.Private).String()}, p.nodeAddresses(t, h))
		}
		log, err := p.kubectl.RunPod(p.ctx, "network", PodImage, "sh", "-c", "ip address; cat /etc/resolv.conf")
		require.NoError(t, err)
		for _, want := range []string{"inet 10.42.", "inet6 fd00:42:", "svc.site.internal"} {
			assert.Contains(t, log, want)
		}
		p.run(t, "expose", "pod", "network", "--port=80", `--overrides={"spec": {"ipFamilyPolicy": "RequireDualStack"}}`)
		assert.Regexp(t, `^10\.43\.\S+ fd00:43:\S+$`, strings.Join(p.fields(t, "service/network", "{.spec.clusterIPs[*]}"), " "))
	})
}

func TestFurtherHostsFormAnIPv6Cluster(t *testing.T) {
	t.Parallel()
	p := startPair(t, true)
	p.add(t, p.workerWith(t, awkwardPassword), "free")
	p.stage(t, "a server and a worker", func(t *testing.T) {
		p.put(t, `controlPlane: {hosts: [server]}
pools: [{name: workers, hosts: [worker]}]
network: {pods: "fd00:42::/56", services: "fd00:43::/112"}`)
		p.settleNodes(t, 1, 1)
		for _, h := range p.hosts {
			assert.Equal(t, []string{twinOf(h.Private).String()}, p.nodeAddresses(t, h))
		}
		p.runsPods(t)
	})
}

func TestFurtherHostIsForgottenCleanedAndJoinsAnotherCluster(t *testing.T) {
	t.Parallel()
	p := startPair(t, true)
	p.add(t, p.workerWith(t, awkwardPassword), "free")
	p.buildsAndUpgrades(t, "")
	p.stage(t, "a dead worker is forgotten", p.forgetsWorker)
	p.stage(t, "back again, it is cleaned", func(t *testing.T) {
		require.NoError(t, p.lab.SwitchOn(p.ctx, p.worker))
		p.check(t, p.worker.Name, "not-cleaned")
		require.Contains(t, p.console(t, p.worker, printTraces), "unit k3s-agent")
		_, err := p.api.CleanHost(p.ctx, p.account.Name, p.worker.Name)
		require.NoError(t, err)
		p.assertReleased(t, p.worker)
	})
	p.stage(t, "it becomes the server of a second cluster", func(t *testing.T) {
		_, err := p.api.PutCluster(p.ctx, "second", "name: second\naccount: site\ncontrolPlane: {count: 1}")
		require.NoError(t, err)
		second, err := p.api.WaitFor(p.ctx, "second", scenario.Settled)
		require.NoError(t, err)
		assert.Equal(t, []string{"worker"}, namesOf(second.Status.Nodes))
		assert.Equal(t, "node/worker\n", p.console(t, p.worker, "kubectl get nodes --output=name"))
		p.settleOn(t, []Host{p.server}, nil)
	})
}

func (p *pair) forgetsWorker(t *testing.T) {
	require.NoError(t, p.lab.SwitchOff(p.worker))
	p.put(t, "controlPlane: {hosts: [server]}\npools: []\ndrain: {timeout: 15s}\nkubernetes: {version: "+releaseOf(p.lab.cache.versions[1])+"}")
	p.await(t, func(c scenario.Cluster) error {
		if !slices.Contains(namesOf(c.Status.Nodes), p.worker.Name) {
			return scenario.Hopeless(fmt.Errorf("%s went although nobody gave it up", p.worker.Name))
		}
		return scenario.InPhase("Blocked")(c)
	})
	require.NoError(t, p.api.ForgetNode(p.ctx, trialName, p.worker.Name))
	p.await(t, func(c scenario.Cluster) error {
		if c.Status.Phase == "Blocked" {
			return fmt.Errorf("the cluster is still %s", c.Status)
		}
		return nil
	})
	p.settleOn(t, []Host{p.server}, nil)
	assert.Equal(t, "not-cleaned", p.listed(t, p.worker).State)
}
