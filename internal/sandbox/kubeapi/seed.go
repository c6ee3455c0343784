package kubeapi

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var builtinNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}

// seed makes whatever is missing of the objects that k3s makes at each start.
func seed(s *store, disabled []string) error {
	var err error
	ensure := func(k *kind, obj object) {
		if s.objects[k][keyOf(obj)] == nil {
			err = errors.Join(err, s.save(k, obj))
		}
	}
	for _, name := range append([]string{corev1.NamespaceNodeLease}, builtinNamespaces...) {
		ensure(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for _, role := range builtinRoles() {
		ensure(clusterRoles, role)
	}
	ensure(clusterRoleBindings, groupBinding("cluster-admin", mastersGroup))
	ensure(clusterRoleBindings, groupBinding("system:discovery", authenticatedGroup))
	ensure(services, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "kubernetes"},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "https", Port: 443}}},
	})
	for _, deployment := range packaged(disabled) {
		ensure(deployments, deployment)
	}
	if !slices.Contains(disabled, "traefik") {
		ensure(services, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: metav1.NamespaceSystem, Name: "traefik", Labels: map[string]string{appLabel: "traefik"},
			},
			Spec: corev1.ServiceSpec{
				Type:  corev1.ServiceTypeLoadBalancer,
				Ports: []corev1.ServicePort{{Name: "web", Port: 80}, {Name: "websecure", Port: 443}},
			},
		})
	}
	return err
}

// builtinRoles have Kubernetes' rules for the resources served here. Notably,
// only cluster-admin may read nodes.
func builtinRoles() []*rbacv1.ClusterRole {
	read := []string{"get", "list", "watch"}
	write := append([]string{"create", "update", "patch", "delete", "deletecollection"}, read...)
	all := []string{"*"}
	rule := func(verbs []string, group string, resources ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{group}, Resources: resources}
	}
	role := func(name string, inherited []rbacv1.PolicyRule, own ...rbacv1.PolicyRule) *rbacv1.ClusterRole {
		return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: slices.Concat(inherited, own)}
	}
	viewer := role("view", nil,
		rule(read, core.Group, "namespaces", "configmaps", "services", "persistentvolumeclaims", "pods", "pods/log"),
		rule(read, apps.Group, "deployments", "replicasets", "daemonsets"), rule(read, policy.Group, "poddisruptionbudgets"),
		rule(read, batch.Group, "jobs"))
	editor := role("edit", viewer.Rules,
		rule(write, core.Group, "secrets", "configmaps", "services", "persistentvolumeclaims", "pods"),
		rule([]string{"create"}, core.Group, evictionResource),
		rule(write, apps.Group, "deployments", "replicasets", "daemonsets"), rule(write, policy.Group, "poddisruptionbudgets"),
		rule(write, batch.Group, "jobs"))
	return []*rbacv1.ClusterRole{
		viewer,
		editor,
		role("admin", editor.Rules, rule(write, rbac.Group, "roles", "rolebindings")),
		role("cluster-admin", nil, rule(all, "*", "*"), rbacv1.PolicyRule{Verbs: all, NonResourceURLs: all}),
		role("system:discovery", nil, rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: []string{
			"/api", "/api/*", "/apis", "/apis/*", "/openapi", "/openapi/*", "/healthz", "/livez", "/readyz", "/version",
		}}),
	}
}

func groupBinding(role, group string) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role},
		RoleRef:    rbacv1.RoleRef{Kind: clusterRoles.Kind, Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: group}},
	}
}
