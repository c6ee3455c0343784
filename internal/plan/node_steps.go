package plan

import (
	"cmp"
	"net/netip"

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
		case n.Leaving() && (!isJoining(n) || s.down(n)):
		case !n.Reached(cluster.Secured):
			steps = append(steps, s.nodeStep(Secure, n))
		case !n.Reached(cluster.Installed) && lent(n):
			if s.mayChangeHosts() {
				steps = append(steps, s.nodeStep(InstallOverSSH, n))
			}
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
	return exists && machine.State == cloud.Available && (n.PublicIP.IsValid() || n.Address != "") && n.PrivateIP.IsValid()
}

func (s situation) startStep(n *cluster.Node) (Step, bool) {
	start := s.nodeStep(Start, n)
	var peer netip.Addr
	if s.Founded {
		peer = s.peerOf(n)
		if start.Join = peer; !isServer(n) {
			start.Join = cmp.Or(s.joinAddress(n), peer)
		}
	}
	if s.Spec.Can().Network {
		start.Peer = peer
	}
	start.ID = s.setupID(n, start.Join)
	switch {
	case isServer(n) && s.Spec.HasBalancer() && !s.balancerAddressed():
		return start, false // Its addresses go into the servers' certificates.
	case !s.Founded || !s.MayStart(n):
		return start, s.MayStart(n)
	}
	return start, peer.IsValid() && (!isServer(n) || n.Name == s.nextServer() && s.mayJoin(n))
}

func (s situation) balancerAddressed() bool {
	balancer, exists := s.balancer()
	return exists && balancer.State == cloud.Available && s.Balancer.PublicIP.IsValid() && s.Balancer.PrivateIP.IsValid()
}
