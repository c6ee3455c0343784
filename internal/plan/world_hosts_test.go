package plan_test

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// inventory is a catalogue of that many fit hosts, named h1 and up.
func inventory(count int) *cluster.Catalogue {
	catalogue := &cluster.Catalogue{}
	for i := range byte(count) {
		name := fmt.Sprint("h", i+1)
		catalogue.Hosts = append(catalogue.Hosts, cluster.HostOffer{
			Name: name, Hostname: name, Address: name + ".example", Arch: cluster.ArchX86, MemoryGB: 4,
			IPv4: netip.AddrFrom4([4]byte{192, 168, 1, i + 1}), IPv6: netip.MustParseAddr(fmt.Sprint("fd11::", i+1)),
		})
	}
	return catalogue
}

func (w *world) offer(name string) *cluster.HostOffer {
	return &w.catalogue.Hosts[slices.IndexFunc(w.catalogue.Hosts, func(h cluster.HostOffer) bool { return h.Name == name })]
}

// claim lends a host that passes its checks. One that was forgotten has been installed anew by then.
func (w *world) claim(n *cluster.Node) {
	offer := w.offer(n.Host)
	if offer.Unfit != "" {
		plan.TakeAnotherHost(w.Cluster, n.Name, w.observe())
		return
	}
	require.False(w.t, slices.ContainsFunc(w.resources, func(r cloud.Resource) bool { return r.Host == n.Host }), "%s is lent twice", n.Host)
	if former := w.hosts[n.Name]; former != nil {
		require.False(w.t, former.member && !w.Restore.Underway(), "%s comes back while etcd still lists it", n.Name)
		require.False(w.t, w.Founded && w.Restore == nil && w.seen(n.Name).Ready, "%s comes back to its old Node", n.Name)
		delete(w.hosts, n.Name)
	}
	plan.Assign(w.Cluster, n, w.create(cloud.Resource{
		Kind: cloud.Machine, Name: n.Name, Host: n.Host, Address: offer.Address, NodeIPv4: offer.IPv4, NodeIPv6: offer.IPv6,
	}, cloud.Resource{}))
}

// release cannot clean a host that does not answer.
func (w *world) release(step plan.Step) {
	if h := w.hosts[step.Node.Name]; h == nil || h.listens() {
		w.giveBack(step.Node)
	}
}

func (w *world) giveBack(n cluster.Node) {
	w.lose(n)
	w.kube.LocalVolumes = slices.DeleteFunc(slices.Clone(w.kube.LocalVolumes), func(v cluster.LocalVolume) bool { return v.Node == n.Name })
}

// forget is a person giving up on a host, if k3yard lets them.
func (w *world) forget(n cluster.Node) bool {
	if plan.MayForget(w.Cluster, n.Name) != nil {
		return false
	}
	w.lose(n)
	return true
}
