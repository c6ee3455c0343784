package cluster_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestANameAndAnAccountAreEnough(t *testing.T) {
	spec, problems := check(t, "name: shop\naccount: main")
	require.Empty(t, problems)
	printed, err := spec.YAML()
	require.NoError(t, err)
	assert.YAMLEq(t, `{apiVersion: k3yard/v1, name: shop, team: default, account: main, protect: false,
kubernetes: {distribution: k3s}, controlPlane: {count: 1, repair: true, dedicated: true}, pools: [],
managedFields: [labels, taints, annotations], drain: {timeout: 10m}, repair: {after: 5m},
upgrades: {concurrency: 1, patches: false, reboots: false}, backups: {every: 6h, keep: 8},
network: {range: 10.0.0.0/16, pods: 10.42.0.0/16, services: 10.43.0.0/16, allow: {ssh: [0.0.0.0/0, "::/0"], api: [0.0.0.0/0, "::/0"]}},
addons: {hcloud-ccm: {enabled: true}, hcloud-csi: {enabled: true}, cert-manager: {enabled: false},
reloader: {enabled: false}, headlamp: {enabled: false}, metrics-server: {enabled: true}}}`, string(printed))
}

func TestTheTemplateAndTheCatalogueFillInTheMachines(t *testing.T) {
	for _, c := range []struct {
		keys    string
		soldOut []string
		want    []string
	}{
		{"", nil, []string{"1 control [cx23 cpx22] [fsn1]"}},
		{"", []string{"cx23@fsn1"}, []string{"1 control [cx23 cpx22] [nbg1]"}},
		{"template: Production", nil, []string{"3 control [cx23 cpx22] [fsn1 nbg1 hel1]", "3 workers [cx33 cpx32] [fsn1 nbg1 hel1]"}},
		{"template: development\npools: []", nil, []string{"1 control [cx23 cpx22] [fsn1]"}},
		{"template: development\npools: [{name: workers, locations: hel1}]", nil, []string{"1 control [cx23 cpx22] [hel1]", "2 workers [cx23 cpx22] [hel1]"}},
		{"pools: [{name: us, serverTypes: cpx21}]", nil, []string{"1 control [cpx21] [ash]", "1 us [cpx21] [ash]"}},
		{"controlPlane: {count: 3, serverTypes: cax11}", nil, []string{"3 control [cax11] [fsn1]"}},
	} {
		spec, _ := check(t, named(c.keys))
		spec.FillFrom(clustertest.Catalogue(c.soldOut...))
		var got []string
		for _, g := range spec.Groups() {
			got = append(got, fmt.Sprint(g.Size(), " ", g.Name, " ", g.ServerTypes, g.Locations))
			assert.Equal(t, "ubuntu-24.04", g.Image)
		}
		assert.Equal(t, c.want, got, c.keys)
	}
}

func TestDefaultsLeaveTheOriginalAlone(t *testing.T) {
	const keys = "pools: [{name: ' a ', taints: ['a:noschedule']}]"
	written := clustertest.Written(t, keys)
	written.WithDefaults()
	assert.Equal(t, clustertest.Written(t, keys), written)
}

func TestApplyingOneFileTwiceChangesNothing(t *testing.T) {
	current := clustertest.Spec(t, "template: development\nprotect: true\nteam: ops\nkubernetes: {version: v1.36}")
	again := clustertest.Written(t, "template: development")
	again.Inherit(&current)
	again.FillFrom(clustertest.Catalogue("cx23@fsn1"))
	assert.Equal(t, current, again)

	edited := clustertest.Written(t, "protect: false\npools: [{name: workers, serverTypes: cx33}]")
	edited.Inherit(&current)
	assert.False(t, edited.Protected())
	assert.Equal(t, []string{"cx33"}, edited.Pools[0].ServerTypes)
}

func TestServersAreReservedOnlyIfAWorkerTakesAnyPod(t *testing.T) {
	for keys, want := range map[string]string{
		"":                             "[]",
		"pools: [{name: a}]":           "[CriticalAddonsOnly=true:NoExecute]",
		"pools: [{name: a, count: 0}]": "[]",
		"pools: [{name: a, taints: 'a:NoSchedule'}]":           "[]",
		"pools: [{name: a, taints: 'a:PreferNoSchedule'}]":     "[CriticalAddonsOnly=true:NoExecute]",
		"pools: [{name: a}]\ncontrolPlane: {dedicated: false}": "[]",
	} {
		spec := clustertest.Spec(t, keys)
		assert.Equal(t, want, fmt.Sprint(spec.TaintsOf(spec.Groups()[0])), keys)
	}
}

func TestTheSubnetIsSmallerThanItsNetwork(t *testing.T) {
	assert.Equal(t, "10.0.0.0/24", cluster.Network{Range: "10.0.0.0/16"}.Subnet().String())
	assert.Equal(t, "10.0.0.0/25", cluster.Network{Range: "10.0.0.0/24"}.Subnet().String())
}
