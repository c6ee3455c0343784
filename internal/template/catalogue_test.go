package template

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestAnotherCloudsNamesGiveWayToDefaultsAndOpenNothing(t *testing.T) {
	written, problems := Parse([]byte(`
spec: {controlPlane: {serverTypes: [cx23], locations: [fsn1], image: debian-13}, pools: [{name: web, serverTypes: [cx33]}]}
allow: {pools.serverTypes: {values: [cx33, standard_d2s_v5]}, controlPlane.serverTypes: {values: [cx23]}, pools.count: {max: 3}}`), "ci", nil)
	require.Empty(t, problems)

	fitted, lacking := written.For(cluster.Azure).Within(clustertest.LargeCloud())
	assert.Equal(t, []string{"cx23", "fsn1", "debian-13", "cx33"}, lacking)
	assert.Equal(t, map[Field]Bound{"pools.serverTypes": {Values: []string{"standard_d2s_v5"}}, "pools.count": {Max: "3"}}, fitted.Allow)
	spec := Rules{Member: true, Template: fitted}.Fill(&cluster.Spec{Provider: cluster.Azure, Template: "ci"})
	assert.Empty(t, spec.ControlPlane.ServerTypes)
	assert.Equal(t, []string{"standard_d2s_v5"}, spec.Pools[0].ServerTypes)
	assert.Equal(t, []string{"cx23"}, written.Spec.ControlPlane.ServerTypes, "the stored template stays as it is")
}

func TestABoundOnDisksHoldsForTheDefaultSizeToo(t *testing.T) {
	bounded := &Template{Definition: Definition{Name: "ci", Allow: map[Field]Bound{"controlPlane.diskGB": {Max: "32"}}}}
	for keys, want := range map[string]int{"controlPlane: {diskGB: 32}": 0, "controlPlane: {diskGB: 33}": 1, "": 1} {
		assert.Len(t, bounded.checkBounds(new(clustertest.LargeCloudSpec(t, keys)), nil), want, keys)
	}
	assert.Empty(t, bounded.checkBounds(new(clustertest.Spec(t, "")), nil), "Hetzner's types come with their disks")
}
