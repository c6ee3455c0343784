package plan

import (
	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

// NeedsOf is all that a group's machines have to have: the spec's packages, and what its add-ons ask for.
func NeedsOf(spec *cluster.Spec, group cluster.Group) cluster.HostNeeds {
	needs := addon.HostNeeds(spec)
	for _, name := range spec.PreparationOf(group).Packages {
		needs.Packages = append(needs.Packages, cluster.Package{Deb: name, RPM: name})
	}
	return needs
}

// preparationOf is empty for a node that has outlasted its pool.
func (s situation) preparationOf(n *cluster.Node) cluster.Preparation {
	if group, ok := s.Spec.GroupOf(n); ok {
		return s.Spec.PreparationOf(group)
	}
	return cluster.Preparation{}
}

// provideStep is false if the node has all that it needs.
func (s situation) provideStep(n *cluster.Node) (Step, bool) {
	group, ok := s.Spec.GroupOf(n)
	if !ok || n.OnWindows() {
		return Step{}, false
	}
	needs := NeedsOf(&s.Spec, group)
	if len(needs.Packages)+len(needs.Modules)+len(needs.Services) == 0 {
		return Step{}, false
	}
	provide := s.nodeStep(Provide, n)
	provide.ID = digest(needs)
	return provide, n.Provided != provide.ID
}

// preparationStep is what a machine with k3s installed has yet to do before that starts.
func (s situation) preparationStep(n *cluster.Node) (Step, bool) {
	if n.HasRun() {
		return Step{}, false
	}
	if provide, needed := s.provideStep(n); needed {
		return provide, true
	}
	commands, run := s.preparationOf(n).Before, s.nodeStep(RunBefore, n)
	run.ID = digest(commands)
	return run, len(commands) > 0 && n.RanBefore != run.ID
}

// finishingStep is what a node on which k3s is up has yet to be given. One that is broken is left until it is not.
func (s situation) finishingStep(n *cluster.Node) (Step, bool) {
	if n.Leaving() || n.Visit.Begun() || s.Restore.Underway() || n.Reached(cluster.Joined) && !s.healthy(n) && s.Kube.Known {
		return Step{}, false
	}
	if provide, needed := s.provideStep(n); needed || !n.OwesAfter {
		return provide, needed
	}
	run := s.nodeStep(RunAfter, n)
	run.ID = digest(s.preparationOf(n).After)
	return run, true
}

// absorbPreparation keeps commands that an edit adds from running on the machines that are in service already.
func (s situation) absorbPreparation(n *cluster.Node) {
	n.OwesAfter = (n.OwesAfter || !n.HasRun()) && len(s.preparationOf(n).After) > 0
}

// prepared reports whether the nodes have what the add-ons need of them. An autoscaled one brings that along.
func (s situation) prepared() bool {
	return !s.some(func(n *cluster.Node) bool {
		next, needed := s.finishingStep(n)
		return needed && next.Action == Provide && n.Reached(cluster.Started) && !n.Autoscaled && s.running(n)
	})
}

// registriesDigest is empty for a spec that leaves k3s's registries alone.
func registriesDigest(registries cluster.Registries, revisions cluster.SecretRevisions) string {
	if len(registries.Mirrors) == 0 && !registries.Shared() {
		return ""
	}
	parts := []string{digest(registries)}
	for _, mirror := range registries.Mirrors {
		parts = append(parts, revisions[mirror.PasswordSecret])
	}
	return digest(parts)
}
