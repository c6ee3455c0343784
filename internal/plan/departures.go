package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

func departing(n *cluster.Node) bool { return n.Departure != nil }

func at(n *cluster.Node, stages ...cluster.DepartureStage) bool {
	return n.Departure != nil && slices.Contains(stages, n.Departure.Stage)
}

// advanceDepartures moves each marked node to the next stage that is safe. Those that are down go first.
func (s situation) advanceDepartures() {
	if !s.sighted() {
		return
	}
	marked := s.nodes(departing)
	slices.SortStableFunc(marked, func(a, b *cluster.Node) int { return firstIf(!s.healthy(a), !s.healthy(b)) })
	for _, n := range marked {
		if n.Visit.Begun() && !n.Visit.Failed {
			continue
		}
		if s.hasToStay(n) {
			n.Departure, n.Succeeded = nil, false
			continue
		}
		if at(n, cluster.Queued) && s.mayYield(n) {
			n.Departure.Stage = cluster.Yielding
		}
		if len(n.UnconfirmedVolumes()) > 0 {
			continue
		}
		if at(n, cluster.Yielding) && s.mayDrain(n) {
			n.Departure.Stage, n.Visit = cluster.Draining, nil
		}
		if at(n, cluster.Draining) && n.Gone {
			n.Departure.Stage = cluster.Parting
		}
		n.Discarded = at(n, cluster.Parting) && !isServer(n)
	}
}

// lane is how many nodes of a role may be replaced, or out of service, at once.
func (s situation) lane(role cluster.Role) int {
	if role == cluster.RoleControlPlane {
		return 1
	}
	return s.Spec.Upgrades.AtOnce()
}

// mayYield reports whether a node's successor can be ordered.
func (s situation) mayYield(n *cluster.Node) bool {
	if n.Gone || isServer(n) && s.down(n) || !s.healthy(n) && n.Departure.Cause != cluster.Outdated {
		return true
	}
	leaving := 0
	for _, other := range s.Nodes {
		if other.Role == n.Role && other.Leaving() {
			leaving++
		}
	}
	// A newcomer whose predecessor went first still has the turn.
	return leaving < s.lane(n.Role) && (leaving > 0 || s.complete(n.Role, cluster.Joined) || !s.healthy(n) && !isServer(n))
}

// mayDrain holds a node in service until every newcomer has joined.
func (s situation) mayDrain(n *cluster.Node) bool {
	switch {
	case s.awaitsAutoscaler(n):
		return false
	case isServer(n) && s.down(n):
		return s.mayPart(n)
	case isServer(n):
		return s.mayPart(n) && !s.reliedOn(n.PrivateIP) && !s.uploading(n) && !s.some(func(other *cluster.Node) bool {
			return isServer(other) && at(other, cluster.Draining, cluster.Parting)
		})
	case n.Gone || !n.Reached(cluster.Joined) || s.succeedsItself(n):
		return true
	case !s.complete(n.Role, cluster.Joined):
		return false
	case !s.healthy(n):
		return true
	}
	// A roll stops where its new machines fail.
	rollFails := n.Departure.Cause == cluster.Outdated &&
		s.some(func(other *cluster.Node) bool { return other.Pool == n.Pool && !departing(other) && !s.healthy(other) })
	return !rollFails && s.outOfService(n) < s.lane(n.Role)
}

// outOfService counts the other nodes of a node's role that k3yard is draining or working on.
func (s situation) outOfService(n *cluster.Node) int {
	return len(s.nodes(func(other *cluster.Node) bool {
		seen, _ := s.kubeNode(other.Name)
		visited := other.Visit != nil && other.Visit.Stage != cluster.Booked && !other.Visit.DrainOnly
		return other.Role == n.Role && other.Name != n.Name &&
			(visited || at(other, cluster.Draining, cluster.Parting) || seen.Held && !s.held(other))
	}))
}

// held reports whether k3yard wants the node cordoned. Surplus workers all are at once,
// so that no pod is moved twice.
func (s situation) held(n *cluster.Node) bool {
	surplus := at(n, cluster.Yielding) && n.Departure.Cause == cluster.Surplus && !isServer(n) &&
		len(n.UnconfirmedVolumes()) == 0 && s.complete(n.Role, cluster.Joined) && !s.awaitsAutoscaler(n)
	return surplus || at(n, cluster.Draining, cluster.Parting) || n.Visit != nil && n.Visit.Drained
}

func (s situation) departureSteps() []Step {
	var steps []Step
	for _, n := range s.nodes(departing) {
		switch {
		case at(n, cluster.Queued):
		case len(n.UnconfirmedVolumes()) > 0:
			steps = append(steps, s.nodeStep(AskConsent, n))
		case at(n, cluster.Draining):
			steps = append(steps, s.drainStep(n, n.Departure.Force))
		}
	}
	if n := s.nextToPart(); n != nil {
		steps = append(steps, s.nodeStep(RemoveMember, n))
	}
	return steps
}

func (s situation) drainStep(n *cluster.Node, force bool) Step {
	drain := s.nodeStep(Drain, n)
	if drain.Force, drain.Timeout = force, s.Spec.Drain.Limit(); force {
		drain.ID = "forced"
	} else if s.handsOver(n) {
		drain.HomelessSince = s.Status.Operation.StartedAt
	}
	return drain
}

func (s situation) cordonSteps() []Step {
	var steps []Step
	for _, n := range s.nodes(anyKind) {
		switch seen, ok := s.kubeNode(n.Name); {
		case ok && !seen.Cordoned && s.held(n):
			steps = append(steps, s.nodeStep(Cordon, n))
		case seen.Held && !s.held(n):
			steps = append(steps, s.nodeStep(Uncordon, n))
		}
	}
	return steps
}

// Drained records that a node is empty, if that is still what was wanted.
func Drained(n *cluster.Node) {
	switch {
	case at(n, cluster.Draining):
		n.Departure.Stage = cluster.Parting
	case n.Visit == nil || n.Visit.Stage != cluster.Emptying:
	case n.Visit.DrainOnly:
		n.Visit = nil
	default:
		n.Visit.Stage, n.Visit.Failed = cluster.Cleared, false
	}
}
