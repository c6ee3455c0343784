package kubeapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func TestHeadlampIsClusterAdminUnlessItsValuesSayOtherwise(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "worker"})
	spec := charts.Spec{Repo: "https://kubernetes-sigs.github.io/headlamp", Chart: charts.HeadlampChart}
	h.applyChart("headlamp", spec)
	h.awaitInstalled("headlamp")
	bindings := h.admin.RbacV1().ClusterRoleBindings()
	binding, err := bindings.Get(t.Context(), "headlamp-admin", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "cluster-admin", binding.RoleRef.Name)
	assert.Equal(t, "headlamp", binding.Subjects[0].Name)

	spec.ValuesContent = "clusterRoleBinding: {create: false}"
	h.applyChart("headlamp", spec)
	h.eventually("the binding to go", func() bool {
		_, err := bindings.Get(t.Context(), binding.Name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}
