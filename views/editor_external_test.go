package views

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/views/specform"
)

func TestEveryFieldOfWorkersOnlySurvivesThePage(t *testing.T) {
	var filled cluster.Spec
	fillEveryField(reflect.ValueOf(&filled).Elem(), true, new(0))
	for _, distribution := range []cluster.Distribution{cluster.K3s, cluster.Kubeadm} {
		for _, can := range cluster.Providers() {
			spec := fullSpec(can, true)
			spec.ControlPlane.External, spec.Network.Allow.Peers = filled.ControlPlane.External, filled.Network.Allow.Peers
			spec.Kubernetes.Distribution, spec.Kubernetes.Components = distribution, filled.Kubernetes.Components
			spec.DropNeedless()
			spec = spec.WithDefaults()
			form := redrawn(t, &Editor{Form: specform.FromSpec(&spec)})
			doc := form.Document()
			assert.Empty(t, doc.Problems)
			assert.Equal(t, spec, doc.Spec.WithDefaults(), can.Name)
			assert.True(t, specform.Holds(&spec, can.Name))

			text, err := form.YAML()
			require.NoError(t, err)
			read, err := cluster.Parse([]byte(text))
			require.NoError(t, err, text)
			assert.Equal(t, spec, read.Spec.WithDefaults(), text)
		}
	}
}

func TestWhatWorkersOnlyHidesComesBackWithTheSwitch(t *testing.T) {
	for _, can := range cluster.Providers() {
		spec := fullSpec(can, true)
		for _, pool := range spec.AutoscaledGroups() {
			pool.Autoscale, pool.Count = cluster.Autoscale{}, new(1)
		}
		for _, pool := range spec.PoolGroups() {
			pool.OS = ""
		}
		before := specform.FromSpec(&spec)
		switched := before
		switched.External.On = true
		back := redrawn(t, &Editor{Form: switched})
		back.External.On = false
		assert.Equal(t, before.Document(), back.Document(), can.Name)
	}
}
