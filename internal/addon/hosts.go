package addon

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// cephClient is what a node needs to map RBD images and to mount CephFS.
var cephClient = cluster.HostNeeds{
	Packages: []cluster.Package{{Deb: "ceph-common", RPM: "ceph-common"}},
	Modules:  []string{"rbd", "ceph"},
}

// HostNeeds is all that the spec's add-ons need on every node.
func HostNeeds(spec *cluster.Spec) cluster.HostNeeds {
	var all cluster.HostNeeds
	add := func(needs cluster.HostNeeds) {
		all.Packages = union(all.Packages, needs.Packages)
		all.Modules = union(all.Modules, needs.Modules)
		all.Services = union(all.Services, needs.Services)
	}
	if spec.Addons.CephClient.On() {
		add(cephClient)
	}
	for _, a := range Enabled(spec) {
		add(a.Host)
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
