package charts_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const podRange = "10.42.0.0/16"

func secrets(name, key string) (string, bool) {
	value, ok := map[string]string{
		"hcloud/token": "the-token", "hcloud/network": "7", "extra/values.yaml": "replicaCount: 3\nkind: DaemonSet",
	}[name+"/"+key]
	return value, ok
}

func ccm(values string) charts.Spec {
	return charts.Spec{Repo: "https://charts.hetzner.cloud", Chart: charts.CloudControllerChart, Version: "1.35.0", ValuesContent: values}
}

func csi(values string) charts.Spec {
	return charts.Spec{Repo: "https://charts.hetzner.cloud/", Chart: charts.CSIChart, Version: "v2.22.1", ValuesContent: values}
}

func certManager(values string) charts.Spec {
	return charts.Spec{Chart: "oci://quay.io/jetstack/charts/cert-manager", ValuesContent: values}
}

func headlamp(values string) charts.Spec {
	return charts.Spec{Repo: "https://kubernetes-sigs.github.io/headlamp", Chart: charts.HeadlampChart, ValuesContent: values}
}

func reloader(values string) charts.Spec {
	return charts.Spec{Repo: "https://stakater.github.io/stakater-charts", Chart: charts.ReloaderChart, ValuesContent: values}
}

func install(t *testing.T, spec charts.Spec) charts.Release {
	t.Helper()
	release, err := charts.Install(spec, secrets)
	require.NoError(t, err)
	encoded, err := json.Marshal(release)
	require.NoError(t, err)
	var stored charts.Release
	require.NoError(t, json.Unmarshal(encoded, &stored))
	return stored
}

func TestInstallRefusesWhatCannotWork(t *testing.T) {
	const hetzner = "https://charts.hetzner.cloud"
	for want, spec := range map[string]charts.Spec{
		"not a valid chart repository":                  {Repo: "https://charts.hetzner.com", Chart: charts.CSIChart},
		`chart "cert-manager" not found in`:             {Repo: hetzner, Chart: charts.CertManagerChart},
		"no repository is named":                        {Chart: charts.CSIChart},
		"matching 2.22.9 not found":                     {Repo: hetzner, Chart: charts.CSIChart, Version: "2.22.9"},
		"failed to parse values":                        ccm("a: ["),
		"networking.clusterCidr: the chart has no such": ccm("networking: {clusterCidr: 10.42.0.0/16}"),
		"env.HCLOUD_DEBUG.value: got boolean":           ccm("env: {HCLOUD_DEBUG: {value: false}}"),
		"env.HCLOUD_DEBUG: got string, want object":     ccm(`env: {HCLOUD_DEBUG: "false"}`),
		"reads no such variable":                        ccm("env: {HCLOUD_LOAD_BALANCER_LOCATION: {value: fsn1}}"),
		"valueFrom may not be specified":                ccm("env: {HCLOUD_TOKEN: {value: x}}"),
		"controller.volumeExtraLabels.id: got number":   csi("controller: {volumeExtraLabels: {id: 123456}}"),
		"controller.extraEnvVars.val: the chart has no": csi("controller: {extraEnvVars: [{name: A, val: b}]}"),
		"reclaimPolicy of Delete or Retain":             csi("storageClasses: [{name: fast}]"),
		"clusterRolebinding: the chart has no such":     headlamp("clusterRolebinding: {create: false}"),
		"clusterRoleBinding.enabled: the chart has no":  headlamp("clusterRoleBinding: {enabled: false}"),
		"reloader.watchGlobal: the chart has no such":   reloader("reloader: {watchGlobal: true}"),
		"CRDs are not yet installed":                    certManager(""),
		"cannot be enabled together":                    certManager("{installCRDs: true, crds: {enabled: true}}"),
		"couldn't find key a in Secret extra": {
			Repo: hetzner, Chart: charts.CSIChart, ValuesSecrets: []charts.ValuesSecret{{Name: "extra", Keys: []string{"a"}}},
		},
	} {
		_, err := charts.Install(spec, secrets)
		assert.ErrorContains(t, err, want)
	}
}

func TestNoVersionMeansTheNewest(t *testing.T) {
	assert.Equal(t, "1.21.3", install(t, certManager("crds: {enabled: true}")).Version)
}

func TestSourcesOfValuesMergeInRisingPrecedence(t *testing.T) {
	spec := ccm("{nameOverride: content, dnsPolicy: content, replicaCount: 1, env: {HCLOUD_TOKEN: {value: own, valueFrom: null}}}")
	spec.Values = charts.Values{"dnsPolicy": "values", "replicaCount": 2}
	spec.ValuesSecrets = []charts.ValuesSecret{{Name: "extra", Keys: []string{"values.yaml"}}}
	spec.Set = charts.Values{"kind": "Deployment", "robot.enabled": "false", `nodeSelector.example\.com/pool`: "a"}
	release := install(t, spec)

	assert.Subset(t, release.Values, charts.Values{
		"nameOverride": "content", "dnsPolicy": "values", "replicaCount": 3.0, "kind": "Deployment",
		"robot": map[string]any{"enabled": false}, "nodeSelector": map[string]any{"example.com/pool": "a"},
	})
	config, err := release.CloudController(secrets, podRange)
	require.NoError(t, err)
	assert.Equal(t, "own", config.Token)
}

func TestCloudControllerIsConfiguredByValuesAndSecret(t *testing.T) {
	config, err := install(t, ccm(`
networking: {enabled: true}
env:
  HCLOUD_NETWORK_ROUTES_ENABLED: {value: "false"}
  HCLOUD_LOAD_BALANCERS_LOCATION: {value: nbg1}
  HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP: {value: "true"}
`)).CloudController(secrets, podRange)
	require.NoError(t, err)
	assert.Equal(t, charts.CloudController{
		Token: "the-token", Network: "7",
		Balancers: charts.BalancerDefaults{Enabled: true, Location: "nbg1", UsePrivateIP: true},
	}, config)
}

func TestCloudControllerInstallsButCrashes(t *testing.T) {
	old := ccm("")
	old.Version = "1.30.0"
	for want, spec := range map[string]charts.Spec{
		"panic":                         old,
		"--cluster-cidr=10.244.0.0/16":  ccm("networking: {enabled: true}"),
		"key token in Secret other":     ccm("env: {HCLOUD_TOKEN: {valueFrom: {secretKeyRef: {name: other}}}}"),
		`"HCLOUD_TOKEN" is required`:    ccm("env: {HCLOUD_TOKEN: null}"),
		"parse HCLOUD_NETWORK_ROUTES_E": ccm(`env: {HCLOUD_NETWORK_ROUTES_ENABLED: {value: "no"}}`),
		"only one of": ccm(`env: {HCLOUD_LOAD_BALANCERS_LOCATION: {value: fsn1},
  HCLOUD_LOAD_BALANCERS_NETWORK_ZONE: {value: eu-central}}`),
	} {
		_, err := install(t, spec).CloudController(secrets, podRange)
		assert.ErrorContains(t, err, want)
	}
}

func TestCSIDriverLabelsVolumesAndKnowsItsClasses(t *testing.T) {
	driver, err := install(t, csi(`
controller:
  volumeExtraLabels: {owner: a1}
  extraEnvVars: [{name: HCLOUD_ENDPOINT, value: "http://cloud/v1"}]
`)).CSIDriver(secrets)
	require.NoError(t, err)
	assert.Equal(t, "the-token", driver.Token)
	assert.Equal(t, "http://cloud/v1", driver.Endpoint)
	tail := strings.Repeat("x", 62)
	assert.Equal(t, map[string]string{
		"managed-by": "csi-driver", "owner": "a1", "pvc-namespace": "shop", "pvc-name": tail, "pv-name": "pvc-1",
	}, driver.VolumeLabels("shop", "data-"+tail, "pvc-1"))

	class, _ := driver.Class(nil)
	assert.Equal(t, charts.StorageClass{Name: "hcloud-volumes", Default: true, ReclaimPolicy: "Delete"}, class)
	_, ours := driver.Class(new("local-path"))
	assert.False(t, ours)
}

func TestPlacementFollowsTolerations(t *testing.T) {
	server := map[string]string{"node-role.kubernetes.io/control-plane": "true"}
	critical := []charts.Taint{{Key: "CriticalAddonsOnly", Value: "true", Effect: "NoExecute"}}
	bootstrap, ordinary := charts.Spec{Bootstrap: true}.JobPlacement(), charts.Spec{}.JobPlacement()

	assert.Empty(t, bootstrap.Refusal(server, critical))
	assert.Contains(t, bootstrap.Refusal(nil, nil), "selector")
	assert.Contains(t, bootstrap.Refusal(server, []charts.Taint{{Key: "own", Effect: "NoSchedule"}}), "taint {own: }")
	assert.Contains(t, ordinary.Refusal(server, critical), "CriticalAddonsOnly")
	assert.Empty(t, ordinary.Refusal(nil, []charts.Taint{{Key: "own", Effect: "PreferNoSchedule"}}))

	controller, runs := install(t, csi("controller: {tolerations: [{operator: Exists}]}")).Controller()
	require.True(t, runs)
	assert.Empty(t, controller.Refusal(server, critical))
	_, runs = install(t, ccm("replicaCount: 0")).Controller()
	assert.False(t, runs)
}
