package addon_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/golden"
)

var inputs = addon.Inputs{ClusterID: clustertest.ID, PodRange: "10.42.0.0/16", Location: "fsn1", NetworkID: "7", Token: "TOKEN"}

func TestCharts(t *testing.T) {
	elsewhere := inputs
	elsewhere.Endpoint = "https://api.example/v1?a: #b"
	for _, name := range []string{"hcloud-ccm", "hcloud-csi", "cert-manager", "reloader", "headlamp"} {
		a, _ := addon.Named(addon.Catalogue(), name)
		chart := a.Render(inputs)
		assert.NotContains(t, chart.Values, inputs.Token, "a HelmChart is no place for a secret")
		golden.Equal(t, a.Name, fmt.Sprintf("%s %s %s in %s\nbootstrap: %t\nsecret: %v\n==> values\n%s==> values with an endpoint\n%s",
			chart.Repo, chart.Chart, chart.Version, chart.Namespace, chart.Bootstrap, chart.Secret, chart.Values, a.Render(elsewhere).Values))
	}
}

func TestANewTokenReappliesOnlyTheChartsThatUseIt(t *testing.T) {
	rotated := inputs
	rotated.Token = "ANOTHER"
	for _, a := range addon.Catalogue() {
		assert.Equal(t, a.NeedsToken, a.Render(inputs).Digest() != a.Render(rotated).Digest(), a.Name)
	}
}

func TestEachAddonIsSwitchedByItsOwnName(t *testing.T) {
	for _, a := range addon.Catalogue() {
		spec := clustertest.Written(t, "addons: {"+a.Name+": {enabled: true}}")
		if enabled := addon.Enabled(&spec); assert.Len(t, enabled, 1) {
			assert.Equal(t, a.Name, enabled[0].Name)
		}
	}
}
