package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// renewAhead is well inside the last months of a certificate, in which a start of k3s renews it.
	renewAhead = 80 * 24 * time.Hour
	// renewAtMostEvery keeps a certificate that a restart does not renew from causing a loop.
	renewAtMostEvery = 24 * time.Hour
	checkUpEvery     = 6 * time.Hour
	checkUpsAtOnce   = 4
)

// SetupFor is what a node is given with the record as it stands.
func SetupFor(c *cluster.Cluster, n *cluster.Node, join netip.Addr) cluster.Setup {
	setup := cluster.Setup{Registries: registriesDigest(c.Spec.Registries, c.Secrets)}
	if group, ok := c.Spec.GroupOf(n); ok {
		setup.Settings = c.Spec.SettingsOf(group).Digest()
	}
	if isServer(n) {
		setup.Balancers, setup.Address = cluster.ListAddresses(c.BalancerAddresses()), n.Address
		setup.APIName, _ = c.Spec.Network.API()
	} else {
		balancer, _ := c.BalancerAt(join)
		setup.Join, setup.JoinPort = join, balancer.Port
	}
	if c.Spec.Can().AddressMoves {
		// A machine that is off has none, which is no change yet.
		if setup.Address = n.Setup.Address; n.PublicIP.IsValid() {
			setup.Address = n.PublicIP.String()
		}
	}
	return setup
}

// misconfigured reports whether a node needs a restart to match the spec. A name in
// a certificate that is no longer needed does no harm.
func (s situation) misconfigured(n *cluster.Node) bool {
	if isServer(n) {
		wanted := SetupFor(s.Cluster, n, netip.Addr{})
		unnamed := slices.ContainsFunc(s.WantedBalancers(), func(b cluster.Balancer) bool { return !n.Setup.Balancers.Covers(b) })
		return n.Setup.Settings != wanted.Settings || n.Setup.Registries != wanted.Registries || n.Setup.Address != wanted.Address ||
			wanted.APIName != "" && n.Setup.APIName != wanted.APIName || unnamed && s.balancersAddressed()
	}
	return n.Setup != SetupFor(s.Cluster, n, s.joinAddress(n))
}

// stale is true of a node that stays, and is behind in its release or its configuration.
func (s situation) stale(n *cluster.Node) bool {
	return n.Reached(cluster.Started) && !departing(n) && !s.inFlux(n) && (n.Release.Compare(s.Version) < 0 || s.misconfigured(n))
}

// releaseFor is what a visit would bring the node to. A kubelet never leads an API server.
func (s situation) releaseFor(n *cluster.Node) cluster.Version {
	target := s.Version
	if !isServer(n) {
		target = oldestServerRelease(s.Cluster)
	}
	if !s.healthy(n) || target.Compare(n.Release) < 0 {
		return n.Release
	}
	return target
}

func (s situation) advanceVisits() {
	for _, n := range s.nodes(func(n *cluster.Node) bool { return n.Visit != nil }) {
		s.reviewVisit(n)
	}
	if !s.sighted() {
		return
	}
	s.bookUpkeep()
	for _, n := range s.nodes(s.wantsVisit) {
		if s.mayVisit(n) {
			s.admit(n)
		}
	}
}

// reviewVisit ends a visit that is over or has lost its purpose, and sends one back to
// work if the spec has changed under a node that does not come up.
func (s situation) reviewVisit(n *cluster.Node) {
	visit := n.Visit
	seen, _ := s.kubeNode(n.Name)
	_, open := s.Spec.Upgrades.Window.OpenSince(s.Now)
	rebooted := !visit.Reboot || seen.BootID != visit.BootID
	switch {
	case n.Gone:
		n.Visit = nil
	case visit.Stage == cluster.Checking && s.ready(n) && rebooted:
		n.Visit = nil
	case visit.Stage == cluster.Checking && s.misconfigured(n):
		visit.Stage = cluster.Working
	case visit.Begun():
	case n.Leaving(), visit.InWindow && (!open || !s.Spec.Upgrades.AppliesReboots()):
		n.Visit = nil
	case !visit.DrainOnly && !visit.Reboot && !visit.Rotate && !s.expiring(n) && visit.Release == n.Release && s.Cloud.Known && !s.misconfigured(n):
		n.Visit = nil
	}
}

func (s situation) expiring(n *cluster.Node) bool {
	expires := n.Checkup.CertificatesExpire
	return !expires.IsZero() && expires.Sub(s.Now) < renewAhead
}

// bookUpkeep asks for the restarts that no person does. It books one reboot at a time.
func (s situation) bookUpkeep() {
	opened, open := s.Spec.Upgrades.Window.OpenSince(s.Now)
	mayReboot := open && s.Spec.Upgrades.AppliesReboots() && !s.workPending() && !s.some(func(n *cluster.Node) bool { return !s.healthy(n) && !s.inFlux(n) })
	for _, n := range s.nodes(func(n *cluster.Node) bool { return n.Visit == nil && !departing(n) && s.healthy(n) }) {
		switch {
		case mayReboot && n.Checkup.RebootRequired && n.RebootBookedAt.Before(opened):
			n.Visit = &cluster.Visit{Stage: cluster.Booked, Release: n.Release, Reboot: true, InWindow: true}
			n.RebootBookedAt, mayReboot = s.Now, false
		case s.expiring(n) && s.Now.Sub(n.RestartedAt) > renewAtMostEvery:
			n.Visit = &cluster.Visit{Stage: cluster.Booked, Release: n.Release}
		}
	}
}

func (s situation) wantsVisit(n *cluster.Node) bool {
	if n.Visit != nil {
		return n.Visit.Stage == cluster.Booked && s.running(n)
	}
	return s.stale(n) && s.running(n) && (s.misconfigured(n) || s.releaseFor(n) != n.Release)
}

// mayVisit lets servers go first and one at a time, and nobody after a failure.
func (s situation) mayVisit(n *cluster.Node) bool {
	if n.Visit != nil && n.Visit.DrainOnly {
		return true
	}
	failed := s.some(func(other *cluster.Node) bool {
		return other.Visit != nil && other.Visit.Failed && !other.Visit.DrainOnly
	})
	if failed || s.outOfService(n) >= s.lane(n.Role) {
		return false
	}
	if isServer(n) {
		return s.mayRestart(n) && (n.Visit != nil || s.controlPlaneWhole())
	}
	if s.some(func(other *cluster.Node) bool { return isServer(other) && other.Visit.Begun() }) {
		return false
	}
	// A server that leaves waits for the workers that point at it, so those wait for no server.
	return s.pointsAtLeaver(n) || !s.some(func(other *cluster.Node) bool {
		return isServer(other) && (other.Visit != nil && !other.Visit.DrainOnly || n.Visit == nil && (s.stale(other) || !other.Leaving() && !s.healthy(other)))
	})
}

func (s situation) controlPlaneWhole() bool {
	return s.complete(cluster.RoleControlPlane, cluster.Started) && !s.some(func(n *cluster.Node) bool { return isServer(n) && departing(n) })
}

func (s situation) pointsAtLeaver(worker *cluster.Node) bool {
	return s.joinAddress(worker) != worker.Setup.Join &&
		s.some(func(n *cluster.Node) bool { return isServer(n) && n.Leaving() && n.PrivateIP == worker.Setup.Join })
}

// admit fixes what the visit will do. Pods outlive a restart of k3s, so only a reboot
// and a worker's upgrade drain the node, and only if there is another.
func (s situation) admit(n *cluster.Node) {
	visit := cmp.Or(n.Visit, &cluster.Visit{})
	visit.Stage, visit.Release = cluster.Cleared, n.Release
	if !visit.DrainOnly && !departing(n) && (!isServer(n) || s.controlPlaneWhole()) {
		visit.Release = s.releaseFor(n)
	}
	disruptive := visit.Reboot || !isServer(n) && visit.Release != n.Release
	if visit.DrainOnly || disruptive && (len(s.Nodes) > 1 || s.Spec.External()) {
		visit.Stage, visit.Drained = cluster.Emptying, true
	}
	n.Visit = visit
}

func (s situation) visitSteps() []Step {
	var steps []Step
	for _, n := range s.nodes(func(n *cluster.Node) bool { return n.Visit != nil }) {
		switch stage := n.Visit.Stage; {
		case stage == cluster.Emptying && s.Kube.Known:
			steps = append(steps, s.drainStep(n, n.Visit.Force))
		case stage == cluster.Working, stage == cluster.Cleared && s.sighted() && (!isServer(n) || s.mayRestart(n)):
			steps = append(steps, s.restartStep(n))
		case stage == cluster.Checking:
			steps = append(steps, s.nodeStep(AwaitHealth, n))
		}
	}
	return steps
}

func (s situation) restartStep(n *cluster.Node) Step {
	action := Restart
	if n.Visit.Reboot {
		action = Reboot
	} else if n.Visit.Release != n.Release {
		action = Upgrade
	}
	restart := s.nodeStep(action, n)
	if restart.Join = s.peerOf(n); !isServer(n) {
		restart.Join = cmp.Or(s.joinAddress(n), restart.Join)
	}
	restart.ID = s.setupID(n, restart.Join) + string(n.Visit.Release)
	return restart
}

// setupID makes a step another one when its configuration changes, so that an attempt that hangs on the old one ends.
func (s situation) setupID(n *cluster.Node, join netip.Addr) string {
	setup := SetupFor(s.Cluster, n, join)
	return fmt.Sprint(setup.Settings, setup.Registries, setup.Join, setup.JoinPort, setup.APIName)
}

// checkUpSteps ask the machines for what Kubernetes does not show.
func (s situation) checkUpSteps() []Step {
	due := s.Now.Add(-checkUpEvery)
	if opened, open := s.Spec.Upgrades.Window.OpenSince(s.Now); open && opened.After(due) {
		due = opened
	}
	var steps []Step
	for _, n := range s.nodes(func(n *cluster.Node) bool {
		return n.Reached(cluster.Joined) && (n.Checkup.At.Before(due) || isServer(n) && n.Checkup.At.Before(s.Since))
	}) {
		if !n.Leaving() && !n.Visit.Begun() && s.running(n) && len(steps) < checkUpsAtOnce {
			steps = append(steps, s.nodeStep(CheckUp, n))
		}
	}
	return steps
}

// Restarted records that k3s is up again on a visited node.
func Restarted(n *cluster.Node, release cluster.Version, setup cluster.Setup, now time.Time) {
	n.Release, n.Setup, n.RestartedAt = release, setup, now
	if n.Visit.Begun() {
		n.Visit.Stage = cluster.Checking
	}
}
