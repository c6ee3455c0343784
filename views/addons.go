package views

import (
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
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

func (c Cluster) addonRemark(status cluster.AddonStatus) string {
	a, _ := addon.Named(addon.Enabled(&c.Spec), status.Name)
	awaited := slices.DeleteFunc(slices.Clone(a.Needs), func(name string) bool {
		return slices.ContainsFunc(c.Status.Addons, func(other cluster.AddonStatus) bool { return other.Name == name && other.Installed })
	})
	switch {
	case status.Off && status.State == cluster.AddonUninstalling:
		return ""
	case status.Off:
		return "The spec no longer asks for it, but it is still in the cluster. The overview says how to remove it."
	case a.HostsOnly():
		return "It is packages and kernel modules on every node, and has no job."
	case status.State == cluster.AddonWaiting && len(awaited) > 0:
		return "It waits for " + cluster.All(awaited) + "."
	case status.Upgrade && status.State == cluster.AddonFailed:
		return "Its upgrade has failed. Nothing has been uninstalled."
	case status.Upgrade:
		return "It is being upgraded."
	}
	return ""
}

// offersAddonRetry is false unless a block waits for a person: a job that keeps trying needs no Retry.
func (c Cluster) offersAddonRetry() bool {
	failed := slices.ContainsFunc(c.Status.Addons, func(a cluster.AddonStatus) bool { return a.State == cluster.AddonFailed })
	return failed && c.MayChange && !c.Paused && len(c.Status.Blocks) > 0
}
