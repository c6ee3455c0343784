package plan

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// nodeSteps takes each running machine as far as it can go, whatever the others do.
func (s situation) nodeSteps() []Step {
	steps := slices.Concat(s.natSteps(), s.keySteps())
	if !s.connected() {
		return steps
	}
	for i := range s.Nodes {
		if n := &s.Nodes[i]; !n.Discarded && s.running(n) {
			if next, ok := s.nextOn(n); ok {
				steps = append(steps, next)
			}
		}
	}
	return steps
}

func (s situation) nextOn(n *cluster.Node) (Step, bool) {
	switch {
	case n.OnWindows():
		return s.nextOnWindows(n)
	case n.Reached(cluster.Started):
		return s.finishingStep(n)
	case n.Leaving() && (!isJoining(n) || s.down(n)):
		return Step{}, false
	case n.Autoscaled:
		return s.nodeStep(Adopt, n), true
	case !n.Reached(cluster.Secured):
		return s.nodeStep(Secure, n), true
	case !n.Reached(cluster.Installed) && lent(n):
		return s.nodeStep(InstallOverSSH, n), s.mayChangeHosts()
	case !n.Reached(cluster.Installed):
		return s.nodeStep(Install, n), true
	}
	if prepare, needed := s.preparationStep(n); needed {
		return prepare, true
	}
	start, ok := s.startStep(n)
	return start, ok && s.shielded(n)
}

// keySteps are taken even in a paused cluster: pausing must not prolong anyone's access.
func (s situation) keySteps() []Step {
	var steps []Step
	for _, n := range s.members() {
		if s.keysOutdated(n) && !s.inFlux(n) {
			steps = append(steps, s.nodeStep(SetSSHKeys, n))
		}
	}
	return steps
}

func (s situation) keysOutdated(n *cluster.Node) bool {
	return n.Reached(cluster.Installed) && !n.OnWindows() && !n.Discarded && s.running(n) && n.KeysDigest != s.Spec.KeysDigest()
}

// running trusts the last listing even when that is in doubt: at worst, SSH fails.
func (s situation) running(n *cluster.Node) bool {
	machine, exists := s.machine(n)
	return exists && machine.State == cloud.Available && (n.PublicIP.IsValid() || n.Address != "" || s.private(n)) && n.PrivateIP.IsValid()
}

func (s situation) startStep(n *cluster.Node) (Step, bool) {
	if s.Spec.External() {
		return s.joinStep(n), true
	}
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
	case isServer(n) && !s.balancersAddressed():
		return start, false // Their addresses go into the servers' certificates.
	case !s.Founded || !s.MayStart(n):
		return start, s.MayStart(n)
	}
	return start, peer.IsValid() && (!isServer(n) || n.Name == s.nextServer() && s.mayJoin(n))
}
