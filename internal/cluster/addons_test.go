package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestMetricsServerIsDisabledOnceAndOnlyOnServers(t *testing.T) {
	const off = "addons: {metrics-server: {enabled: false}}\n"
	for keys, want := range map[string]cluster.Setting{
		"":  nil,
		off: {"metrics-server"},
		off + "kubernetes: {settings: {disable: runtimes}}":                     {"runtimes", "metrics-server"},
		"kubernetes: {settings: {disable: [Metrics-Server, runtimes]}}":         {"metrics-server", "runtimes"},
		off + "controlPlane: {settings: {disable: [metrics-server, runtimes]}}": {"metrics-server", "runtimes"},
	} {
		spec := clustertest.Spec(t, "pools: [{name: web}]\n"+keys)
		assert.Empty(t, spec.Validate(), keys)
		assert.Equal(t, want == nil, spec.Addons.MetricsServer.On(), keys)
		assert.Equal(t, want, spec.SettingsOf(spec.Groups()[0])["disable"], keys)
		assert.Empty(t, spec.SettingsOf(spec.Groups()[1]), keys)
	}
}

func TestASpecStoredWithoutTheMetricsSwitchKeepsItsSettings(t *testing.T) {
	for keys, want := range map[string]cluster.Settings{
		"": {},
		"kubernetes: {settings: {disable: [metrics-server, runtimes]}}": {"disable": {"metrics-server", "runtimes"}},
	} {
		spec := clustertest.Spec(t, keys)
		spec.Addons.MetricsServer = cluster.Addon{}
		assert.Equal(t, want, spec.SettingsOf(spec.Groups()[0]), keys)
	}
}

func TestMetricsServerCannotBeBothOnAndDisabled(t *testing.T) {
	spec := clustertest.Spec(t, "")
	spec.ControlPlane.Settings = cluster.Settings{"disable": {"metrics-server"}}
	if problems := spec.Validate(); assert.Len(t, problems, 1) {
		assert.Equal(t, "addons.metrics-server.enabled", problems[0].Location)
	}
}
