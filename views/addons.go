package views

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Addons is what Kubernetes says of a cluster's add-ons, by their names.
type Addons struct {
	Workloads map[string][]cluster.Workload
	// Logs are read only for someone who may change the cluster.
	Logs    map[string]string
	Trouble string
}

// HasAddons reports whether the tab shows the add-ons.
func (t Tab) HasAddons() bool { return t.Slug == "addons" }

func addonLook(a cluster.AddonStatus) (look, string) {
	switch a.State {
	case cluster.AddonInstalled:
		return either(a.Off, lookWarn, lookGood), "Installed"
	case cluster.AddonInstalling:
		return lookBusy, "Installing"
	case cluster.AddonUninstalling:
		return lookBusy, "Uninstalling"
	case cluster.AddonFailed:
		return lookBad, "Failed"
	default:
		return lookIdle, "Waiting"
	}
}

func addonRemark(a cluster.AddonStatus) string {
	switch {
	case a.Off && a.State != cluster.AddonUninstalling:
		return "It is switched off in the spec, but still in the cluster."
	case a.Upgrade && a.State == cluster.AddonFailed:
		return "Its upgrade has failed. Nothing has been uninstalled."
	case a.Upgrade:
		return "It is being upgraded."
	}
	return ""
}

// offersAddonRetry is false unless a block waits for a person: a job that keeps trying needs no Retry.
func (c Cluster) offersAddonRetry() bool {
	failed := slices.ContainsFunc(c.Status.Addons, func(a cluster.AddonStatus) bool { return a.State == cluster.AddonFailed })
	return failed && c.MayChange && !c.Paused && len(c.Status.Blocks) > 0
}
