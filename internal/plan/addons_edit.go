package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

const addonResource = "add-on"

func checkAddonEdits(ps *cluster.Problems, now, next *cluster.Spec) {
	for _, a := range addon.Catalogue() {
		if before := a.Setting(&now.Addons).On(); a.Fixed != "" && before != a.Setting(&next.Addons).On() {
			ps.Addf("addons."+a.Name+".enabled", "This must stay %t: %s.", before, a.Fixed)
		}
	}
}

func switchedOff(now, next *cluster.Spec) []addon.Addon {
	return slices.DeleteFunc(addon.Enabled(now), func(a addon.Addon) bool { return a.Setting(&next.Addons).On() })
}

// uninstallsAfter lists the add-ons whose uninstall is agreed to once an edit is made.
func uninstallsAfter(c *cluster.Cluster, next *cluster.Spec) []string {
	var names []string
	for _, a := range addon.Catalogue() {
		if !a.Setting(&next.Addons).On() && (a.Setting(&c.Spec.Addons).On() || slices.Contains(c.Uninstalls, a.Name)) {
			names = append(names, a.Name)
		}
	}
	return names
}

// addonLosses are the uninstalls that need a confirmation.
func addonLosses(leaving []addon.Addon) []Change {
	var changes []Change
	for _, a := range leaving {
		if a.Loses != "" {
			changes = append(changes, Change{Action: ChangeDestroy, Resource: addonResource, Name: a.Name, Detail: "with " + a.Loses, Destructive: true})
		}
	}
	return changes
}

func (f *forecaster) foreseeAddons(now *cluster.Spec) {
	for _, a := range switchedOff(&f.Spec, now) {
		f.create(addonResource, a.Name, a.Title+" "+a.Version)
	}
	for _, a := range switchedOff(now, &f.Spec) {
		f.foreseeUninstall(a)
	}
}

func (f *forecaster) foreseeUninstall(a addon.Addon) {
	if a.Loses == "" {
		f.Changes = append(f.Changes, Change{Action: ChangeUpdate, Resource: addonResource, Name: a.Name, Detail: "uninstalled; no data is lost"})
	} else {
		f.warn("Uninstalling " + a.Title + " deletes " + a.Loses + ".")
	}
	if a.Leaves != "" {
		f.warn(a.Title + " is uninstalled. " + a.Leaves)
	}
}
