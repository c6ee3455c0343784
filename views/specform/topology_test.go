package specform

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestADefaultThatNobodyChangedFollowsTheOtherFields(t *testing.T) {
	after := func(pods, allowAPI string) []string {
		form := FromSpec(&cluster.Spec{})
		usualPods, usualAPI := form.Usual()
		form.Pods, form.AllowAPI = pods, allowAPI
		form.Topology = Topology{Private: true, Plugin: cluster.Cilium, Routing: cluster.Native}
		form.FollowUsual(url.Values{UsualPodsField: {usualPods}, UsualAPIField: {usualAPI}})
		return []string{form.Pods, form.AllowAPI}
	}
	assert.Equal(t, []string{"10.0.128.0/17", ""}, after("10.42.0.0/16", "0.0.0.0/0\r\n::/0"))
	assert.Equal(t, []string{"10.9.0.0/16", "192.0.2.1"}, after("10.9.0.0/16", "192.0.2.1"))

	emptied := FromSpec(&cluster.Spec{})
	emptied.AllowAPI = ""
	emptied.FollowUsual(url.Values{})
	assert.Empty(t, emptied.AllowAPI, "a form that tells of no default opens nothing")
}

func TestAPoolGoesToAutoscalingAndBack(t *testing.T) {
	form := FromSpec(new(parsed(t, "pools: [{name: a, count: 2, serverTypes: [x, y], locations: [p, q], placementGroup: ours}]")))
	press := func(verb Verb, item string) cluster.Machines {
		form.Apply(Edit{verb, "pools[0]", item}, &cluster.Spec{})
		return form.Document().Spec.Pools[0].Machines
	}
	want := cluster.Machines{Autoscale: cluster.Autoscale{Min: new(2), Max: new(5)}, ServerTypes: []string{"x"}, Locations: []string{"p"}, Repair: new(true)}
	assert.Equal(t, want, press(StartScaling, ""))
	assert.Equal(t, []string{"q"}, press(ToggleLocation, "q").Locations)

	form.Pools[0].Least, form.Pools[0].Most, form.Topology.Port = "", "many", "https"
	assert.Len(t, form.Document().Problems, 2)
	text, err := form.YAML()
	require.NoError(t, err)
	assert.Contains(t, text, "autoscale: {min: 0, max: many}")
	assert.Contains(t, text, "port: https")

	fixed := press(StopScaling, "")
	assert.Equal(t, []any{new(2), "ours", false}, []any{fixed.Count, fixed.PlacementGroup, fixed.Autoscale.On()})
}

func TestEntriesAreAddedAndRemoved(t *testing.T) {
	form := FromSpec(new(parsed(t, "addons: {charts: [{name: a}, {name: b}]}")))
	for _, edit := range []Edit{{AddRow, MirrorsPath, ""}, {RemoveRow, ChartsPath, "0"}, {RemoveRow, ChartsPath, "-1"}, {RemoveRow, ManifestsPath, "0"}} {
		form.Apply(ParseEdit(edit.String()), &cluster.Spec{})
	}
	assert.Equal(t, []Mirror{{}}, form.Mirrors)
	require.Len(t, form.Charts, 1)
	assert.Equal(t, "b", form.Charts[0].Name)
}

func TestACommandKeepsItsLinesAndItsBox(t *testing.T) {
	form := Read(url.Values{"setup.before": {"", "if true; then\r\n  ls\r\nfi", "", ""}, "setup.packages": {"jq, curl "}})
	assert.Len(t, form.Preparation.Before, 2)
	assert.Equal(t, cluster.Preparation{Packages: []string{"jq", "curl"}, Before: []string{"if true; then\n  ls\nfi"}}, form.Document().Spec.Preparation)
}
