package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// addonInputs is false until the cluster's network is known.
func (s situation) addonInputs() (addon.Inputs, bool) {
	network, ok := s.base(cloud.Network)
	return addon.Inputs{
		ClusterID: s.ID, PodRange: s.Spec.Network.Pods, Location: s.Home, NetworkID: network.ID, Endpoint: s.Observation.Endpoint, Token: s.Token,
		Spec: s.Spec, Ingress: s.IngressEntries(), Revisions: s.Cluster.Secrets,
	}, ok || !s.Spec.Can().Network
}

func (s situation) wants(a addon.Addon) bool { return a.Wanted(&s.Spec) }

func (s situation) addonSteps() []Step {
	var steps []Step
	for _, a := range addon.Catalogue() {
		if next, needed := s.addonStep(a); needed {
			steps = append(steps, next)
		}
	}
	return steps
}

func (s situation) addonStep(a addon.Addon) (next Step, needed bool) {
	seen := s.Kube.Chart(a.Name)
	inputs, complete := s.addonInputs()
	switch {
	case seen.State == cluster.AddonUninstalling:
		return Step{Key: Key{Action: AwaitAddonGone, Subject: a.Name}, Chart: addon.Chart{Addon: a}}, true
	case !s.wants(a):
		return step(RemoveAddon, a.Name), seen.Name != "" && s.mayUninstall(a)
	case !complete:
		return next, false
	}
	next = Step{Key: Key{Subject: a.Name}, Chart: a.Render(inputs)}
	switch {
	case seen.Digest != next.Chart.Digest() || !seen.Aborts || seen.Halted && seen.Retries != s.Retries:
		next.Action = ApplyAddon
	case seen.Halted:
		next.Action = ReportAddonFailed
	case seen.State != cluster.AddonInstalled && !s.settled():
		next.Action = AwaitAddon
	default:
		return next, false
	}
	return next, true
}

// mayUninstall needs an edit's consent for whatever would lose data. A restore can bring back a chart that has none.
func (s situation) mayUninstall(a addon.Addon) bool {
	return a.Fixed == "" && (a.Loses == "" || slices.Contains(s.Uninstalls, a.Name))
}

// absorbUninstalls spends a consent once its chart is gone.
func (s situation) absorbUninstalls() {
	s.Uninstalls = slices.DeleteFunc(s.Uninstalls, func(name string) bool { return s.Kube.Chart(name).Name == "" })
}

func (s situation) reportAddons() {
	before := s.Status.Addons
	s.Status.Addons = nil
	for _, a := range addon.Catalogue() {
		var earlier cluster.AddonStatus
		if i := slices.IndexFunc(before, func(b cluster.AddonStatus) bool { return b.Name == a.Name }); i >= 0 {
			earlier = before[i]
		}
		if state := s.addonState(a, earlier); state != "" {
			installed := state == cluster.AddonInstalled
			present := state != cluster.AddonUninstalling && (!s.Kube.Known || s.Kube.Chart(a.Name).Name != "")
			s.Status.Addons = append(s.Status.Addons, cluster.AddonStatus{
				Name: a.Name, Title: a.Title, Version: a.Version, State: state, Installed: installed,
				Upgrade: !installed && present && (earlier.Installed || earlier.Upgrade), Off: !s.wants(a),
			})
		}
	}
}

// addonState is empty for an add-on that is neither wanted nor there.
func (s situation) addonState(a addon.Addon, earlier cluster.AddonStatus) cluster.AddonState {
	seen := s.Kube.Chart(a.Name)
	inputs, complete := s.addonInputs()
	switch {
	case !s.wants(a) && !s.Kube.Known:
		return earlier.State
	case !s.wants(a) && seen.Name != "" && s.mayUninstall(a):
		return cluster.AddonUninstalling
	case !s.wants(a) || seen.State == cluster.AddonUninstalling:
		return seen.State
	case !s.Kube.Known || !complete:
		return lastKnown(a, earlier)
	case seen.Digest != a.Render(inputs).Digest():
		return cluster.AddonWaiting
	case earlier.Installed && !seen.Halted:
		// A finished job may be tidied away, or run again for a chart whose content has not changed.
		return cluster.AddonInstalled
	}
	return seen.State
}

func lastKnown(a addon.Addon, earlier cluster.AddonStatus) cluster.AddonState {
	switch {
	case earlier.Version == a.Version && earlier.Installed:
		return cluster.AddonInstalled
	case earlier.Version == a.Version && earlier.State != "":
		return earlier.State
	}
	return cluster.AddonWaiting
}

// addonFaults leave out an upgrade under way, during which the earlier version runs.
func (s situation) addonFaults() []string {
	var faults []string
	for _, a := range s.Status.Addons {
		switch {
		case a.Off || a.Installed:
		case !a.Upgrade:
			faults = append(faults, a.Title+" is not installed.")
		case a.State == cluster.AddonFailed:
			faults = append(faults, "The upgrade of "+a.Title+" has failed.")
		}
	}
	return faults
}

func (s situation) addonWarnings(catalogue []addon.Addon) []string {
	var warnings []string
	for _, a := range catalogue {
		left := slices.ContainsFunc(s.Status.Addons, func(b cluster.AddonStatus) bool {
			return b.Name == a.Name && b.Off && b.State != cluster.AddonUninstalling
		})
		switch {
		case !left || s.mayUninstall(a):
		case a.Fixed != "":
			warnings = append(warnings, a.Title+" is switched off but is in the cluster. k3yard leaves it, because "+a.Fixed+".")
		default:
			warnings = append(warnings, a.Title+" is switched off but is in the cluster. k3yard leaves it, because an uninstall deletes "+
				a.Loses+". To uninstall it, switch it on and then off.")
		}
	}
	return warnings
}
