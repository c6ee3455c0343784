package plan

import (
	"cmp"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// healthy reports whether Kubernetes shows the node fit for work.
func (s situation) healthy(n *cluster.Node) bool {
	seen, ok := s.kubeNode(n.Name)
	// A Node outlives its machine as Ready for most of a minute, and a restore brings back old ones.
	_, exists := s.machine(n)
	return (exists || !s.Cloud.Known) && !n.Gone && !n.Rejoining && s.Kube.Known && ok && seen.Ready && !seen.Uninitialised &&
		(n.Role == cluster.RoleWorker || seen.Voter)
}

// ready is healthy, at the release that the node was given.
func (s situation) ready(n *cluster.Node) bool {
	seen, _ := s.kubeNode(n.Name)
	return s.healthy(n) && cluster.Version(seen.Version).Kubernetes() == cmp.Or(n.Release, s.Version).Kubernetes()
}

// sighted reports whether both the cloud and Kubernetes can be seen. Nothing is
// taken out of service otherwise.
func (s situation) sighted() bool { return s.Cloud.Known && s.Kube.Known }

// nodes lists pointers into the record, servers first, without those whose machines are being deleted.
func (s situation) nodes(match func(*cluster.Node) bool) []*cluster.Node {
	var found []*cluster.Node
	for i := range s.Nodes {
		if n := &s.Nodes[i]; !n.Discarded && match(n) {
			found = append(found, n)
		}
	}
	slices.SortStableFunc(found, func(a, b *cluster.Node) int { return firstIf(isServer(a), isServer(b)) })
	return found
}

func (s situation) some(match func(*cluster.Node) bool) bool {
	for i := range s.Nodes {
		if n := &s.Nodes[i]; !n.Discarded && match(n) {
			return true
		}
	}
	return false
}

// firstIf orders what has a quality before what lacks it.
func firstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func anyKind(*cluster.Node) bool { return true }

func isServer(n *cluster.Node) bool { return n.Role == cluster.RoleControlPlane }

// complete reports whether each group of the role has all its nodes, at the milestone.
func (s situation) complete(role cluster.Role, milestone cluster.Milestone) bool {
	return !slices.ContainsFunc(s.Spec.Groups(), func(g cluster.Group) bool { return g.Role == role && s.lacks(g) }) &&
		!s.some(func(n *cluster.Node) bool {
			return n.Role == role && !n.Leaving() && !n.Autoscaled && !n.Reached(milestone)
		})
}

// workPending reports whether anything has been marked, or has fallen behind the spec.
func (s situation) workPending() bool {
	return s.Restore != nil || len(s.Route) > 0 ||
		s.some(func(n *cluster.Node) bool { return n.Departure != nil || n.Visit != nil || s.stale(n) })
}
