package sandboxed

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// awaitDrift waits for the status to show a change as mended, or as lasting.
func (w *world) awaitDrift(part string, mended bool) {
	w.t.Helper()
	w.until(func() error {
		all := w.findings().Drift
		for _, drift := range all {
			if strings.Contains(drift.What, part) && drift.MendedAt.IsZero() != mended {
				return nil
			}
		}
		return fmt.Errorf("want %q with mended %t, but the drift is %v", part, mended, all)
	})
}

func (w *world) soleFirewall() *hcloud.Firewall {
	w.t.Helper()
	all := must(w.console().Firewall.All(w.ctx))(w)
	require.Len(w.t, all, 1)
	return all[0]
}

func (w *world) soleBalancer() *hcloud.LoadBalancer {
	w.t.Helper()
	all := must(w.console().LoadBalancer.All(w.ctx))(w)
	require.Len(w.t, all, 1)
	return all[0]
}

func listenPorts(b *hcloud.LoadBalancer) []int {
	return each(b.Services, func(s hcloud.LoadBalancerService) int { return s.ListenPort })
}

// moveSSHRule changes k3yard's rule for SSH, and adds a rule of someone else's, which it returns.
func (w *world) moveSSHRule() hcloud.FirewallRule {
	w.t.Helper()
	firewall := w.soleFirewall()
	theirs := hcloud.FirewallRule{
		Direction: hcloud.FirewallRuleDirectionIn, Protocol: hcloud.FirewallRuleProtocolTCP, Port: new("9100"), Description: new("metrics"),
		SourceIPs: []net.IPNet{{IP: net.IP{192, 0, 2, 0}, Mask: net.CIDRMask(24, 32)}}, DestinationIPs: []net.IPNet{},
	}
	ssh := slices.IndexFunc(firewall.Rules, func(r hcloud.FirewallRule) bool { return r.Port != nil && *r.Port == "22" })
	firewall.Rules[ssh].Port = new("1-65535")
	w.finish(got(w.console().Firewall.SetRules(w.ctx, firewall, hcloud.FirewallSetRulesOpts{Rules: append(firewall.Rules, theirs)}))(w)...)
	return theirs
}

func TestAChangedFirewallRuleIsMendedAndOthersRulesAreKept(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	assert.Empty(t, w.findings().Drift)
	ours := w.soleFirewall().Rules
	theirs := w.moveSSHRule()
	w.relist()

	w.awaitDrift("The firewall's rules were changed", true)
	assert.ElementsMatch(t, append(ours, theirs), w.soleFirewall().Rules)
}

func TestADeletedFirewallIsMadeAgainAndCoversEveryMachine(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker)
	old := w.soleFirewall()
	w.k3yard.Kill() // It would put the firewall back on before it can be deleted.
	w.finish(got(w.console().Firewall.RemoveResources(w.ctx, old, old.AppliedTo))(w)...)
	must(w.console().Firewall.Delete(w.ctx, old))(w)
	w.restart()

	w.awaitDrift("The firewall is gone", true)
	w.eventually("every machine to be covered", func() bool { return len(w.soleFirewall().AppliedTo) == len(c.Status.Nodes) })
	assert.ElementsMatch(t, old.Rules, w.soleFirewall().Rules)
	w.assertBuiltOnce(w.awaitPhase("Ready"))
}

func TestABalancersDeletedServiceIsPutBackBesideOthers(t *testing.T) {
	w := start(t)
	w.create(threeServers)
	assert.Empty(t, w.findings().Drift)
	balancer, console := w.soleBalancer(), w.console().LoadBalancer
	w.finish(got(console.AddService(w.ctx, balancer, hcloud.LoadBalancerAddServiceOpts{
		Protocol: hcloud.LoadBalancerServiceProtocolTCP, ListenPort: new(80), DestinationPort: new(30080), Proxyprotocol: new(false),
		HealthCheck: &hcloud.LoadBalancerAddServiceOptsHealthCheck{
			Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(30080), Interval: new(time.Minute), Timeout: new(time.Second), Retries: new(1),
		},
	}))(w))
	w.finish(got(console.DeleteService(w.ctx, balancer, 6443))(w))
	w.relist()

	w.awaitDrift("its service on port 6443 is missing", true)
	assert.ElementsMatch(t, []int{80, 6443}, listenPorts(w.soleBalancer()))
	w.kubeNode(w.awaitPhase("Ready").server().Name)
}

func TestADeletedBalancerIsMadeAgainAndTheNodesLearnItsAddresses(t *testing.T) {
	w := start(t)
	before := w.create(threeServers + oneWorker)
	w.k3yard.Kill()
	w.finish(got(w.console().LoadBalancer.DeleteWithResult(w.ctx, w.soleBalancer()))(w).Action)
	// A stranger takes both of its addresses, so that the next one cannot have them.
	stranger := w.addStranger(hcloud.ServerCreateOpts{Name: "stranger", Networks: must(w.console().Network.All(w.ctx))(w)})
	w.restart()

	w.awaitDrift("The API load balancer is gone", true)
	w.eventually("the balancer's private address", func() bool { return len(w.soleBalancer().PrivateNet) == 1 })
	balancer := w.soleBalancer()
	require.Equal(t, "https://"+w.server(stranger.Name).PublicNet.IPv4.IP.String()+":6443", before.Status.Endpoint)
	w.eventually("the worker to be pointed at it", func() bool {
		config, err := w.box.Machines().ReadFile(before.worker().Name, k3sConfigFile)
		return err == nil && strings.Contains(string(config), "https://"+balancer.PrivateNet[0].IP.String()+":6443")
	})
	after := w.awaitPhase("Ready")
	assert.Equal(t, "https://"+balancer.PublicNet.IPv4.IP.String()+":6443", after.Status.Endpoint)
	assert.Equal(t, before.nodeNames(), after.nodeNames())
	w.kubeNode(after.worker().Name) // Through the new balancer, so its address is in the certificates.
	assert.Empty(t, w.box.Machines().Incidents())
}

func TestDriftIsShownButNotMendedWhileTheClusterIsPaused(t *testing.T) {
	w := start(t)
	w.create(threeServers)
	w.ask("pause")
	w.moveSSHRule()
	w.finish(got(w.console().LoadBalancer.DeleteService(w.ctx, w.soleBalancer(), 6443))(w))
	changes := w.calls(mutating)
	w.relist()

	const rules, service = "The firewall's rules were changed", "its service on port 6443 is missing"
	w.awaitDrift(rules, false)
	w.awaitDrift(service, false)
	w.outwaitRepair()
	assert.Equal(t, changes, w.calls(mutating))

	w.ask("retry")
	w.awaitDrift(rules, true)
	w.awaitDrift(service, true)
	assert.Len(t, w.project.Resources(hetzner.Firewalls, hetzner.LoadBalancers), 2)
	assert.Equal(t, []int{6443}, listenPorts(w.soleBalancer()))
}
