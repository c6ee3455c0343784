package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const driftKept = 10

// drift lists how the firewall, the balancers and the NAT machine differ from what k3yard last made of them.
// While an edit is applied, its own changes cannot be told from others'.
func (s situation) drift() []string {
	if !s.Spec.Can().Network || s.Deletion != nil || s.SettledGeneration != s.Generation {
		return nil
	}
	var found []string
	firewall, exists := s.base(cloud.Firewall)
	switch {
	case !exists:
		found = append(found, "The firewall is gone.")
	case !sameRules(firewall.Rules, Rules(s.Cluster)):
		found = append(found, "The firewall's rules were changed.")
	}
	for _, n := range s.members() {
		if exists && !n.Discarded && (n.Reached(cluster.Started) || isNAT(n)) && s.running(n) && !s.shielded(n) {
			found = append(found, "The firewall does not cover "+s.ShortName(n.Name)+".")
		}
	}
	for _, b := range s.WantedBalancers() {
		balancer, exists := s.balancer(b)
		if !exists {
			found = append(found, "The "+s.balancerTitle(b)+" is gone.")
		}
		for _, fault := range balancer.Faults {
			found = append(found, "The "+s.balancerTitle(b)+" was changed: "+fault+".")
		}
	}
	return append(found, s.natDrift()...)
}

func (s situation) natDrift() []string {
	if s.NAT == nil || s.NAT.Discarded || !s.NAT.Reached(cluster.Installed) {
		return nil
	}
	route, _ := s.defaultRoute()
	switch machine, exists := s.machine(s.NAT); {
	case !exists:
		return []string{"The NAT machine is gone."}
	case machine.State == cloud.Off:
		return []string{"The NAT machine was switched off."}
	case route.Gateway != s.NAT.PrivateIP:
		return []string{"The network's route through the NAT machine was changed."}
	}
	return nil
}

// reportDrift keeps what was mended too, since mending is usually quicker than anyone looks.
func (s situation) reportDrift() {
	found := s.drift()
	var history []cluster.Drift
	for _, drift := range s.Status.Drift {
		if i := slices.Index(found, drift.What); drift.MendedAt.IsZero() && i >= 0 {
			found = slices.Delete(found, i, i+1)
		} else if drift.MendedAt.IsZero() {
			drift.MendedAt = s.Now
		}
		history = append(history, drift)
	}
	for _, what := range found {
		history = append(history, cluster.Drift{What: what, SeenAt: s.Now})
	}
	surplus := len(history) - driftKept
	s.Status.Drift = slices.DeleteFunc(history, func(drift cluster.Drift) bool {
		surplus--
		return surplus >= 0 && !drift.MendedAt.IsZero()
	})
}
