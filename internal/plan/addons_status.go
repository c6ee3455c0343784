package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

func (s situation) reportAddons() {
	var statuses []cluster.AddonStatus
	for _, a := range s.standings() {
		if a.state == "" {
			continue
		}
		installed := a.state == cluster.AddonInstalled
		there := a.state != cluster.AddonUninstalling && (!s.Kube.Known || a.present() || a.HostsOnly())
		statuses = append(statuses, cluster.AddonStatus{
			Name: a.Name, Title: a.Title, Version: a.Version, Namespace: a.Namespace, State: a.state, Installed: installed,
			Upgrade: !installed && there && (a.earlier.Installed || a.earlier.Upgrade), Off: !a.wanted,
		})
	}
	s.Status.Addons = statuses
}

func (s situation) addonState(a standing) cluster.AddonState {
	switch {
	case a.HostsOnly():
		return s.hostsState(a)
	case !a.wanted && !s.Kube.Known:
		return a.earlier.State
	case !a.wanted && a.present() && s.mayUninstall(a.Addon):
		return cluster.AddonUninstalling
	case s.stranded(a):
		return cluster.AddonFailed
	case !a.wanted || a.seen.State == cluster.AddonUninstalling:
		return a.seen.State
	case !s.Kube.Known || !a.complete:
		return lastKnown(a)
	case a.seen.Digest != a.Digest():
		return cluster.AddonWaiting
	case a.earlier.Installed && !a.seen.Halted:
		// A finished job may be tidied away, or run again for a chart whose content has not changed.
		return cluster.AddonInstalled
	}
	return a.seen.State
}

// stranded is true if an uninstall has taken the HelmChart and left the release.
func (s situation) stranded(a standing) bool {
	return !a.wanted && !a.present() && a.earlier.Off && slices.Contains(s.Kube.Releases, a.Release())
}

// hostsState is that of an add-on that is only on the nodes.
func (s situation) hostsState(a standing) cluster.AddonState {
	switch {
	case !a.wanted:
		return ""
	case !s.anyNode(func(n cluster.Node) bool { return n.Reached(cluster.Joined) }):
		return cluster.AddonWaiting
	case s.prepared():
		return cluster.AddonInstalled
	}
	return cluster.AddonInstalling
}

func lastKnown(a standing) cluster.AddonState {
	switch earlier := a.earlier; {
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

func (s situation) addonWarnings() []string {
	if !slices.ContainsFunc(s.Status.Addons, func(a cluster.AddonStatus) bool { return a.Off }) {
		return nil
	}
	var warnings []string
	for _, a := range s.standings() {
		if s.stranded(a) {
			warnings = append(warnings, "Helm could not uninstall "+a.Title+", and part of it is still in the cluster. To see why and to finish, run: "+
				"helm uninstall "+a.Name+" --namespace "+a.Namespace)
		} else if a.present() && !a.wanted && a.state != cluster.AddonUninstalling && !s.mayUninstall(a.Addon) {
			warnings = append(warnings, leftBehind(a.Addon))
		}
	}
	return warnings
}

func leftBehind(a addon.Addon) string {
	switch {
	case a.Fixed != "":
		return a.Title + " is switched off but is in the cluster. k3yard leaves it, because " + a.Fixed + "."
	case a.Own:
		return a.Title + " is not in the spec but is in the cluster. k3yard leaves it, because an uninstall deletes " + a.Loses +
			". To uninstall it, delete the HelmChart " + a.Name + " in kube-system."
	}
	return a.Title + " is switched off but is in the cluster. k3yard leaves it, because an uninstall deletes " + a.Loses +
		". To uninstall it, switch it on and then off."
}
