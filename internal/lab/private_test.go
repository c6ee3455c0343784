//go:build linux && lab

package lab

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// printCaller needs a resolver, a route and a way back. It prints the address that the internet sees.
const printCaller = "curl --silent --show-error --fail --max-time 20 http://" + serviceName + callerPath

// noteSetup takes a word, and writes it down with what a set-up command finds.
const noteSetup = `caller=$(` + printCaller + `); k3s=down; ! systemctl is-active --quiet k3s k3s-agent || k3s=up; echo %s $caller $k3s >>/root/setup`

var privateWorkers = netip.MustParsePrefix("10.0.2.0/24")

// privateSpec has a server with systemd-resolved, and a pool without.
func privateSpec(balancerPort int) string {
	return fmt.Sprintf(`kubernetes: {version: v1.34}
network:
  nat: {enabled: true}
  subnets: {controlPlane: 10.0.1.0/24, workers: %s, balancers: 10.0.3.0/24}
  apiBalancers: {enabled: true, port: %d}
controlPlane: {count: 1, image: ubuntu-24.04}
pools: [{name: burst, image: debian-12, autoscale: {min: 0, max: 2}, labels: {purpose: burst}}]
setup: {before: [%q], after: [%q]}
`, privateWorkers, balancerPort, fmt.Sprintf(noteSetup, "before"), fmt.Sprintf(noteSetup, "after"))
}

func TestPrivateClusterIsBuiltThroughNATAndAutoscaled(t *testing.T) {
	t.Parallel()
	r := startTrial(t)
	r.stage(t, "one private server", r.buildsThroughNAT)
	r.stage(t, "the autoscaler's machine joins", r.autoscaledMachineJoins)
	r.stage(t, "the NAT machine reboots", r.natReboots)
	r.stage(t, "reboots the worker", func(t *testing.T) { r.rebootsBehindNAT(t, r.workers()[0]) })
	r.stage(t, "deleting takes every machine", func(t *testing.T) {
		require.NoError(t, r.api.DeleteCluster(r.ctx, trialName))
		require.NoError(t, r.api.WaitGone(r.ctx, trialName))
		inventory, err := scenario.NewProject(r.account, r.lab.Place()).Inventory(r.ctx)
		require.NoError(t, err)
		assert.Empty(t, inventory)
	})
}

func TestFurtherPrivateClusterSurvivesRebootsAndChanges(t *testing.T) {
	t.Parallel()
	r := startTrial(t)
	r.stage(t, "one private server", r.buildsThroughNAT)
	r.stage(t, "the autoscaler's machine joins", r.autoscaledMachineJoins)
	r.stage(t, "reboots the server", func(t *testing.T) { r.rebootsBehindNAT(t, r.servers()[0]) })
	r.stage(t, "the balancer's port changes", func(t *testing.T) {
		r.put(t, privateSpec(8443))
		r.settle(t, 1, 1)
		r.usesBalancerPort(t, 8443)
	})
	r.stage(t, "repair replaces the NAT machine", r.natIsReplaced)
}

func (r *trial) buildsThroughNAT(t *testing.T) {
	r.put(t, privateSpec(443))
	r.settleNodes(t, 1, 0)
	r.findNAT(t)
	r.usesBalancerPort(t, 443)
	for _, machine := range []scenario.Node{*r.nat, r.servers()[0]} {
		assert.Contains(t, r.shell(t, machine, "cloud-init schema --system"), "Valid cloud-config")
	}
	r.shell(t, r.servers()[0], "systemctl is-active systemd-resolved")
	r.livesBehindNAT(t, r.servers()[0])
}

func (r *trial) publicMachines() []*machine {
	return slices.DeleteFunc(r.lab.fleet.machines(), func(m *machine) bool { return m.public == nil })
}

func (r *trial) findNAT(t *testing.T) {
	public := r.publicMachines()
	require.Len(t, public, 1, "only the NAT machine should have a public interface")
	r.nat = &scenario.Node{Name: public[0].Name, PublicIP: public[0].PublicIP.String(), PrivateIP: public[0].Links[0].IP.String()}
}

// usesBalancerPort looks at the kubeconfig that has just worked, and at where workers join.
func (r *trial) usesBalancerPort(t *testing.T, port int) {
	endpoint := r.run(t, "config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}")
	assert.Regexp(t, fmt.Sprintf(`^https://198\.51\.100\.\d+:%d$`, port), endpoint)
	for _, worker := range r.workers() {
		assert.Regexp(t, fmt.Sprintf(`server: "?https://10\.0\.3\.\d+:%d\b`, port), r.shell(t, worker, "grep ^server: /etc/rancher/k3s/config.yaml"))
	}
}

var acceptedSignIn = regexp.MustCompile(`Accepted \S+ for \S+ from (\S+)`)

func (r *trial) livesBehindNAT(t *testing.T, node scenario.Node) {
	assert.Empty(t, node.PublicIP)
	assert.Equal(t, r.nat.PublicIP, r.shell(t, node, printCaller), "whom the internet sees")
	for _, machine := range []scenario.Node{*r.nat, node} {
		assert.Contains(t, r.shell(t, machine, "ip link show enp7s0"), fmt.Sprintf(" mtu %d ", privateMTU), machine.Name)
		assert.NotContains(t, r.shell(t, machine, "journalctl --unit=ssh --output=cat"), "MaxStartups", "too many sign-ins at once on %s", machine.Name)
	}
	assert.Equal(t, fmt.Sprintf("before %[1]s down\nafter %[1]s up\n", r.nat.PublicIP), r.shell(t, node, "cat /root/setup"))

	var sources []string
	for _, match := range acceptedSignIn.FindAllStringSubmatch(r.shell(t, node, "journalctl --unit=ssh --output=cat"), -1) {
		sources = append(sources, match[1])
	}
	assert.Equal(t, []string{r.nat.PrivateIP}, slices.Compact(sources), "where k3yard signed in from")
}

func (r *trial) rebootsBehindNAT(t *testing.T, node scenario.Node) {
	r.reboots(t, node)
	r.livesBehindNAT(t, node)
}

// natReboots does it behind k3yard's back, so that only the machine can set itself up again.
func (r *trial) natReboots(t *testing.T) {
	r.withoutDashboard(t, func() {
		before := r.shell(t, *r.nat, printBoot)
		r.shell(t, *r.nat, "systemd-run --on-active=1 --timer-property=AccuracySec=1ms systemctl reboot")
		require.NoError(t, scenario.Wait(r.ctx, time.Second, func() error {
			boot, err := r.lab.Shell(r.nat.Name, printBoot)
			if boot == before {
				return errors.New("the NAT machine has not gone down")
			} else if err == nil {
				_, err = r.lab.Shell(r.servers()[0].Name, printCaller)
			}
			return err
		}))
	})
	r.settle(t, 1, 1)
	for _, node := range r.cluster.Status.Nodes {
		r.livesBehindNAT(t, node)
	}
}

func (r *trial) natIsReplaced(t *testing.T) {
	lost, nodes := *r.nat, namesOf(r.cluster.Status.Nodes)
	r.destroy(t, lost)
	r.await(t, func(c scenario.Cluster) error {
		if len(r.publicMachines()) == 0 {
			return errors.New("the NAT machine has no successor")
		}
		return scenario.Settled(c)
	})
	r.findNAT(t)
	assert.NotEqual(t, lost.Name, r.nat.Name)
	r.settle(t, 1, 1)
	assert.ElementsMatch(t, nodes, namesOf(r.cluster.Status.Nodes), "the nodes stay")
	for _, node := range r.cluster.Status.Nodes {
		assert.Equal(t, r.nat.PublicIP, r.shell(t, node, printCaller), "whom the internet sees")
	}
}
