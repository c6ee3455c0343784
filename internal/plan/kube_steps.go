package plan

import (
	"maps"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// PoolLabel names a node's pool inside Kubernetes.
const PoolLabel = cluster.OwnPrefix + "pool"

// kubeSteps keeps what lives in the Kubernetes API. A cluster that has been Ready
// waits for nothing: what it lacks makes it Degraded.
func (s situation) kubeSteps() []Step {
	switch {
	case !s.Founded || !s.Kube.Known && (s.settled() || s.awaitsWayIn()):
		return nil
	case !s.Kube.Known:
		return []Step{step(AwaitKubernetes, "")}
	case s.Spec.External():
		return s.externalKubeSteps()
	}
	return slices.Concat(s.kubeNodeSteps(), s.cordonSteps(), s.departureSteps(), s.addonSteps(), s.roleSteps(), s.grantSteps(), s.revokeSteps())
}

func (s situation) kubeNodeSteps() []Step {
	var steps []Step
	for _, name := range s.RetiredNames {
		if _, lingers := s.kubeNode(name); lingers {
			steps = append(steps, s.nodeStep(RemoveNode, &cluster.Node{Name: name}))
		}
	}
	// A node that has been Ready is waited for only by work that it holds up.
	waitForAll := s.SettledGeneration == 0 || !s.settled() && s.workPending()
	holdPlans := s.Spec.Addons.UpgradeController.On() && s.workPending()
	for _, n := range s.nodes(func(n *cluster.Node) bool { return n.Reached(cluster.Configured) }) {
		seen, ok := s.kubeNode(n.Name)
		if want := markedBusy(s.metadata(n, seen), holdPlans); ok && !n.Leaving() && !seen.Satisfies(want) {
			next := s.nodeStep(SetMetadata, n)
			next.Metadata = want
			steps = append(steps, next)
		}
		// A machine that is gone cannot start, so it must not be left without a step that times out.
		awaited := (waitForAll || !s.settled() && !n.Reached(cluster.Joined)) && (n.Reached(cluster.Started) || !s.running(n))
		if awaited && !s.ready(n) && !s.inFlux(n) && !n.Visit.Begun() && (!n.Leaving() || isServer(n) && !s.dispensable(n)) {
			steps = append(steps, s.nodeStep(AwaitNode, n))
		}
	}
	return steps
}

// metadata sets the kinds that k3yard does not manage once, when the node joins.
func (s situation) metadata(n *cluster.Node, seen cluster.KubeNode) cluster.Metadata {
	want := cluster.Metadata{Labels: map[string]string{PoolLabel: n.Pool}}
	if group, ok := s.Spec.GroupOf(n); ok {
		maps.Copy(want.Labels, group.Labels)
		want.Annotations, want.Taints = group.Annotations, s.Spec.TaintsOf(group)
		if isServer(n) && !s.mayReserve(n) {
			want.Taints = group.OwnTaints()
		}
	}
	if _, joinedBefore := seen.Kept.Labels[PoolLabel]; !joinedBefore {
		return want
	}
	if !s.Spec.Manages(cluster.Labels) {
		want.Labels = map[string]string{}
		maps.Copy(want.Labels, seen.Has.Labels)
		want.Labels[PoolLabel] = n.Pool
	}
	if !s.Spec.Manages(cluster.Annotations) {
		want.Annotations = seen.Has.Annotations
	}
	if !s.Spec.Manages(cluster.Taints) {
		// controlPlane.dedicated is no field of these, and keeps its say.
		reserving := slices.DeleteFunc(slices.Clone(want.Taints), func(t cluster.Taint) bool { return !isServer(n) || !t.Reserves() })
		want.Taints = append(slices.DeleteFunc(keptTaintsAsTheyStand(seen), func(t cluster.Taint) bool { return isServer(n) && t.Reserves() }), reserving...)
	}
	return want
}

// markedBusy sets or clears the mark that Plans wait for, also where the spec leaves annotations alone.
// A cordon would not do as one: servers are upgraded without it.
func markedBusy(want cluster.Metadata, busy bool) cluster.Metadata {
	want.Annotations = maps.Clone(want.Annotations)
	delete(want.Annotations, cluster.BusyAnnotation)
	if busy {
		marked := map[string]string{cluster.BusyAnnotation: "true"}
		maps.Copy(marked, want.Annotations)
		want.Annotations = marked
	}
	return want
}

// keptTaintsAsTheyStand are the taints that k3yard once set, with the values that they have now.
func keptTaintsAsTheyStand(seen cluster.KubeNode) []cluster.Taint {
	var taints []cluster.Taint
	for _, kept := range seen.Kept.Taints {
		if i := slices.IndexFunc(seen.Has.Taints, kept.SameSlot); i >= 0 {
			taints = append(taints, seen.Has.Taints[i])
		}
	}
	return taints
}

// mayReserve holds a server's taint back until a worker can take the pods that it evicts.
func (s situation) mayReserve(server *cluster.Node) bool {
	seen, _ := s.kubeNode(server.Name)
	return slices.ContainsFunc(seen.Has.Taints, cluster.Taint.Reserves) || s.anyNode(func(n cluster.Node) bool {
		group, ok := s.Spec.GroupOf(&n)
		return ok && n.Role == cluster.RoleWorker && group.TakesAnyPod() && s.ready(&n) && !n.Leaving()
	})
}

func (s situation) roleSteps() []Step {
	var steps []Step
	if !s.Kube.RolesKept {
		steps = append(steps, step(SetRoles, ""))
	}
	wanted := s.Spec.MemberNamespaces()
	for _, name := range wanted {
		if !slices.Contains(s.Kube.Namespaces, cluster.KubeNamespace{Name: name, Kept: true}) {
			steps = append(steps, step(OpenNamespace, name))
		}
	}
	for _, namespace := range s.Kube.Namespaces {
		if !slices.Contains(wanted, namespace.Name) {
			steps = append(steps, step(CloseNamespace, namespace.Name))
		}
	}
	return steps
}

func (s situation) grantSteps() []Step {
	var steps []Step
	for _, user := range s.Grantees(s.Now) {
		if !slices.Contains(s.Kube.Grantees, user) {
			steps = append(steps, step(GrantAccess, user))
		}
	}
	return steps
}

// revokeSteps are taken even in a paused cluster: pausing must not prolong anyone's access.
func (s situation) revokeSteps() []Step {
	var steps []Step
	wanted := s.Grantees(s.Now)
	for _, user := range s.Kube.Grantees {
		if s.Kube.Known && !slices.Contains(wanted, user) {
			steps = append(steps, step(RevokeAccess, user))
		}
	}
	return steps
}

// AwaitsOwnCNI is true of a cluster that has no CNI of k3yard's, until a node has been Ready.
func AwaitsOwnCNI(c *cluster.Cluster) bool {
	return c.Spec.Plugin() == cluster.NoPlugin && !slices.ContainsFunc(c.Nodes, func(n cluster.Node) bool { return n.Reached(cluster.Joined) })
}
