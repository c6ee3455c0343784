// Package addon is the catalogue of add-ons, at pinned versions, and renders
// them and the user's own as Helm charts for k3s's Helm controller.
package addon

import (
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The Kubernetes minors that every pinned add-on supports. The cloud controller sets both.
const (
	OldestMinor = 33
	NewestMinor = 36
)

const systemNamespace = "kube-system"

// Addon is one entry of the catalogue, or a chart or manifest of the user's.
type Addon struct {
	// Name is its key in the spec, where its overrides are, and the name of its Helm release.
	Name    string
	Title   string
	Summary string

	// Without a Chart, k3yard packs one, whose values are its objects by name.
	Repo, Chart, Version string
	// Namespace has its release. It is empty for an entry that has only Host.
	Namespace string
	// Bootstrap installs it from a server, before any node is initialised or Ready.
	Bootstrap bool
	// NeedsToken says that it reads the cloud's token from a Secret.
	NeedsToken bool
	// Needs names the add-ons that are installed before it and uninstalled after it. They have to be on.
	Needs []string
	// Host has to be on every node first.
	Host cluster.HostNeeds
	// Reserved are the values that cannot be overridden.
	Reserved []Reserved
	// Loses names the data that an uninstall deletes, to follow "deletes". It is empty if there is none.
	Loses string
	// Leaves says in whole sentences what stops or stays behind after an uninstall, if that needs saying.
	Leaves string
	// Fixed says why it cannot be switched on or off once a cluster exists. It is empty if it can.
	Fixed string
	// Own is true for a chart or manifest of the user's.
	Own bool

	// Setting points at its switch in a spec. An entry without one has follows instead.
	Setting func(*cluster.Addons) *cluster.Addon
	follows func(*cluster.Spec) bool

	// The rest is optional.
	values func(Inputs) any
	// chosen is the version that a spec names in place of the pinned one.
	chosen func(*cluster.Addons) string
	// secret takes the place of the Secret hcloud. Only it may hold user data.
	secret func(Inputs) Secret
	// manifest is the user's, and takes the place of values.
	manifest *cluster.OwnManifest
	// check finds what is wrong with a spec that wants it.
	check func(*cluster.Spec, *cluster.Problems)
	// warnings are for the preview of a spec that wants it.
	warnings func(*cluster.Spec) []string
}

// Reserved is a value that k3yard relies on.
type Reserved struct {
	// Path is the keys that lead to it. All that is below it is reserved too.
	Path []string
	// Why follows "because".
	Why string
}

// typed lets an entry have its own type of values.
func typed[T any](values func(Inputs) T) func(Inputs) any {
	return func(in Inputs) any { return values(in) }
}

// Wanted reports whether a spec asks for the add-on.
func (a Addon) Wanted(spec *cluster.Spec) bool {
	if a.Setting != nil {
		return a.Setting(&spec.Addons).On()
	}
	return a.follows != nil && a.follows(spec)
}

// HostsOnly reports whether the entry puts nothing into Kubernetes.
func (a Addon) HostsOnly() bool { return a.Namespace == "" && !a.Own }

// Label is its title, with its version if it has one.
func (a Addon) Label() string { return strings.TrimSpace(a.Title + " " + a.Version) }

// Release names what Helm makes of it.
func (a Addon) Release() cluster.Release {
	return cluster.Release{Namespace: a.Namespace, Name: a.Name}
}

// Warnings are what a preview says of the add-ons that a spec asks for.
func Warnings(spec *cluster.Spec) []string {
	var all []string
	for _, a := range Enabled(spec) {
		if a.warnings != nil {
			all = append(all, a.warnings(spec)...)
		}
	}
	return all
}

// Enabled lists the add-ons that a spec asks for, each after those that it needs.
func Enabled(spec *cluster.Spec) []Addon {
	return slices.DeleteFunc(Of(spec), func(a Addon) bool { return !a.Wanted(spec) })
}

// Of lists the catalogue's entries, wanted or not, and the spec's own, each after those that it needs.
func Of(spec *cluster.Spec) []Addon {
	return inOrder(slices.Concat(withChosenVersions(Entries(), spec), own(spec)))
}

// inOrder moves nothing further than it has to. It ends on a cycle too, which Check refuses.
func inOrder(addons []Addon) []Addon {
	var ordered []Addon
	met := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		a, known := Named(addons, name)
		if !known || met[name] {
			return
		}
		met[name] = true
		for _, need := range a.Needs {
			visit(need)
		}
		ordered = append(ordered, a)
	}
	for _, a := range addons {
		visit(a.Name)
	}
	return ordered
}

// Named finds an add-on in a list.
func Named(addons []Addon, name string) (Addon, bool) {
	if i := slices.IndexFunc(addons, func(a Addon) bool { return a.Name == name }); i >= 0 {
		return addons[i], true
	}
	return Addon{}, false
}
