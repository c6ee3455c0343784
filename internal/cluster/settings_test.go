package cluster_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func everywhere(settings string) string { return "kubernetes: {settings: {" + settings + "}}\n" }

func TestSettingsMergeFromTheClusterToThePool(t *testing.T) {
	spec := clustertest.Spec(t, `
kubernetes:
  settings: {v: 1, disable: metrics-server, kubelet-arg: [max-pods=100, feature-gates=A=true, fail-swap-on=false]}
  workerSettings: {v: 2, kubelet-arg: [max-pods=150]}
controlPlane:
  settings: {disable: [runtimes, metrics-server]}
pools:
  - {name: plain}
  - {name: dense, settings: {v: 3, kubelet-arg: [max-pods=250, feature-gates+=B=true]}}`)
	before := spec.Clone()
	for i, want := range []cluster.Settings{
		{"v": {"1"}, "disable": {"runtimes", "metrics-server"}, "kubelet-arg": {"max-pods=100", "feature-gates=A=true", "fail-swap-on=false"}},
		{"v": {"2"}, "kubelet-arg": {"feature-gates=A=true", "fail-swap-on=false", "max-pods=150"}},
		{"v": {"3"}, "kubelet-arg": {"feature-gates=A=true", "fail-swap-on=false", "max-pods=250", "feature-gates+=B=true"}},
	} {
		assert.Equal(t, want, spec.SettingsOf(spec.Groups()[i]))
	}
	assert.Equal(t, before, spec)
}

func TestAServersKeyLeavesTheWorkersDigestAlone(t *testing.T) {
	spec := clustertest.Spec(t, everywhere("tls-san: k8s.example.com")+"pools: [{name: a}]")
	assert.NotEmpty(t, spec.SettingsOf(spec.Groups()[0]).Digest())
	assert.Empty(t, spec.SettingsOf(spec.Groups()[1]).Digest())
}

func TestOtherSpellingsOfSettingsReadTheSame(t *testing.T) {
	want := cluster.Settings{
		"debug": {"true"}, "v": {"2"}, "disable": {"metrics-server", "runtimes"}, "flannel-backend": {"wireguard-native"},
		"kubelet-arg": {"max-pods=200", "eviction-hard=memory.available<1Gi,nodefs.available<5%"}, "kube-controller-manager-arg": {"profiling"},
	}
	for _, settings := range []string{
		`debug: true, v: 2, disable: [metrics-server, runtimes], flannel-backend: wireguard-native, kube-controller-manager-arg: profiling,
		 kubelet-arg: [max-pods=200, "eviction-hard=memory.available<1Gi,nodefs.available<5%"], selinux: , tls-san: []`,
		`--debug: Yes, V: "02", disable+: "Metrics-Server, runtimes", Flannel_Backend: " WireGuard-Native", kube-controller-arg: --profiling,
		 --kubelet-arg: ["--max_pods 200", " --eviction-hard = memory.available<1Gi,nodefs.available<5% "]`,
	} {
		assert.Equal(t, want, clustertest.Spec(t, everywhere(strings.ReplaceAll(settings, "\t", ""))).Kubernetes.Settings)
	}
}

func TestEachFaultInSettingsIsReportedAtItsKey(t *testing.T) {
	faults := []refusal{
		{"kubernetes: {workerSettings: {disable: runtimes}}", "kubernetes.workerSettings.disable", "Only servers know"},
		{"pools: [{name: a, settings: {tls-san: a}}]", "pools[0].settings.tls-san", "Only servers know"},
		{"controlPlane: {settings: {v: {a: b}}}", "controlPlane.settings.v", "Expected a value or a list"},
		{"controlPlane: {settings: [debug]}", "controlPlane.settings", "Expected keys with values"},
		{everywhere("--max-pods: 200"), "kubernetes.settings.max-pods", `kubelet-arg, as "max-pods=VALUE"`},
		{everywhere("v: 1, --v: 2"), "kubernetes.settings.v", "one value, not 2"},
	}
	for setting, words := range map[string]string{
		"kubelet-args: a=b":   `nearest that can be set is "kubelet-arg"`,
		"debug: maybe":        "true or false",
		"v: 2.5":              "a whole number",
		"v: -1":               "from 0 up",
		"snapshotter: [a, b]": "one value, not 2",
		"snapshotter: ' '":    "empty value",
		`snapshotter: "a\nb"`: "line break",
		"snapshotter: " + strings.Repeat("a", 2049):     "the most is 2048",
		"tls-san: " + list("n%d", 101):                  "the most is 100",
		"flannel-backend: host-gw":                      "vxlan or wireguard-native",
		"write-kubeconfig-mode: 0999":                   "octal",
		"etcd-snapshot-reconcile-interval: 1d":          "length of time",
		"resolv-conf: resolv.conf":                      "absolute path",
		"kubelet-arg: ['max-pods: 200']":                `"name=value"`,
		"kubelet-arg: [a=b, --Provider_ID=x]":           "cannot hold provider-id",
		"kubelet-arg: healthz-port+=1":                  "kubelet's health",
		"kube-apiserver-arg: authorization-mode=RBAC":   "people's roles",
		"etcd-arg: force-new-cluster":                   "founds, joins or resets",
		"disable: 'runtimes,coredns'":                   "DNS",
		"cluster-reset-restore-path: /a":                "founds, joins or resets",
		"etcd-s3-bucket: a":                             "backups.storage",
		"node-label: a=b":                               "labels and taints",
		"datastore-endpoint: 'postgres://a:hunter2@db'": "embedded etcd",
		"token: hunter2":                                "no place for a secret",
	} {
		key, _, _ := strings.Cut(setting, ":")
		faults = append(faults, refusal{everywhere(setting), "kubernetes.settings." + key, words})
	}
	for _, r := range faults {
		t.Run(r.location, func(t *testing.T) {
			_, problems := check(t, named(r.keys))
			r.assertOnly(t, problems)
			assert.NotContains(t, problems.Error(), "hunter2")
		})
	}
}

func TestSettingsAreWrittenWithTheirTypes(t *testing.T) {
	const typed = `{"debug": true, "v": 2, "disable": ["runtimes"], "write-kubeconfig-mode": "0644", "write-kubeconfig-group": "1000"}`
	spec := clustertest.Spec(t, everywhere("debug: 'on', v: '2', disable: runtimes, write-kubeconfig-mode: 0644, write-kubeconfig-group: 1000"))
	encoded, err := json.Marshal(spec.Kubernetes.Settings)
	require.NoError(t, err)
	assert.JSONEq(t, typed, string(encoded))
	printed, err := spec.YAML()
	require.NoError(t, err)
	assert.Contains(t, string(printed), `
    debug: true
    disable:
      - runtimes
    v: 2
    write-kubeconfig-group: "1000"
    write-kubeconfig-mode: "0644"
`)
	var read cluster.Settings
	require.NoError(t, json.Unmarshal([]byte(`{"a": 1.30, "b": [true, "c", 2], "d": null}`), &read))
	assert.Equal(t, cluster.Settings{"a": {"1.30"}, "b": {"true", "c", "2"}, "d": nil}, read)
	require.Error(t, json.Unmarshal([]byte(`{"a": {"b": 1}}`), &read))
}

func TestAnySettingsReadBackTheSame(t *testing.T) {
	parts := rapid.SampledFrom([]string{"", " ", "\n", "\t", "a", "#", ": ", "-", "+", "=", ",", "'", `"`, "null", "~", "1.30", "07", "yes", "true", "<<", "\u2028", "_"})
	text := rapid.Map(rapid.SliceOfN(parts, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	key := rapid.OneOf(rapid.SampledFrom([]string{"debug", "v", "disable", "kubelet-arg", "snapshotter", "flannel-backend"}), text)
	setting := rapid.Map(rapid.SliceOfN(text, 1, 2), func(values []string) cluster.Setting { return values })
	rapid.Check(t, func(t *rapid.T) {
		spec := cluster.Spec{Kubernetes: cluster.Kubernetes{Settings: rapid.MapOfN(key, setting, 1, 4).Draw(t, "settings")}}
		require.Equal(t, spec, spec.Clone())
		requireReadsBack(t, spec.WithDefaults())
	})
}

func TestWhatK3sComparesAtJoinCannotChange(t *testing.T) {
	const ownBalancer = "addons: {hcloud-ccm: {enabled: false}}\n"
	for _, c := range []struct{ now, next, location, words string }{
		{"", everywhere("flannel-backend: wireguard-native"), "kubernetes.settings.flannel-backend", "must stay vxlan"},
		{"controlPlane: {settings: {embedded-registry: true}}", "", "controlPlane.settings.embedded-registry", "must stay true"},
		{everywhere("cluster-domain: a.b"), everywhere("cluster-domain: a.b") + "controlPlane: {settings: {cluster-domain: c.d}}", "controlPlane.settings.cluster-domain", "must stay a.b"},
		{ownBalancer, ownBalancer + everywhere("disable: servicelb"), "kubernetes.settings.disable", "servicelb must stay enabled"},
		{now: "", next: everywhere("disable: servicelb, flannel-backend: vxlan, embedded-registry: false, debug: true")},
		{now: everywhere("cluster-domain: a.b"), next: "controlPlane: {settings: {cluster-domain: a.b}}"},
	} {
		problems := cluster.CheckSettingsEdit(new(clustertest.Spec(t, c.now)), new(clustertest.Spec(t, c.next)))
		if c.location == "" {
			assert.Empty(t, problems, c.next)
		} else {
			refusal{c.next, c.location, c.words}.assertOnly(t, problems)
		}
	}
}
