package addon

import (
	"slices"
	"sync"

	"github.com/k3yard/k3yard/internal/cluster"
)

func cephClientEntry() Addon {
	return Addon{
		Name: cluster.CephClient, Title: "Ceph client", Summary: "Puts what mounts RBD images and CephFS on every node.",
		Host:    cluster.HostNeeds{Packages: []cluster.Package{{Deb: "ceph-common", RPM: "ceph-common"}}, Modules: []string{"rbd", "ceph"}},
		Leaves:  "Its packages and kernel modules stay on the nodes that have them.",
		Setting: func(a *cluster.Addons) *cluster.Addon { return &a.CephClient },
	}
}

// HostNeeds is all that the spec's add-ons need on every node.
func HostNeeds(spec *cluster.Spec) cluster.HostNeeds {
	var all cluster.HostNeeds
	for _, a := range needyEntries() {
		if !a.Wanted(spec) {
			continue
		}
		all.Packages = union(all.Packages, a.Host.Packages)
		all.Modules = union(all.Modules, a.Host.Modules)
		all.Services = union(all.Services, a.Host.Services)
	}
	return all
}

// UsesHosts reports whether the add-on has to wait until the nodes have their HostNeeds.
func (a Addon) UsesHosts() bool {
	return len(a.Host.Packages)+len(a.Host.Modules)+len(a.Host.Services) > 0 || slices.Contains(a.Needs, cluster.CephClient)
}

func union[T comparable](have, more []T) []T {
	for _, item := range more {
		if !slices.Contains(have, item) {
			have = append(have, item)
		}
	}
	return have
}

// needyEntries ask something of a host, as a spec's own add-ons cannot. The planner goes through them for each node.
var needyEntries = sync.OnceValue(func() []Addon {
	return slices.DeleteFunc(inOrder(Entries()), func(a Addon) bool { return len(a.Host.Packages)+len(a.Host.Modules)+len(a.Host.Services) == 0 })
})
