package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	stageRancher = "Rancher"
	// askRancherEvery is how old the page's word on a registration can be.
	askRancherEvery = 5 * time.Minute
)

// AwaitsRancher reports whether the step waits for something that may yet come without a person.
func (k Key) AwaitsRancher() bool {
	return k.Action == SetUpRancher || k.Action == AwaitRancher || k.Action == AwaitRancherAgent
}

func (s situation) absorbRancher() {
	s.absorbRancherServer()
	s.LeftInRancher = slices.DeleteFunc(s.LeftInRancher, func(left cluster.RancherLeftover) bool {
		// The spec may have named the same Rancher in another way.
		return left.Generation != s.Generation || left.ID != "" && s.Registration != nil && s.Registration.ID == left.ID
	})
	switch wanted, have := s.Spec.Rancher, s.Registration; {
	case have == nil && wanted.Cluster != "":
		s.Registration = &cluster.Registration{Rancher: wanted, State: cluster.RegistrationWaiting}
	case have == nil && wanted.On():
		s.Registration = &cluster.Registration{Rancher: wanted, State: cluster.RegistrationImporting}
	case have == nil:
	case !have.Rancher.Same(wanted):
		// A removal is seen through even if the spec changes back, since Rancher may have begun it.
		have.State = cluster.RegistrationRemoving
	case have.Rancher != wanted:
		have.Rancher, have.CheckedAt = wanted, time.Time{}
	}
}

func (s situation) absorbRancherServer() {
	settings, server := s.Spec.Addons.Rancher, &s.RancherServer
	switch addresses := s.IngressIPs(); {
	case !settings.On():
		*server = cluster.RancherServer{}
	case settings.Hostname != "":
		server.Address = netip.Addr{}
	case !server.Address.IsValid() && len(addresses) > 0:
		server.Address = addresses[0]
	}
	// A restore can go back to before Rancher was there.
	if s.Kube.Known && s.Kube.Chart(cluster.RancherAddon).Name == "" {
		server.URL = ""
	}
}

func (s situation) rancherSteps() []Step {
	if !s.Founded || !s.Kube.Known {
		return nil
	}
	return append(s.rancherServerSteps(), s.registrationSteps()...)
}

func (s situation) rancherServerSteps() []Step {
	switch url := s.RancherURL(); {
	case !s.Spec.Addons.Rancher.On() || s.ServesRancher():
	case url == "" && !s.Spec.IngressBalanced() && s.complete(cluster.RoleControlPlane, cluster.Joined) && s.complete(cluster.RoleWorker, cluster.Joined):
		return []Step{step(ReportRancherNameless, "")}
	case url != "" && s.chartCurrent(cluster.RancherAddon):
		return []Step{step(SetUpRancher, url)}
	}
	return nil
}

func (s situation) registrationSteps() []Step {
	r := s.Registration
	if r == nil {
		return nil
	}
	var action Action
	switch {
	case r.State == cluster.RegistrationRemoving:
		action = Deregister
	case s.SettledGeneration == 0 && !s.complete(cluster.RoleControlPlane, cluster.Joined):
		return nil
	case r.State == cluster.RegistrationWaiting:
		action = AwaitRancher
	case r.State == cluster.RegistrationImporting:
		action = Register
	case r.State == cluster.RegistrationConnecting:
		action = AwaitRancherAgent
	case s.Now.Sub(r.CheckedAt) >= askRancherEvery:
		action = CheckRegistration
	default:
		return nil
	}
	return []Step{step(action, r.Rancher.Title())}
}

// withDeregistration keeps the record until Rancher has been told, or given up on. The machines go meanwhile, since they bill.
func (s situation) withDeregistration(deleting []Step) []Step {
	if s.Registration == nil {
		return deleting
	}
	deleting = slices.DeleteFunc(deleting, func(next Step) bool { return next.Action == Finish })
	return append(deleting, step(Deregister, s.Registration.Rancher.Title()))
}

func leftInRancher(c *cluster.Cluster) []cluster.Leftover {
	var all []cluster.Leftover
	for _, left := range c.LeftInRancher {
		all = append(all, left.Leftover)
	}
	return all
}

func (s situation) rancherStage() cluster.Stage {
	stage := cluster.Stage{Name: stageRancher}
	count := func(wanted, done bool) {
		if wanted {
			stage.Total++
		}
		if wanted && done {
			stage.Done++
		}
	}
	r := s.Registration
	count(s.Spec.Addons.Rancher.On(), s.ServesRancher())
	count(r != nil, r != nil && (r.State == cluster.RegistrationActive || r.State == cluster.RegistrationUnavailable))
	return stage
}

func (s situation) rancherWarnings() []string {
	var warnings []string
	if address := s.RancherServer.Address; address.IsValid() && s.settled() && !slices.Contains(s.IngressIPs(), address) {
		warnings = append(warnings, fmt.Sprintf("Rancher's name %s leads to an address that the ingress no longer has. "+
			"Set addons.rancher.hostname, such as to rancher.ADDRESS.sslip.io with one that it has.", s.RancherHostname()))
	}
	if r := s.Registration; r != nil && r.State == cluster.RegistrationUnavailable {
		warnings = append(warnings, r.Trouble)
	}
	for _, left := range s.LeftInRancher {
		warnings = append(warnings, "The "+left.Resource+" "+left.Name+" is left. "+left.Reason)
	}
	return warnings
}

func checkRancherEdit(ps *cluster.Problems, c *cluster.Cluster, next *cluster.Spec) {
	a, wanted := addon.Named(addon.Enabled(next), cluster.RancherAddon)
	if running, ran := first(c.Status.Addons, func(b cluster.AddonStatus) bool { return b.Name == a.Name && b.Installed }); wanted && ran && addon.Older(a.Version, running.Version) {
		ps.Addf("addons.rancher.version", "Rancher %s has run here and converted its data, so it cannot go back to %s.", running.Version, a.Version)
	}
}

func (f *forecaster) foreseeRancher(current *cluster.Cluster) {
	const resource = "registration"
	before, after := current.Spec.Rancher, f.Spec.Rancher
	if before.On() && !before.Same(after) {
		f.Changes = append(f.Changes, Change{Action: ChangeUpdate, Resource: resource, Name: f.Spec.Name, Detail: "removed from " + before.Title()})
		f.warn("The cluster leaves " + before.Title() + ", which forgets its projects and their members, and no longer lets anyone in. Workloads keep running.")
	}
	if after.On() && !before.Same(after) {
		f.create(resource, f.Spec.Name, "in "+after.Title())
		f.warn("Whoever administers " + after.Title() + " becomes cluster-admin in " + f.Spec.Name + ".")
	} else if after.On() && before != after {
		f.Changes = append(f.Changes, Change{Action: ChangeUpdate, Resource: resource, Name: f.Spec.Name, Detail: "how k3yard signs in to Rancher"})
	}
	if own := f.Spec.Addons.Rancher; own.On() && current.ServesRancher() && own.Hostname != current.Spec.Addons.Rancher.Hostname && own.Hostname != current.RancherHostname() {
		f.warn("Rancher no longer answers at " + current.RancherURL() + ". k3yard moves the agents of the clusters that it has registered; any other cluster has to be imported again.")
	}
}
