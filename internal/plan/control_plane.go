package plan

import (
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The rules here keep etcd's quorum. Of the changes that could be made, only the first
// in this order is: removing a member that is down, adding one, removing a live one,
// restarting one.

func isVoter(n *cluster.Node) bool { return isServer(n) && n.Reached(cluster.Started) }

// isJoining is true of a server that may be an etcd learner, of which there can be only one.
func isJoining(n *cluster.Node) bool { return isServer(n) && n.Milestone == cluster.Configured }

// otherVoters counts the voters besides a server, and the healthy ones among them.
func (s situation) otherVoters(server *cluster.Node) (all, healthy int) {
	for _, n := range s.nodes(isVoter) {
		if n.Name == server.Name {
			continue
		}
		if all++; s.healthy(n) && !n.Visit.Begun() {
			healthy++
		}
	}
	return all, healthy
}

func (s situation) othersHealthy(server *cluster.Node) bool {
	all, healthy := s.otherVoters(server)
	return healthy == all
}

// dispensable reports whether the other voters have a quorum among themselves.
func (s situation) dispensable(server *cluster.Node) bool {
	all, healthy := s.otherVoters(server)
	return healthy > all/2
}

// down is true of a server that etcd cannot count on. One that is joining is left to finish,
// unless it was given up: it could add itself just after it has been found absent.
func (s situation) down(server *cluster.Node) bool {
	givenUp := server.Departure != nil && server.Departure.Cause == cluster.Asked
	return !s.healthy(server) && (server.Gone || givenUp || !isJoining(server))
}

// mayJoin holds a further server back until every member is healthy and a snapshot is
// taken. The servers of a new cluster do not wait for that, since it has nothing to lose.
func (s situation) mayJoin(n *cluster.Node) bool {
	if isJoining(n) || s.SettledGeneration == 0 {
		return true
	}
	return s.sighted() && s.othersHealthy(n) && (s.safeguarded() || s.Restore != nil)
}

// nextServer is the one server that may join now. One that has begun keeps its turn.
func (s situation) nextServer() string {
	waiting := s.nodes(isJoining)
	if len(waiting) == 0 {
		waiting = s.nodes(s.waitsToJoin)
	}
	if len(waiting) == 0 {
		return ""
	}
	return waiting[0].Name
}

// waitsToJoin is false for a server that would make the number of voters even for long,
// because the one after it has no machine ready.
func (s situation) waitsToJoin(n *cluster.Node) bool {
	return isNewcomer(n) && s.running(n) &&
		(s.SettledGeneration == 0 || len(s.nodes(isVoter))%2 == 0 || len(s.nodes(isNewcomer)) > 1 || s.complete(cluster.RoleControlPlane, cluster.Installed))
}

func isNewcomer(n *cluster.Node) bool {
	return isServer(n) && n.Milestone == cluster.Installed && !n.Leaving()
}

// mayPart reports whether a server can leave etcd now. etcd admits no member while
// one is down, so such a one goes before its successor comes.
func (s situation) mayPart(server *cluster.Node) bool {
	if !s.sighted() || !s.dispensable(server) || !s.safeguarded() {
		return false
	}
	return s.down(server) ||
		s.healthy(server) && s.othersHealthy(server) && !s.some(isJoining) && (s.complete(cluster.RoleControlPlane, cluster.Joined) || s.succeedsItself(server))
}

// nextToPart is the one server that leaves etcd now, or nil.
func (s situation) nextToPart() *cluster.Node {
	parting := s.nodes(func(n *cluster.Node) bool {
		return isServer(n) && n.Departure != nil && n.Departure.Stage == cluster.Parting && len(n.UnconfirmedVolumes()) == 0 && s.mayPart(n)
	})
	if len(parting) == 0 {
		return nil
	}
	return slices.MinFunc(parting, func(a, b *cluster.Node) int { return firstIf(s.down(a), s.down(b)) })
}

// mayRestart reports whether etcd can do without a server for a while. A lone server has
// no quorum to lose, and its API pauses. Two have none to spare.
func (s situation) mayRestart(server *cluster.Node) bool {
	others, _ := s.otherVoters(server)
	// A setting that keeps a new cluster's servers from being Ready must still be mendable.
	unborn := s.SettledGeneration == 0 && !s.healthy(server) && !s.some(func(n *cluster.Node) bool { return n.Visit.Begun() })
	return s.sighted() && others != 1 && (s.othersHealthy(server) || unborn) && s.nextServer() == "" && s.nextToPart() == nil
}

// peerOf is another server on which k3s has come up and which is not known to be
// down, by choice one that stays. It is invalid if there is none.
func (s situation) peerOf(n *cluster.Node) netip.Addr {
	peers := s.nodes(func(peer *cluster.Node) bool {
		knownDown := peer.Reached(cluster.Joined) && s.Kube.Known && !s.healthy(peer)
		return isVoter(peer) && peer.Name != n.Name && s.running(peer) && !knownDown
	})
	if len(peers) == 0 {
		return netip.Addr{}
	}
	return slices.MinFunc(peers, func(a, b *cluster.Node) int { return firstIf(!a.Leaving(), !b.Leaving()) }).PrivateIP
}

// joinAddress is where a worker is to look for the cluster: the nearest balancer once every
// server's certificate names it, and otherwise a server that stays.
func (s situation) joinAddress(worker *cluster.Node) netip.Addr {
	current := worker.Setup.Join
	if balancer := s.balancerFor(worker); s.Spec.HasBalancer() && s.Spec.Distribution().JoinsByBalancer() && balancer.IsValid() {
		return balancer
	}
	staying := s.nodes(func(n *cluster.Node) bool { return isVoter(n) && !n.Leaving() })
	if len(staying) == 0 || slices.ContainsFunc(staying, func(n *cluster.Node) bool { return n.PrivateIP == current }) {
		return current
	}
	return slices.MinFunc(staying, func(a, b *cluster.Node) int { return firstIf(s.healthy(a), s.healthy(b)) }).PrivateIP
}

// reliedOn reports whether a worker that stays has yet to be pointed away from the address.
func (s situation) reliedOn(address netip.Addr) bool {
	return s.some(func(n *cluster.Node) bool {
		return !isServer(n) && n.Departure == nil && n.Setup.Join == address && s.healthy(n)
	})
}

// membershipChanging is true from when a server is ready to join, or is to go, until the control plane is whole.
func (s situation) membershipChanging() bool {
	joins := s.SettledGeneration > 0 && s.Restore == nil &&
		(s.some(s.waitsToJoin) || s.Safeguard != "" && !s.complete(cluster.RoleControlPlane, cluster.Joined))
	return s.Founded && (joins || s.some(func(n *cluster.Node) bool { return isServer(n) && n.Departure != nil }))
}
