package addon

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Check finds the problems of a spec's add-ons that take the catalogue. The spec has its defaults.
func Check(spec *cluster.Spec) cluster.Problems {
	var ps cluster.Problems
	if count := len(spec.Addons.Charts) + len(spec.Addons.Manifests); count > MaxOwn {
		ps.Addf("addons", "There are %d charts and manifests; the most is %d.", count, MaxOwn)
		return ps
	}
	checkOwn(&ps, spec)
	checkChosenVersions(&ps, spec)
	all := Of(spec)
	for _, a := range Entries() {
		if a.Wanted(spec) {
			a.checkEntry(&ps, spec, all)
		}
	}
	for _, o := range spec.Addons.Overridable() {
		values, err := readValues(string(o.Values))
		if err != nil {
			ps.Addf(o.Path+".values", "%s", err)
		} else if a, known := Named(all, o.Name); known {
			for _, refusal := range a.refusals(values) {
				ps.Addf(o.Path+".values", "%s", refusal)
			}
		}
	}
	return ps
}

func (a Addon) checkEntry(ps *cluster.Problems, spec *cluster.Spec, all []Addon) {
	// The checks of the network, the ingress and the pools say what those that follow them need.
	for _, name := range a.Needs {
		if need, _ := Named(all, name); !need.Wanted(spec) && name != traefikName && (a.Setting != nil || a.Name == cluster.Issuer) {
			ps.Addf("addons."+a.Name+".enabled", "This needs %s. Switch that on, or this off.", name)
		}
	}
	if i := slices.Index(spec.Namespaces, a.Namespace); i >= 0 && a.Namespace != systemNamespace && a.Name != certManager {
		ps.Addf(place("namespaces", i), "%s belongs to the add-on %s. Choose another name.", a.Namespace, a.Name)
	}
	if a.check != nil {
		a.check(spec, ps)
	}
}
