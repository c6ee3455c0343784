package plan

import (
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// nodeSteps takes each running machine as far as it can go, whatever the others do.
func (s situation) nodeSteps() []Step {
	var steps []Step
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if s.keysOutdated(n) {
			steps = append(steps, s.nodeStep(SetSSHKeys, n))
		}
		switch {
		case n.Discarded || n.Reached(cluster.Started) || !s.running(n):
		case !n.Reached(cluster.Secured):
			steps = append(steps, s.nodeStep(Secure, n))
		case !n.Reached(cluster.Installed):
			steps = append(steps, s.nodeStep(Install, n))
		default:
			if start, ok := s.startStep(n); ok && s.shielded(n) {
				steps = append(steps, start)
			}
		}
	}
	return steps
}

// keySteps are taken even in a paused cluster: pausing must not prolong anyone's access.
func (s situation) keySteps() []Step {
	var steps []Step
	for i := range s.Nodes {
		if n := &s.Nodes[i]; s.keysOutdated(n) {
			steps = append(steps, s.nodeStep(SetSSHKeys, n))
		}
	}
	return steps
}

func (s situation) keysOutdated(n *cluster.Node) bool {
	return n.Reached(cluster.Installed) && !n.Discarded && s.running(n) && n.KeysDigest != s.Spec.KeysDigest()
}

// running trusts the last listing even when that is in doubt: at worst, SSH fails.
func (s situation) running(n *cluster.Node) bool {
	machine, exists := s.machine(n)
	return exists && machine.State == cloud.Available && n.PublicIP.IsValid() && n.PrivateIP.IsValid()
}

func (s situation) startStep(n *cluster.Node) (Step, bool) {
	start := s.nodeStep(Start, n)
	if s.Spec.HasBalancer() && !s.balancerAddressed() {
		return start, false // Its addresses go into the servers' certificates.
	}
	if !s.Founded {
		return start, n.Name == s.Founder
	}
	start.Peer = s.healthyPeer()
	start.Join = start.Peer
	if n.Role == cluster.RoleWorker && s.Spec.HasBalancer() {
		start.Join = s.Balancer.PrivateIP
	}
	return start, start.Peer.IsValid() && (n.Role == cluster.RoleWorker || n.Name == s.nextServer())
}

func (s situation) balancerAddressed() bool {
	_, exists := s.balancer()
	return exists && s.Balancer.PublicIP.IsValid() && s.Balancer.PrivateIP.IsValid()
}

// healthyPeer is a server on which k3s has come up, and which is not known to be down.
func (s situation) healthyPeer() netip.Addr {
	servers := slices.DeleteFunc(s.RunningServers(), func(n cluster.Node) bool {
		return !s.running(&n) || n.Reached(cluster.Joined) && s.Kube.Known && !s.ready(&n)
	})
	if len(servers) == 0 {
		return netip.Addr{}
	}
	return servers[0].PrivateIP
}

// nextServer is the one server that may join now. One that has begun keeps its
// turn, since it may be an etcd learner already, and etcd allows only one.
func (s situation) nextServer() string {
	next := ""
	for _, n := range s.Members(cluster.ControlPool) {
		switch n.Milestone {
		case cluster.Configured:
			return n.Name
		case cluster.Installed:
			if next == "" && s.running(&n) {
				next = n.Name
			}
		}
	}
	return next
}
