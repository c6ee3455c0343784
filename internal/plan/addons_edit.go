package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

const addonResource = "add-on"

func checkAddonEdits(ps *cluster.Problems, c *cluster.Cluster, next *cluster.Spec) {
	for _, a := range addon.Catalogue() {
		if before := a.Wanted(&c.Spec); a.Fixed != "" && before != a.Wanted(next) {
			ps.Addf("addons."+a.Name+".enabled", "This must stay %t: %s.", before, a.Fixed)
		}
	}
	// The status also has those that are still being uninstalled.
	releases := map[string]string{}
	for _, a := range addon.Enabled(&c.Spec) {
		releases[a.Name] = a.Namespace
	}
	for _, status := range c.Status.Addons {
		releases[status.Name] = status.Namespace
	}
	for _, a := range addon.Enabled(next) {
		if before := releases[a.Name]; a.Own && before != "" && before != a.Namespace {
			ps.Addf(addon.PathOf(next, a.Name)+".namespace", "Helm has its release of %s in %s, and cannot move it. "+
				"Give it another name, or take it out of the spec first.", a.Name, before)
		}
	}
}

func switchedOff(now, next *cluster.Spec) []addon.Addon {
	staying := addon.Enabled(next)
	return slices.DeleteFunc(addon.Enabled(now), func(a addon.Addon) bool {
		_, stays := addon.Named(staying, a.Name)
		return stays
	})
}

// uninstallsAfter lists the add-ons whose uninstall is agreed to once an edit is made.
func uninstallsAfter(c *cluster.Cluster, next *cluster.Spec) []string {
	wanted := addon.Enabled(next)
	names := slices.DeleteFunc(slices.Clone(c.Uninstalls), func(name string) bool {
		_, isBack := addon.Named(wanted, name)
		return isBack
	})
	for _, a := range switchedOff(&c.Spec, next) {
		names = union(names, []string{a.Name})
	}
	return names
}

// addonLosses are the uninstalls and upgrades that need a confirmation.
func addonLosses(now, next *cluster.Spec) []Change {
	var changes []Change
	wanted := addon.Enabled(next)
	for _, earlier := range addon.Enabled(now) {
		detail := "with " + earlier.Loses
		if a, stays := addon.Named(wanted, earlier.Name); stays {
			earlier.Loses = a.Replaces(earlier)
			detail = "its upgrade deletes " + earlier.Loses
		}
		if earlier.Loses != "" {
			changes = append(changes, Change{Action: ChangeDestroy, Resource: addonResource, Name: earlier.Name, Detail: detail, Destructive: true})
		}
	}
	return changes
}

func (f *forecaster) foreseeAddons(now *cluster.Spec) {
	before := addon.Enabled(now)
	for _, a := range addon.Enabled(&f.Spec) {
		if earlier, had := addon.Named(before, a.Name); !had {
			f.create(addonResource, a.Name, a.Label())
		} else if detail := upgradeDetail(earlier, a, now, &f.Spec); detail != "" {
			f.Changes = append(f.Changes, Change{Action: ChangeUpdate, Resource: addonResource, Name: a.Name, Detail: detail})
		}
	}
	for _, a := range switchedOff(now, &f.Spec) {
		f.foreseeUninstall(a)
	}
	f.Warnings = append(f.Warnings, addon.Warnings(&f.Spec)...)
}

// upgradeDetail is empty if the edit leaves what the spec says of the add-on as it is.
func upgradeDetail(earlier, a addon.Addon, now, next *cluster.Spec) string {
	// The same spec for both, but for its add-ons: other changes have lines of their own.
	before := *next
	before.Addons = now.Addons
	switch {
	case earlier.Version != a.Version && earlier.Version != "" && a.Version != "":
		return "from " + earlier.Version + " to " + a.Version
	case earlier.Render(addon.Inputs{Spec: before}).Digest() != a.Render(addon.Inputs{Spec: *next}).Digest():
		return "upgraded with what the spec now gives it"
	}
	return ""
}

func (f *forecaster) foreseeUninstall(a addon.Addon) {
	outcome := "uninstalled"
	if a.HostsOnly() {
		outcome = "switched off"
	}
	if a.Loses == "" {
		f.Changes = append(f.Changes, Change{Action: ChangeUpdate, Resource: addonResource, Name: a.Name, Detail: outcome + "; no data is lost"})
	} else {
		f.warn("Uninstalling " + a.Title + " deletes " + a.Loses + ".")
	}
	if a.Leaves != "" {
		f.warn(a.Title + " is " + outcome + ". " + a.Leaves)
	}
}
