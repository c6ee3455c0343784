package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/plan"
)

const withKubeconfig = ", kubeconfigSecret: config"

// guests is a world whose control plane is someone else's, and always up.
type guests struct {
	*world
	ca, kubeconfig string
}

func newGuests(t *testing.T, kubeconfig string, workers int) guests {
	ca, err := pki.NewCA("theirs")
	require.NoError(t, err)
	g := guests{ca: string(ca.Cert), kubeconfig: kubeconfig}
	g.world = newWorld(t, g.keys(workers))
	return g
}

func (g guests) keys(workers int) string {
	return fmt.Sprintf("controlPlane: {external: {endpoint: k8s.example.com, ca: %q, tokenSecret: join%s}}\nkubernetes: {version: v1.36}\npools: [{name: web, count: %d}]\n", g.ca, g.kubeconfig, workers)
}

func (g guests) pass() []plan.Step {
	o := g.observe()
	if o.Kube = (cluster.KubeState{}); !g.Spec.Blind() && !g.kubeDown {
		o.Kube, o.Kube.Known = g.kube, true
	}
	o.Kube = plan.Presume(g.Cluster, o)
	plan.Absorb(g.Cluster, o)
	steps := plan.Next(g.Cluster, o)
	var efforts []plan.Effort
	for _, step := range steps {
		efforts = append(efforts, plan.Effort{Step: step})
	}
	plan.Report(g.Cluster, o, efforts)
	return steps
}

// settle returns the steps from a worker's start on, in order and without repeats.
func (g guests) settle() (taken []string) {
	for range 100 {
		steps := g.pass()
		if len(steps) == 0 || steps[0].Action == plan.Finish {
			return slices.Compact(taken)
		}
		for _, step := range steps {
			if step.Action >= plan.Start && !step.Background() {
				taken = append(taken, step.Title())
			}
			g.take(step)
		}
	}
	require.Fail(g.t, "the plans do not end", "%q", titles(g.pass()))
	return nil
}

func (g guests) take(step plan.Step) {
	switch n := g.Node(step.Node.Name); step.Action {
	case plan.Join:
		n.Milestone, n.Setup = cluster.Started, plan.SetupFor(g.Cluster, n, n.Setup.Join)
		g.kube.Nodes = append(g.kube.Nodes, cluster.KubeNode{Name: n.Name, Ready: true, Version: string(n.Release)})
	case plan.Leave:
		g.Deletion.Leaving = cluster.LeftCleanly
	case plan.Drain:
		plan.Drained(n)
	case plan.CheckUp:
		n.Checkup.At = g.now()
	default:
		g.world.take(step)
	}
}

func TestWorkersOfAnExternalControlPlaneGetOnlyTheirOwnSteps(t *testing.T) {
	for kubeconfig, want := range map[string]struct{ built, shrunk, deleted []string }{
		withKubeconfig: {
			built:   []string{"Joining web-1 to the control plane", "Joining web-2 to the control plane", "Labelling web-1", "Labelling web-2"},
			shrunk:  []string{"Cordoning web-2", "Draining web-2", "Deleting server web-2", "Forgetting web-2", "Removing web-2 from Kubernetes"},
			deleted: []string{"Draining the workers and removing their Nodes", "Deleting server web-1"},
		},
		"": {
			built:   []string{"Joining web-1 to the control plane", "Joining web-2 to the control plane"},
			shrunk:  []string{"Deleting server web-2", "Forgetting web-2"},
			deleted: []string{"Deleting server web-1", "Looking for what the cluster made for itself"},
		},
	} {
		g := newGuests(t, kubeconfig, 2)
		named := func(steps []string) []string {
			for i := range steps {
				steps[i] = strings.Replace(steps[i], string(cloud.Machine), "server", 1)
			}
			return steps
		}
		assert.Equal(t, want.built, g.settle())
		assert.Equal(t, cluster.Ready, g.Status.Phase)
		assert.Empty(t, g.Status.Warnings)
		assert.Empty(t, g.Snapshots)
		assert.Empty(t, g.Status.Addons)

		smaller := clustertest.Spec(t, g.keys(1))
		assert.Equal(t, kubeconfig == "", slices.Contains(plan.Foresee(g.Cluster, &smaller, g.catalogue, g.listing()).Warnings, plan.NotDrained))
		g.edit(g.keys(1))
		assert.Equal(t, want.shrunk, named(g.settle()))

		g.askToDelete(cluster.KeepVolumes)
		assert.Equal(t, want.deleted, named(g.settle())[:2])
		assert.Empty(t, g.resources)
		assert.Equal(t, kubeconfig == "", len(plan.Settle(g.Cluster, g.listing(), cluster.KeepVolumes).Left) == 1, "Nodes that are left are reported")
	}
}

func TestANewTokenRestartsNoWorkerThatHasJoined(t *testing.T) {
	g := newGuests(t, withKubeconfig, 2)
	g.settle()
	g.Nodes[1].Milestone, g.kube.Nodes = cluster.Configured, g.kube.Nodes[:1]
	before := g.pass()
	g.Secrets = cluster.SecretRevisions{"join": "another"}
	after := g.pass()
	assert.Equal(t, []string{"Joining web-2 to the control plane"}, titles(after))
	assert.NotEqual(t, before[0].Key, after[0].Key, "the attempt with the old token ends")
}

func TestANodeThatIsNotTheClustersOwnIsNeverDrained(t *testing.T) {
	g := newGuests(t, withKubeconfig, 2)
	g.settle()
	g.kube.Nodes = g.kube.Nodes[:1] // Whatever has the other's name lacks the cluster's label.
	g.edit(g.keys(1))
	assert.NotContains(t, g.settle(), "Draining web-2")
	assert.Len(t, g.Nodes, 1)
}

func TestNoWorkerIsRemovedUndrainedWhileItsControlPlaneIsOutOfSight(t *testing.T) {
	g := newGuests(t, withKubeconfig, 2)
	g.settle()
	g.kubeDown = true
	g.edit(g.keys(1))
	assert.Equal(t, []string{"Connecting to the Kubernetes API"}, titles(g.pass()))
}

func TestWithoutAKubeconfigAMachineThatIsOffIsNotReady(t *testing.T) {
	g := newGuests(t, "", 2)
	g.settle()
	g.find(cloud.Machine, g.Nodes[0].MachineID).State = cloud.Off
	g.pass()
	assert.Equal(t, []cluster.NodePhase{cluster.NodeNotReady, cluster.NodeReady}, []cluster.NodePhase{g.Nodes[0].Phase, g.Nodes[1].Phase})
	assert.Equal(t, cluster.Degraded, g.Status.Phase)
}

func TestWorkersStayWithTheControlPlaneThatTheyHaveJoined(t *testing.T) {
	g := newGuests(t, "", 1)
	moved := clustertest.Spec(t, strings.Replace(g.keys(1), "k8s.example.com", "other.example.com", 1))
	assert.Empty(t, plan.CheckEdit(g.Cluster, &moved), "a mistake can be mended before any has joined")
	g.settle()
	assert.Contains(t, plan.CheckEdit(g.Cluster, &moved).Error(), "controlPlane.external.endpoint: This must stay")
	assert.Contains(t, plan.CheckEdit(g.Cluster, new(clustertest.Spec(t, ""))).Error(), "cannot change between")
	_, err := plan.AskForSnapshot(g.Cluster, "")
	require.ErrorContains(t, err, "Someone else runs")
	require.ErrorContains(t, plan.AskToRenew(g.Cluster, now), "Someone else runs")
	require.ErrorContains(t, plan.AskToDrain(g.Cluster, g.Nodes[0].Name, now), "no kubeconfig")
}

func TestOnlyPeersReachTheKubeletAndTheTunnels(t *testing.T) {
	g := newGuests(t, "", 1)
	open := func() (ports []string) {
		for _, rule := range plan.Rules(g.Cluster) {
			ports = append(ports, fmt.Sprint(rule.Protocol, " ", rule.Port, " ", rule.Sources[0]))
		}
		return ports
	}
	assert.Equal(t, []string{"tcp 22 0.0.0.0/0", "icmp  0.0.0.0/0"}, open())
	g.edit(g.keys(1) + "network: {allow: {peers: [192.0.2.7]}}")
	assert.Equal(t, []string{"tcp 10250 192.0.2.7/32", "udp 8472 192.0.2.7/32", "udp 4789 192.0.2.7/32", "tcp 5473 192.0.2.7/32", "udp 51820-51821 192.0.2.7/32", "udp 51871 192.0.2.7/32"}, open()[2:])
}

func TestAnExternalControlPlaneIsAwaitedOnlyOnceAWorkerCouldLeadThere(t *testing.T) {
	g := newGuests(t, withKubeconfig, 1)
	g.kubeDown = true
	for range 100 {
		steps := g.pass()
		if len(g.Nodes) > 0 && slices.ContainsFunc(steps, func(step plan.Step) bool { return step.Action == plan.AwaitKubernetes }) {
			assert.True(t, g.Nodes[0].Reached(cluster.Installed))
			return
		}
		for _, step := range steps {
			if step.Action != plan.AwaitKubernetes {
				g.take(step)
			}
		}
	}
	require.Fail(t, "it is never awaited")
}
