package kubeapi

import (
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

var toBeDeleted = corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule}

// template is the node that the group's configuration promises.
func (g *nodeGroup) template() *corev1.Node {
	node := &corev1.Node{}
	Kubelet{Name: g.Name, Arch: g.serverType.Architecture}.describe(node)
	Hardware{Cores: g.serverType.Cores, MemoryGiB: int(g.serverType.Memory)}.describe(node)
	delete(node.Labels, corev1.LabelOSStable) // The Hetzner provider leaves it out.
	maps.Copy(node.Labels, map[string]string{
		corev1.LabelInstanceTypeStable: g.InstanceType, corev1.LabelTopologyRegion: g.Region,
		"csi.hetzner.cloud/location": g.Region, nodeGroupLabel: g.Name,
	})
	maps.Copy(node.Labels, g.Labels)
	for _, taint := range g.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	return node
}

// upcomingNode is one that is on its way, with the pods that are meant for it.
type upcomingNode struct {
	node  *corev1.Node
	taken load
}

func (u *upcomingNode) take(pod *corev1.Pod) bool {
	if refusal(&pod.Spec, u.node) != "" || shortage(u.node, u.taken, load{}.with(pod)) != "" {
		return false
	}
	u.taken = u.taken.with(pod)
	return true
}

// nodeOf is nil until the cloud controller has tied a Node to the server.
func (c *Cluster) nodeOf(server hetznerServer) *corev1.Node {
	for _, node := range list[*corev1.Node](c.store, nodes) {
		if id, ok := serverID(node); ok && id == server.ID {
			return node
		}
	}
	return nil
}

// wantedServers names a group once for each server that it should gain. A pod gets the first group that would take it.
func (s *autoscalerSession) wantedServers() (orders []*nodeGroup) {
	var upcoming []*upcomingNode
	sizes := map[*nodeGroup]int{}
	order := func(group *nodeGroup, next *upcomingNode) {
		orders, upcoming = append(orders, group), append(upcoming, next)
		sizes[group]++
	}
	open := slices.DeleteFunc(slices.Clone(s.groups), func(g *nodeGroup) bool { return s.recent(g.failedAt, groupBackoff) })
	for _, group := range s.groups {
		sizes[group] = len(group.servers)
		for _, server := range group.servers {
			if node := s.cluster.nodeOf(server); node == nil || !isReady(node) || hasTaint(node, uninitialized) {
				upcoming = append(upcoming, &upcomingNode{node: group.template()})
			}
		}
		for s.config.EnforceMinimum && slices.Contains(open, group) && sizes[group] < group.MinSize {
			order(group, &upcomingNode{node: group.template()})
		}
	}
	for _, pod := range list[*corev1.Pod](s.cluster.store, pods) {
		if !unplaceable(pod) || slices.ContainsFunc(upcoming, func(u *upcomingNode) bool { return u.take(pod) }) {
			continue
		}
		for _, group := range open {
			if next := (&upcomingNode{node: group.template()}); sizes[group] < group.MaxSize && next.take(pod) {
				order(group, next)
				break
			}
		}
	}
	return orders
}

func unplaceable(pod *corev1.Pod) bool {
	return active(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
}

// retireIdleNodes taints the nodes that have run only DaemonSets' pods for long enough, and gives their servers.
// Unlike the real program, it moves no pod to empty a node.
func (s *autoscalerSession) retireIdleNodes() (spare []hetznerServer, err error) {
	busy := map[string]bool{}
	for _, pod := range list[*corev1.Pod](s.cluster.store, pods) {
		if owner := metav1.GetControllerOfNoCopy(pod); !finished(pod) && (owner == nil || owner.Kind != daemonSets.Kind) {
			busy[pod.Spec.NodeName] = true
		}
	}
	before := s.idleSince
	s.idleSince = map[types.UID]time.Time{}
	for _, group := range s.groups {
		size := len(group.servers)
		for _, server := range group.servers {
			node := s.cluster.nodeOf(server)
			if node == nil || busy[node.Name] || node.Annotations[scaleDownDisabled] == "true" || !s.config.ScaleDown {
				continue
			}
			since, known := before[node.UID]
			if !known {
				since = time.Now()
			}
			s.idleSince[node.UID] = since
			if size <= group.MinSize || s.recent(since, s.config.UnneededTime) || s.recent(s.grownAt, s.config.DelayAfterAdd) {
				continue
			}
			size, spare = size-1, append(spare, server)
			err = errors.Join(err, edit(s.cluster.store, nodes, node, func(node *corev1.Node) {
				setTaint(node, toBeDeleted, true)
				node.Spec.Unschedulable = true
			}))
		}
	}
	return spare, err
}
