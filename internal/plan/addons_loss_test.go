package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

func TestAnUninstallThatLosesDataNeedsConsent(t *testing.T) {
	vault := addon.Addon{Name: "vault", Title: "Vault", Loses: "its keys", Setting: func(*cluster.Addons) *cluster.Addon { return &cluster.Addon{} }}
	assert.Equal(t, []Change{{Action: ChangeDestroy, Resource: "add-on", Name: "vault", Detail: "with its keys", Destructive: true}}, addonLosses([]addon.Addon{vault}))
	var f forecaster
	f.foreseeUninstall(vault)
	assert.Equal(t, []string{"Uninstalling Vault deletes its keys."}, f.Warnings)

	s := survey(&cluster.Cluster{}, &Observation{Kube: cluster.KubeState{Known: true, Charts: []cluster.KubeChart{{Name: "vault", State: cluster.AddonInstalled}}}})
	_, needed := s.addonStep(vault)
	assert.False(t, needed)
	s.Status.Addons = []cluster.AddonStatus{{Name: "vault", Off: true, State: s.addonState(vault, cluster.AddonStatus{})}}
	assert.Len(t, s.addonWarnings([]addon.Addon{vault}), 1)

	s.Uninstalls = []string{"vault"}
	next, needed := s.addonStep(vault)
	assert.True(t, needed)
	assert.Equal(t, RemoveAddon, next.Action)
}
