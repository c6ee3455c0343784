package addon_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/golden"
)

const (
	loneServer = "controlPlane: {count: 1, serverTypes: [cx23], locations: [fsn1]}\n"
	allOptions = `
controlPlane: {count: 3, serverTypes: [cx23], locations: [fsn1], dedicated: true}
pools:
  - {name: web, count: 4, serverTypes: [cx33], locations: [fsn1]}
  - {name: batch, autoscale: {min: 0, max: 30}, serverTypes: [cx33], locations: [nbg1], taints: ["batch:NoSchedule"]}
network:
  subnets: {controlPlane: 10.0.1.0/24, workers: 10.0.2.0/24, balancers: 10.0.3.0/24}
  nat: {enabled: true}
  cni: {plugin: cilium, routing: native, wireguard: true}
ingress: {controller: traefik, locations: [fsn1, hel1]}
`
)

func entry(t *testing.T, name string) addon.Addon {
	a, known := addon.Named(addon.Entries(), name)
	require.True(t, known, name)
	return a
}

func inputsFor(t *testing.T, keys string) addon.Inputs {
	c := clustertest.Cluster(t, keys)
	c.Home = "fsn1"
	in := addon.Inputs{
		Spec: c.Spec, ClusterID: c.ID, PodRange: c.Spec.Network.Pods, Location: c.Home, NetworkID: "7", Token: "TOKEN", Ingress: c.IngressEntries(),
	}
	in.Autoscaling = addon.Autoscaling{SSHKeyID: "8", Private: true, Subnet: netip.MustParsePrefix("10.0.2.0/24"), Groups: []addon.NodeGroup{{
		Name: c.NodeGroup("batch"), Max: 5, Choice: cluster.Choice{ServerType: "cx33", Location: "nbg1"}, Image: "ubuntu-24.04",
		Taints: []cluster.Taint{{Key: "batch", Effect: "NoSchedule"}}, Revision: "1", UserData: "AGENT-TOKEN",
	}}}
	return in
}

func TestValuesFollowTheSpec(t *testing.T) {
	for _, c := range []struct{ name, variant, spec string }{
		{"traefik", "balanced", loneServer + "ingress: {controller: traefik}"},
		{"traefik", "on-nodes", loneServer + "ingress: {controller: traefik}\naddons: {hcloud-ccm: {enabled: false}}"},
		{"traefik", "all", allOptions},
		{"cilium", "tunnel", loneServer + "network: {cni: {plugin: cilium}}"},
		{"cilium", "all", allOptions},
		{"hcloud-ccm", "all", allOptions},
		{"cluster-autoscaler", "all", allOptions},
		{"longhorn", "alone", loneServer},
		{"longhorn", "all", allOptions},
		{"ceph-csi-rbd", "all", allOptions},
		{"ceph-csi-cephfs", "all", allOptions},
	} {
		values := entry(t, c.name).Render(inputsFor(t, c.spec)).Values
		assert.NotRegexp(t, `: (AGENT-)?TOKEN`, values)
		golden.Equal(t, c.name+"."+c.variant, values)
	}
}

func TestTraefikTrustsNoPodsProxyHeader(t *testing.T) {
	for pods, want := range map[string]string{
		"10.0.128.0/17": "10.0.0.0/17",
		"10.0.64.0/19":  "10.0.0.0/18 - 10.0.96.0/19 - 10.0.128.0/17",
		"10.42.0.0/16":  "10.0.0.0/16",
	} {
		in := inputsFor(t, loneServer+"network: {cni: {plugin: cilium, routing: native}}\ningress: {controller: traefik}")
		in.Spec.Network.Pods = pods
		values := strings.Join(strings.Fields(entry(t, "traefik").Render(in).Values), " ")
		assert.Contains(t, values, "trustedIPs: - "+want+" websecure:")
		assert.Contains(t, values, "trustedIPs: - "+want+" providers:")
	}
}

func TestTheAutoscalersUserDataIsOnlyInItsSecret(t *testing.T) {
	in := inputsFor(t, allOptions)
	chart := entry(t, cluster.Autoscaler).Render(in)
	assert.JSONEq(t, fmt.Sprintf(`{"defaultSubnetIPRange": "10.0.2.0/24", "nodeConfigs": {%q: {
		"cloudInit": "AGENT-TOKEN", "imagesForArch": {"amd64": "ubuntu-24.04", "arm64": "ubuntu-24.04"}, "serverLabels": null,
		"labels": {"kubernetes.io/os": "linux"}, "taints": [{"key": "batch", "effect": "NoSchedule"}]}}}`, in.Autoscaling.Groups[0].Name),
		chart.Secret.Data["config.json"])

	in = inputsFor(t, allOptions)
	in.Autoscaling.Groups[0].UserData = ""
	assert.Equal(t, chart.Digest(), entry(t, cluster.Autoscaler).Render(in).Digest())
	in.Autoscaling.Groups[0].Revision = "2"
	assert.NotEqual(t, chart.Values, entry(t, cluster.Autoscaler).Render(in).Values, "new user data restarts the pod")
}
