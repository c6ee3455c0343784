package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestMembersGetNoNamespaceOfKubernetesOrOfAnAddon(t *testing.T) {
	spec := clustertest.Spec(t, "namespaces: [apps, default]")
	assert.Equal(t, []string{"default", "apps"}, spec.MemberNamespaces())

	spec.Namespaces = []string{"longhorn-system"}
	assert.Empty(t, spec.Validate(), "without Longhorn, this name is free")
	spec.Addons.Longhorn.Enabled = new(true)

	refused := []string{"", "Apps", "a.b", "-a", strings.Repeat("a", 64), "kube-public", "apps"}
	for _, a := range addon.Catalogue() {
		refused = append(refused, a.Namespace)
	}
	for _, name := range refused {
		spec.Namespaces = []string{"apps", name}
		if problems := spec.Validate(); assert.Len(t, problems, 1, name) {
			assert.Equal(t, "namespaces[1]", problems[0].Location)
		}
	}
}
