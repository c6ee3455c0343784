package kubeapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func binding(role, subjectKind, subject string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: named(subject + "-" + role),
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: subjectKind, Name: subject}},
	}
}

func (h *harness) bindEverywhere(b *rbacv1.RoleBinding) *rbacv1.ClusterRoleBinding {
	h.t.Helper()
	bound, err := h.admin.RbacV1().ClusterRoleBindings().Create(h.t.Context(),
		&rbacv1.ClusterRoleBinding{ObjectMeta: b.ObjectMeta, RoleRef: b.RoleRef, Subjects: b.Subjects}, metav1.CreateOptions{})
	require.NoError(h.t, err)
	return bound
}

func TestOnlyCurrentCertificatesOfTheClientCAAreAccepted(t *testing.T) {
	h := start(t, kubeapi.Config{})
	for name, pair := range map[string]*keyPair{
		"anonymous": nil,
		"expired":   issue(t, h.ca, -time.Minute, "admin", "system:masters"),
		"other CA":  issue(t, issue(t, nil, time.Hour, "client-ca"), time.Hour, "admin", "system:masters"),
	} {
		for _, path := range []string{"/readyz", "/version", "/api/v1/nodes"} {
			err := h.client(h.config(pair)).RESTClient().Get().AbsPath(path).Do(t.Context()).Error()
			assert.True(t, apierrors.IsUnauthorized(err), "%s at %s: %v", name, path, err)
		}
	}
}

func TestAnyUserMayDiscoverButNothingElse(t *testing.T) {
	h := start(t, kubeapi.Config{})
	client := h.client(h.configFor("nobody"))

	info, err := client.ServerVersion()
	require.NoError(t, err)
	assert.Equal(t, []string{version, "1", "36"}, []string{info.GitVersion, info.Major, info.Minor})
	_, resources, err := client.ServerGroupsAndResources()
	require.NoError(t, err)
	assert.Len(t, resources, 9)
	ready, err := client.RESTClient().Get().AbsPath("/readyz").DoRaw(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "ok", string(ready))

	_, err = client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	assert.EqualError(t, err, `nodes is forbidden: User "nobody" cannot list resource "nodes" in API group "" at the cluster scope`)
}

func TestRightsComeAndGoWithBindings(t *testing.T) {
	h, ctx, all := start(t, kubeapi.Config{}), t.Context(), metav1.ListOptions{}
	core := h.client(h.configFor("dev", "team")).CoreV1()

	h.bindEverywhere(binding("view", "Group", "team"))
	require.NoError(t, errorOf(core.Pods("").List(ctx, all)))
	assert.True(t, apierrors.IsForbidden(errorOf(core.Secrets("default").List(ctx, all))))
	assert.True(t, apierrors.IsForbidden(errorOf(core.Nodes().List(ctx, all))))

	require.NoError(t, errorOf(h.admin.RbacV1().RoleBindings("default").Create(ctx, binding("edit", "User", "dev"), metav1.CreateOptions{})))
	require.NoError(t, errorOf(core.Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: named("a")}, metav1.CreateOptions{})))
	assert.True(t, apierrors.IsForbidden(errorOf(core.Secrets(system).List(ctx, all))))
	assert.True(t, apierrors.IsForbidden(errorOf(core.Secrets("").List(ctx, all))))

	owner := h.bindEverywhere(binding("cluster-admin", "User", "dev"))
	require.NoError(t, errorOf(core.Nodes().List(ctx, all)))
	require.NoError(t, h.admin.RbacV1().ClusterRoleBindings().Delete(ctx, owner.Name, metav1.DeleteOptions{}))
	assert.True(t, apierrors.IsForbidden(errorOf(core.Nodes().List(ctx, all))))
}

func TestABindingKeepsItsRole(t *testing.T) {
	h := start(t, kubeapi.Config{})
	bound := h.bindEverywhere(binding("view", "User", "dev"))
	bound.RoleRef.Name = "edit"
	_, err := h.admin.RbacV1().ClusterRoleBindings().Update(t.Context(), bound, metav1.UpdateOptions{})
	assert.ErrorContains(t, err, "cannot change roleRef")
}

func TestAUserGrantsOnlyRightsThatTheyHold(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.bindEverywhere(binding("admin", "User", "lead"))
	bindings := h.client(h.configFor("lead")).RbacV1().RoleBindings("default")

	require.NoError(t, errorOf(bindings.Create(t.Context(), binding("edit", "User", "dev"), metav1.CreateOptions{})))
	_, err := bindings.Create(t.Context(), binding("cluster-admin", "User", "dev"), metav1.CreateOptions{})
	assert.ErrorContains(t, err, "not currently held")
}

func TestImpersonationNeedsTheRightToIt(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.bindEverywhere(binding("view", "Group", "team"))
	listPods := func(config *rest.Config, name string, groups ...string) error {
		config.Impersonate = rest.ImpersonationConfig{UserName: name, Groups: groups}
		return errorOf(h.client(config).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{}))
	}
	require.NoError(t, listPods(h.adminConfig(), "dev", "team"))
	require.ErrorContains(t, listPods(h.adminConfig(), "dev"), `User "dev" cannot list`)
	require.ErrorContains(t, listPods(h.configFor("gateway"), "dev"), `cannot impersonate resource "users"`)

	require.NoError(t, errorOf(h.admin.RbacV1().ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: named("gateway"),
		Rules: []rbacv1.PolicyRule{{
			Verbs: []string{"impersonate"}, APIGroups: []string{""}, Resources: []string{"users", "groups"},
			ResourceNames: []string{"dev", "team"},
		}},
	}, metav1.CreateOptions{})))
	h.bindEverywhere(binding("gateway", "User", "gateway"))
	require.NoError(t, listPods(h.configFor("gateway"), "dev", "team"))
	require.ErrorContains(t, listPods(h.configFor("gateway"), "dev", "system:masters"), `cannot impersonate resource "groups"`)
}
