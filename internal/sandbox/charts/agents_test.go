package charts_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

// machine has the packages, units and modules that it lists.
type machine []string

func (m machine) HasPackage(name string) bool   { return slices.Contains(m, name) }
func (m machine) UnitActive(name string) bool   { return slices.Contains(m, name) }
func (m machine) ModuleLoaded(name string) bool { return slices.Contains(m, name) }

func TestCiliumFailsWhereItsPodsWouldHaveNoNetwork(t *testing.T) {
	const good = `{k8sServiceHost: 127.0.0.1, k8sServicePort: 6444, ipam: {mode: kubernetes}, MTU: 1450,
		routingMode: native, ipv4NativeRoutingCIDR: 10.0.0.0/16, encryption: {enabled: true, type: wireguard}}`
	node := charts.Node{
		InCloud: true, Routed: true, Supervised: true, IP: netip.MustParseAddr("10.0.0.2"), PodRange: netip.MustParsePrefix("10.0.128.0/24"),
	}
	start := func(set charts.Values, node charts.Node) error {
		spec := charts.Spec{Repo: "https://helm.cilium.io", Chart: charts.CiliumChart, ValuesContent: strings.ReplaceAll(good, "\t", " "), Set: set}
		return install(t, spec).CheckAgent(node, machine{})
	}
	require.NoError(t, start(nil, node))
	for want, set := range map[string]charts.Values{
		"connection refused":         {"k8sServicePort": "6443"},
		"holds the node's own":       {"ipam.mode": "cluster-pool"},
		"drops packets of 1500":      {"MTU": 1500},
		"cilium-ipsec-keys":          {"encryption.type": "ipsec"},
		"/opt/cni/bin":               {"cni.binPath": "/var/lib/rancher/k3s/data/cni"},
		"must be configured":         {"ipv4NativeRoutingCIDR": ""},
		"outside 10.42.0.0/16":       {"ipv4NativeRoutingCIDR": "10.42.0.0/16"},
		"must be directly reachable": {"autoDirectNodeRoutes": true},
	} {
		require.ErrorContains(t, start(set, node), want)
	}
	for want, change := range map[string]func(*charts.Node){
		"no route": func(n *charts.Node) { n.Routed = false },
		"operator": func(n *charts.Node) { n.Supervised = false },
		"flannel":  func(n *charts.Node) { n.RunsFlannel = true },
	} {
		changed := node
		change(&changed)
		require.ErrorContains(t, start(nil, changed), want)
	}
}

func TestStorageAgentsNeedEachPartOfTheirHost(t *testing.T) {
	const ceph = "https://ceph.github.io/csi-charts"
	for _, c := range []struct{ repo, chart, needs string }{
		{"https://charts.longhorn.io", charts.LonghornChart, "open-iscsi nfs-utils cryptsetup dmsetup iscsid.service iscsi_tcp dm_crypt"},
		{ceph, charts.CephRBDChart, "ceph-common rbd"},
		{ceph, charts.CephFSChart, "ceph-common ceph"},
	} {
		release, whole := install(t, charts.Spec{Repo: c.repo, Chart: c.chart}), machine(strings.Fields(c.needs))
		require.NoError(t, release.CheckAgent(charts.Node{}, whole))
		for i, part := range whole {
			assert.Error(t, release.CheckAgent(charts.Node{}, slices.Delete(slices.Clone(whole), i, i+1)), "%s without %s", c.chart, part)
		}
	}
}
