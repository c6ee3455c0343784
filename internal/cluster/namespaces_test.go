package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestMembersGetNoNamespaceOfKubernetesOrOfAnAddon(t *testing.T) {
	spec := clustertest.Spec(t, "namespaces: [apps, default]")
	assert.Equal(t, []string{"default", "apps"}, spec.MemberNamespaces())

	spec.Namespaces = []string{"longhorn-system"}
	assert.Empty(t, spec.Validate().Merge(addon.Check(&spec)), "a stored spec may list it")
	spec.Addons.Longhorn.Enabled, spec.Addons.UpgradeController.Enabled = new(true), new(true)
	spec.Addons.Rancher.Enabled, spec.Addons.CertManager.Enabled, spec.Ingress.Controller = new(true), new(true), cluster.Traefik

	refused := []string{"", "Apps", "a.b", "-a", strings.Repeat("a", 64), "kube-public", "apps"}
	for _, a := range addon.Catalogue() {
		refused = append(refused, a.Namespace)
	}
	for _, name := range refused {
		spec.Namespaces = []string{"apps", name}
		if problems := spec.Validate().Merge(addon.Check(&spec)); assert.Len(t, problems, 1, name) {
			assert.Equal(t, "namespaces[1]", problems[0].Location)
		}
	}
}
