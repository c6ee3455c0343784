package kubeapi

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

// agentAnnotation marks a pod that is not ready until tendAgents has found its node fit.
const agentAnnotation = "sandbox.invalid/agent"

type agentStart struct {
	pod     *corev1.Pod
	release charts.Release
	node    charts.Node
	machine charts.Machine
}

// bareMachine stands in for a kubelet that names no Host.
type bareMachine struct{}

func (bareMachine) HasPackage(string) bool   { return false }
func (bareMachine) UnitActive(string) bool   { return false }
func (bareMachine) ModuleLoaded(string) bool { return false }

// tendAgents starts the pods that depend on their node, again after each boot, and with a growing delay while they crash.
func (c *Cluster) tendAgents(_ context.Context, pace *pacer) error {
	var due []agentStart
	err := c.locked(func() error {
		for _, release := range c.releasesOf(charts.CiliumChart, charts.LonghornChart, charts.CephRBDChart, charts.CephFSChart) {
			due = append(due, c.dueAgents(release, pace)...)
		}
		return nil
	})
	for _, start := range due {
		outcome := start.release.CheckAgent(start.node, start.machine)
		recorded := c.locked(func() error { return c.recordStart(start.pod, outcome) })
		pace.finish(start.pod.UID, errors.Join(outcome, recorded))
		err = errors.Join(err, recorded)
	}
	return err
}

func (c *Cluster) dueAgents(release installed, pace *pacer) (due []agentStart) {
	var agents []*corev1.Pod
	supervised := true
	for _, w := range release.Workloads(release.name()) {
		if w.Agent {
			agents = append(agents, c.podsOf(release, w)...)
		} else {
			supervised = supervised && c.runningPod(release.record.Namespace, w.Name) != nil
		}
	}
	for _, pod := range agents {
		if len(pod.Status.ContainerStatuses) == 0 || !c.usable(pod.Spec.NodeName) {
			continue
		}
		node := get[*corev1.Node](c.store, nodes, "", pod.Spec.NodeName)
		start := agentStart{pod, release.Release, c.describeToAgent(node), bareMachine{}}
		// An agent that runs does not miss its operator.
		start.node.Supervised = supervised || pod.Status.ContainerStatuses[0].Ready
		if host := c.hosts[node.Name]; host != nil {
			start.machine = host
		}
		if pace.due(pod.UID, digest(start.node, node.Status.NodeInfo.BootID), 0) {
			due = append(due, start)
		}
	}
	return due
}

func (c *Cluster) describeToAgent(node *corev1.Node) charts.Node {
	podRange, _ := netip.ParsePrefix(node.Spec.PodCIDR)
	return charts.Node{
		Server: node.Labels[controlPlaneLabel] == "true", RunsFlannel: c.runsFlannel(), RKE2: c.program == "rke2",
		InCloud: c.hardware[node.Name].Location != "", MTU: c.hardware[node.Name].MTU,
		IP: addressOf(node, corev1.NodeInternalIP), PodRange: podRange,
		Routed: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Reason == routeCreated }),
	}
}

func addressOf(node *corev1.Node, kind corev1.NodeAddressType) netip.Addr {
	for _, address := range node.Status.Addresses {
		if address.Type == kind {
			parsed, _ := netip.ParseAddr(address.Address)
			return parsed
		}
	}
	return netip.Addr{}
}

// releasesOf spares a cluster without these charts the decoding of all its releases.
func (c *Cluster) releasesOf(names ...string) []installed {
	for _, k := range []*kind{daemonSets, deployments} {
		for _, obj := range c.store.objects[k] {
			if slices.Contains(names, obj.GetLabels()[appLabel]) {
				return slices.DeleteFunc(c.releases(), func(r installed) bool { return !slices.Contains(names, r.Chart) })
			}
		}
	}
	return nil
}
