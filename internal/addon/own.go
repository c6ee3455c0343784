package addon

import (
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// ownLoses is all that can be said of what k3yard has not chosen.
const ownLoses = "all that it installed, any volume claims and custom resources included"

// own lists the spec's charts, then its manifests.
func own(spec *cluster.Spec) []Addon {
	var all []Addon
	add := func(a Addon) {
		a.Title, a.Own, a.Loses, a.follows = a.Name, true, ownLoses, func(*cluster.Spec) bool { return true }
		// Any of them may be the pods' network, without which only a bootstrap job runs.
		a.Bootstrap = spec.Plugin() == cluster.NoPlugin
		all = append(all, a)
	}
	for _, c := range spec.Addons.Charts {
		add(Addon{Name: c.Name, Repo: c.Repo, Chart: c.Chart, Version: c.Version, Namespace: c.Namespace, Needs: c.Needs})
	}
	for _, m := range spec.Addons.Manifests {
		// Its release is kept where members cannot change it, and its objects can be anywhere.
		add(Addon{Name: m.Name, Namespace: systemNamespace, Needs: m.Needs, manifest: &m, warnings: func(*cluster.Spec) []string { return manifestWarnings(&m) }})
	}
	return all
}

// Former is a chart or manifest of the user's that is in the cluster, and no longer in the spec.
func Former(seen cluster.KubeChart) Addon {
	return Addon{
		Name: seen.Name, Title: seen.Name, Version: seen.Version, Namespace: seen.Namespace, Own: true, Loses: ownLoses,
		Needs: strings.FieldsFunc(seen.Needs, func(r rune) bool { return r == ',' }),
	}
}

// Replaces names the data that is deleted when the add-on takes the place of an earlier one of its name, to follow "deletes".
func (a Addon) Replaces(earlier Addon) string {
	switch {
	case a.manifest != nil && earlier.manifest != nil:
		return cluster.All(droppedData(earlier.manifest, a.manifest))
	case a.Own && chartName(a.Chart) != chartName(earlier.Chart):
		return earlier.Loses
	}
	return ""
}

// chartName is the same wherever a chart is fetched from.
func chartName(chart string) string { return chart[strings.LastIndexByte(chart, '/')+1:] }
