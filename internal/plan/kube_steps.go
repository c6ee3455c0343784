package plan

import (
	"maps"
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// PoolLabel names a node's pool inside Kubernetes.
const PoolLabel = cluster.OwnPrefix + "pool"

// kubeSteps keeps what lives in the Kubernetes API. A cluster that has been Ready
// waits for nothing: what it lacks makes it Degraded.
func (s situation) kubeSteps() []Step {
	switch {
	case !s.Founded || !s.Kube.Known && s.settled():
		return nil
	case !s.Kube.Known:
		return []Step{step(AwaitKubernetes, "")}
	}
	return slices.Concat(s.kubeNodeSteps(), s.addonSteps(), s.roleSteps(), s.grantSteps(), s.revokeSteps())
}

func (s situation) kubeNodeSteps() []Step {
	var steps []Step
	for _, name := range s.RetiredNames {
		if _, lingers := s.Kube.Node(name); lingers {
			steps = append(steps, s.nodeStep(RemoveNode, &cluster.Node{Name: name}))
		}
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if n.Discarded || !n.Reached(cluster.Configured) {
			continue
		}
		if seen, ok := s.Kube.Node(n.Name); ok && !seen.Satisfies(s.metadata(n)) {
			next := s.nodeStep(SetMetadata, n)
			next.Metadata = s.metadata(n)
			steps = append(steps, next)
		}
		// A machine that is gone cannot start, so it must not be left without a step that times out.
		if !s.ready(n) && !s.settled() && (n.Reached(cluster.Started) || !s.running(n)) {
			steps = append(steps, s.nodeStep(AwaitNode, n))
		}
	}
	return steps
}

func (s situation) metadata(n *cluster.Node) cluster.Metadata {
	want := cluster.Metadata{Labels: map[string]string{PoolLabel: n.Pool}}
	if group, ok := s.Spec.Group(n.Pool); ok {
		maps.Copy(want.Labels, group.Labels)
		want.Annotations, want.Taints = group.Annotations, s.Spec.TaintsOf(group)
		if n.Role == cluster.RoleControlPlane && !s.mayReserve(n) {
			want.Taints = group.OwnTaints()
		}
	}
	return want
}

// mayReserve holds a server's taint back until a worker can take the pods that it evicts.
func (s situation) mayReserve(server *cluster.Node) bool {
	seen, _ := s.Kube.Node(server.Name)
	return slices.ContainsFunc(seen.Has.Taints, cluster.Taint.Reserves) || s.anyNode(func(n cluster.Node) bool {
		group, ok := s.Spec.Group(n.Pool)
		return ok && n.Role == cluster.RoleWorker && group.TakesAnyPod() && s.ready(&n)
	})
}

func (s situation) addonSteps() []Step {
	network, ok := s.base(cloud.Network)
	if !ok {
		return nil
	}
	inputs := addon.Inputs{
		ClusterID: s.ID, PodRange: s.Spec.Network.Pods, Location: s.home(), NetworkID: network.ID, Endpoint: s.Observation.Endpoint, Token: s.Token,
	}
	var steps []Step
	for _, a := range addon.Enabled(&s.Spec) {
		chart, seen := a.Render(inputs), s.Kube.Chart(a.Name)
		next := Step{Key: Key{Subject: a.Name}, Chart: chart}
		switch {
		case seen.Digest != chart.Digest():
			next.Action = ApplyAddon
		case !seen.Installed && !s.settled():
			next.Action = AwaitAddon
		default:
			continue
		}
		steps = append(steps, next)
	}
	return steps
}

// home is where the cluster's first server stands, which no edit of the spec moves.
func (s situation) home() string {
	if servers := s.RunningServers(); len(servers) > 0 {
		if founder := s.Node(s.Founder); founder != nil {
			return founder.Location
		}
		return servers[0].Location
	}
	return ""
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
