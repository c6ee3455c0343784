package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

const onRKE2 = "kubernetes: {distribution: rke2}\n"

func rke2With(keys string) string { return "kubernetes: {distribution: rke2, " + keys + "}\n" }

func TestAVersionBelongsToOneDistribution(t *testing.T) {
	owners := map[string]cluster.Distribution{"v1.36.5+k3s1": cluster.K3s, "v1.36.5-rc1+rke2r2": cluster.RKE2, "v1.36.5": cluster.Kubeadm, "v1.36.5+rke2": "", "v1.36": ""}
	for text, owner := range owners {
		for _, d := range []cluster.Distribution{cluster.K3s, cluster.RKE2, cluster.Kubeadm} {
			_, own := d.ParseRelease(text)
			assert.Equal(t, d == owner, own, "%s on %s", text, d)
		}
	}
	assert.Positive(t, cluster.Version("v1.36.5+rke2r10").Compare("v1.36.5+rke2r9"))
	assert.Negative(t, cluster.Version("v1.36.5-rc1+rke2r2").Compare("v1.36.5+rke2r1"))
}

func TestWhatADistributionLacksIsRefusedWithTheReason(t *testing.T) {
	assertRefusals(t, []refusal{
		{rke2With("version: v1.36.5+k3s1"), "kubernetes.version", "Try v1.36.5+rke2r1"},
		{rke2With("version: v1.36.5"), "kubernetes.version", "Try v1.36.5+rke2r1"},
		{"kubernetes: {version: v1.36.5+rke2r1}", "kubernetes.version", "Try v1.36.5+k3s1"},
		{"network: {cni: {plugin: calico}}", "network.cni.plugin", "Only RKE2"},
		{onRKE2 + "network: {cni: {plugin: flannel, wireguard: true}}", "network.cni.wireguard", "canal and cilium only"},
		{onRKE2 + "network: {rules: [{port: 9000-9999, from: 192.0.2.1}]}", "network.rules[0].port", "TCP port 9345"},
		{onRKE2 + "network: {rules: [{port: 4789/udp, from: 192.0.2.1}]}", "network.rules[0].port", "UDP port 4789"},
		{rke2With("settings: {flannel-backend: vxlan}"), "kubernetes.settings.flannel-backend", "Only k3s has"},
		{rke2With("settings: {cni: calico}"), "kubernetes.settings.cni", "network.cni.plugin"},
		{rke2With("settings: {profil: cis}"), "kubernetes.settings.profil", `"profile"`},
		{rke2With("settings: {disable: metrics-server}"), "kubernetes.settings.disable", "rke2-metrics-server"},
		{rke2With("settings: {disable: rke2-canal}"), "kubernetes.settings.disable", "network.cni.plugin"},
		{rke2With("workerSettings: {etcd-extra-env: A=b}"), "kubernetes.workerSettings.etcd-extra-env", "Only servers"},
		{"kubernetes: {settings: {profile: cis}}", "kubernetes.settings.profile", "Only RKE2 has"},
	})
	_, problems := check(t, named("network: {rules: [{port: 9000-9999, from: 192.0.2.1}]}"))
	assert.Empty(t, problems, "k3s has nothing on 9345")
}

func TestRKE2KeepsFlannelAndDefaultsToCanal(t *testing.T) {
	usual, flannel := clustertest.Spec(t, onRKE2), clustertest.Spec(t, onRKE2+"network: {cni: {plugin: Flannel}}")
	assert.Equal(t, cluster.Canal, usual.Plugin())
	assert.Equal(t, cluster.Flannel, flannel.Plugin())
	assert.Equal(t, usual, clustertest.Spec(t, onRKE2+"network: {cni: {plugin: canal}}"))
	assert.ErrorContains(t, cluster.CheckSettingsEdit(&usual, &flannel).Err(), "This must stay canal")
}

func TestRKE2sListsKeepTheirCaseAndItsMetricsServerHasItsOwnName(t *testing.T) {
	spec := clustertest.Spec(t, rke2With("settings: {kube-apiserver-extra-env: 'NO_PROXY=a,b'}")+"addons: {metrics-server: {enabled: false}}\nnetwork: {cni: {plugin: none}}")
	assert.Empty(t, spec.Validate())
	assert.Equal(t, cluster.Settings{"kube-apiserver-extra-env": {"NO_PROXY=a,b"}, "disable": {"rke2-metrics-server"}}, spec.SettingsOf(spec.Groups()[0]))
}

func TestAnRKE2ServerNeedsMoreMemory(t *testing.T) {
	catalogue := clustertest.Catalogue()
	catalogue.ServerTypes[0].MemoryGB = 2
	const small = "controlPlane: {serverTypes: tiny1}\n"
	k3s, rke2 := clustertest.Spec(t, small), clustertest.Spec(t, onRKE2+small)
	assert.Empty(t, k3s.ValidateAgainst(catalogue, nothingBuilt))
	assert.ErrorContains(t, rke2.ValidateAgainst(catalogue, nothingBuilt).Err(), "an RKE2 server needs 4 GB")
}
