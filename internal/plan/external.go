package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Workers of an external control plane differ from others in few ways, which are all here: the cluster counts as
// founded from the start, a worker joins without a peer, only Nodes are kept in Kubernetes, and without a kubeconfig
// what Kubernetes would show is presumed from the machines.

// Presume is what stands for Kubernetes where k3yard cannot see it: a worker whose kubelet
// has come up counts as Ready while its machine runs. Elsewhere it is what was observed.
func Presume(c *cluster.Cluster, o *Observation) cluster.KubeState {
	if !c.Spec.Blind() {
		return o.Kube
	}
	s, presumed := survey(c, o), cluster.KubeState{Known: true}
	for _, n := range s.nodes(func(n *cluster.Node) bool { return n.Reached(cluster.Started) }) {
		running := s.running(n) || !o.Cloud.Known && n.Phase == cluster.NodeReady
		presumed.Nodes = append(presumed.Nodes, cluster.KubeNode{Name: n.Name, Ready: running, Version: string(n.Release), BootID: n.Checkup.BootID})
	}
	return presumed
}

// joinStep becomes another step when the token does, so that an attempt that hangs on the old one ends.
func (s situation) joinStep(n *cluster.Node) Step {
	join, e := s.nodeStep(Join, n), s.Spec.ControlPlane.External
	join.ID = digest([]string{e.Endpoint, e.CA, s.Secrets[e.TokenSecret], s.setupID(n, n.Setup.Join)})
	return join
}

// awaitsWayIn is true while the first workers are being built. A private endpoint is reached only through one of them.
func (s situation) awaitsWayIn() bool {
	return s.Spec.External() && s.anyNode(func(n cluster.Node) bool { return !n.Leaving() }) &&
		!s.anyNode(func(n cluster.Node) bool { return n.Reached(cluster.Installed) })
}

// externalKubeSteps touch the cluster's own Nodes and nothing else.
func (s situation) externalKubeSteps() []Step {
	if s.Spec.Blind() {
		return slices.DeleteFunc(slices.Concat(s.kubeNodeSteps(), s.departureSteps()), func(next Step) bool { return next.Action == SetMetadata })
	}
	return slices.Concat(s.kubeNodeSteps(), s.cordonSteps(), s.departureSteps())
}

// skipDrains passes over the drain of a worker that k3yard cannot see. A Node of that name may be someone else's.
func (s situation) skipDrains() {
	if !s.Spec.External() || !s.Kube.Known {
		return
	}
	for _, n := range s.nodes(anyKind) {
		if _, seen := s.kubeNode(n.Name); (s.Spec.Blind() || !seen) && len(n.UnconfirmedVolumes()) == 0 {
			Drained(n)
			n.Discarded = at(n, cluster.Parting)
		}
	}
}

// mustLeave is true while a cluster that is being deleted has yet to take its Nodes out of the control plane, which outlasts it.
func (s situation) mustLeave() bool {
	return s.Spec.External() && !s.Spec.Blind() && s.Deletion.Leaving == "" && s.everJoined()
}

func (s situation) everJoined() bool {
	return len(s.RetiredNames) > 0 || s.anyNode(func(n cluster.Node) bool { return n.HasRun() })
}

// nodesLeft reports the Nodes that stay in the control plane.
func (s situation) nodesLeft() []cluster.Leftover {
	var why string
	switch {
	case !s.Spec.External() || !s.everJoined():
		return nil
	case s.Spec.Blind():
		why = "k3yard has no kubeconfig, so it drains and removes no Node."
	case s.Deletion != nil && s.Deletion.Leaving == cluster.LeftBehind:
		why = "The control plane did not let k3yard remove them."
	default:
		return nil
	}
	return []cluster.Leftover{{Resource: "Nodes with the label", Name: cluster.MemberLabel + "=" + s.ID, Reason: why + " Whoever runs the control plane can delete them by that label."}}
}

// checkExternalEdits keeps workers with the control plane that they have joined.
func checkExternalEdits(ps *cluster.Problems, c *cluster.Cluster, next *cluster.Spec) {
	now, after := c.Spec.ControlPlane.External, next.ControlPlane.External
	if (now == nil) != (after == nil) {
		ps.Addf(cluster.ExternalPath, "A cluster cannot change between a control plane of its own and someone else's. Make a new cluster for that.")
	}
	if now == nil || after == nil || !slices.ContainsFunc(c.Nodes, func(n cluster.Node) bool { return n.Reached(cluster.Started) }) {
		return
	}
	const joined = "workers have joined with it. Make a new cluster for another."
	if now.Endpoint != after.Endpoint {
		ps.Addf(cluster.ExternalPath+".endpoint", "This must stay %s: %s", now.Endpoint, joined)
	}
	if now.CA != after.CA {
		ps.Addf(cluster.ExternalPath+".ca", "This must stay as it is: %s", joined)
	}
}

// WhyNoUpgrade is empty if the cluster's nodes can be upgraded in place.
func WhyNoUpgrade(spec *cluster.Spec) string {
	switch {
	case spec.Kubernetes.Distribution == cluster.Kubeadm:
		return "k3yard does not upgrade kubeadm's workers in place. Add a second cluster of workers at the new release, and delete this one."
	case spec.Blind():
		return "Without a kubeconfig, k3yard can neither drain a worker nor see the control plane's release. Name one in " + cluster.KubeconfigPath + " first."
	}
	return ""
}

// foreseeExternal says what k3yard cannot do, where a spec or an edit runs into it.
func (f *forecaster) foreseeExternal(current *cluster.Cluster) {
	if !f.Spec.External() {
		return
	}
	if before := &current.Spec; before.External() {
		update := func(detail string) {
			f.Changes = append(f.Changes, Change{Action: ChangeUpdate, Resource: "cluster", Name: f.Spec.Name, Detail: detail})
		}
		if *before.ControlPlane.External != *f.Spec.ControlPlane.External {
			update("how the control plane is reached; no worker restarts")
		}
		if before.Kubernetes.Components != f.Spec.Kubernetes.Components {
			update("the versions of containerd, runc, crictl and the CNI plugins on new machines")
		}
	} else if f.Spec.Can().Network && f.Spec.Network.Existing == "" {
		f.warn("The workers get a private network of their own, and register with their addresses in it. Pods reach those on the control plane's other nodes only if its pod network can cross between the two.")
	}
	if f.Spec.Blind() {
		f.warnOfBlindness(current)
	}
}

func (f *forecaster) warnOfBlindness(current *cluster.Cluster) {
	if !current.Spec.Blind() {
		f.warn("Without a kubeconfig, k3yard sees only the machines: not whether a node is Ready, nor its pods, and it drains nothing.")
	}
	if f.Destroys() {
		f.warn(NotDrained)
	}
	for _, pool := range f.Spec.PoolGroups() {
		if before, had := current.Spec.Group(pool.Name); had && digest(before.Labels)+digest(before.Taints) != digest(pool.Labels)+digest(pool.Taints) {
			f.warn("Without a kubeconfig, labels and taints are set only as a worker joins. Those that have joined keep theirs.")
		}
	}
}

// NotDrained warns whoever removes a worker that k3yard cannot see.
const NotDrained = "Nothing is drained, since k3yard has no kubeconfig: pods stop with their machine, local volumes go unasked, and the Node stays until someone deletes it. Drain it yourself first."

// peerRules let an external control plane and its other nodes in.
func peerRules(spec *cluster.Spec) []cloud.Rule {
	var rules []cloud.Rule
	for _, port := range cluster.PeerPorts() {
		if peers := spec.Network.Allow.Peers; len(peers) > 0 {
			rules = append(rules, cloud.Rule{Name: port.Description, Protocol: port.Protocol, Port: port.Port, Sources: prefixes(peers)})
		}
	}
	return rules
}

const errNotOurs Refusal = "Someone else runs this cluster's control plane, and keeps its data and its certificates."
