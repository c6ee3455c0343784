package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"
	applyrbac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/discovery"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// gatewayUser may do nothing but act as a person in the three groups.
	gatewayUser  = "k3yard-gateway"
	viewersGroup = "k3yard:viewers"
	membersGroup = "k3yard:members"
	adminsGroup  = "k3yard:admins"
	mastersGroup = "system:masters"

	gatewayRole    = "k3yard-gateway"
	viewerRole     = "k3yard-viewer"
	membersBinding = "k3yard-members"

	enforceLabel  = "pod-security.kubernetes.io/enforce"
	baselineLevel = "baseline"
)

func groupsOf(level cluster.Level) []string {
	return map[cluster.Level][]string{
		cluster.ReadLevel:  {viewersGroup},
		cluster.EditLevel:  {viewersGroup, membersGroup},
		cluster.AdminLevel: {adminsGroup},
	}[level]
}

// binding gives one user or group a ClusterRole, in a namespace or else everywhere.
type binding struct{ namespace, name, role, kind, subject string }

var standingBindings = []binding{
	{name: "k3yard-gateway", role: gatewayRole, kind: rbacv1.UserKind, subject: gatewayUser},
	{name: "k3yard-viewers", role: viewerRole, kind: rbacv1.GroupKind, subject: viewersGroup},
	{name: "k3yard-admins", role: "cluster-admin", kind: rbacv1.GroupKind, subject: adminsGroup},
}

func membersIn(namespace string) binding {
	return binding{namespace: namespace, name: membersBinding, role: "edit", kind: rbacv1.GroupKind, subject: membersGroup}
}

// summariseBinding leaves all but the name out of one that is not of k3yard's shape.
func summariseBinding(object metav1.Object, role rbacv1.RoleRef, subjects []rbacv1.Subject) (binding, bool) {
	b := binding{namespace: object.GetNamespace(), name: object.GetName()}
	if role.Kind == "ClusterRole" && len(subjects) == 1 {
		b.role, b.kind, b.subject = role.Name, subjects[0].Kind, subjects[0].Name
	}
	return b, true
}

// bind replaces a binding that names another role, which cannot be changed in place.
func (c *Client) bind(ctx context.Context, b binding) error {
	err := c.applyBinding(ctx, b)
	if apierrors.IsInvalid(err) {
		if err = c.unbind(ctx, b); err == nil {
			err = c.applyBinding(ctx, b)
		}
	}
	return err
}

func (c *Client) applyBinding(ctx context.Context, b binding) (err error) {
	role := applyrbac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName(b.role)
	subject := applyrbac.Subject().WithAPIGroup(rbacv1.GroupName).WithKind(b.kind).WithName(b.subject)
	if b.namespace == "" {
		object := applyrbac.ClusterRoleBinding(b.name).WithLabels(managed).WithRoleRef(role).WithSubjects(subject)
		_, err = c.typed.rbac.ClusterRoleBindings().Apply(ctx, object, applyOptions)
		return err
	}
	object := applyrbac.RoleBinding(b.name, b.namespace).WithLabels(managed).WithRoleRef(role).WithSubjects(subject)
	_, err = c.typed.rbac.RoleBindings(b.namespace).Apply(ctx, object, applyOptions)
	return err
}

func (c *Client) unbind(ctx context.Context, b binding) error {
	if b.namespace == "" {
		return ignoreNotFound(c.typed.rbac.ClusterRoleBindings().Delete(ctx, b.name, metav1.DeleteOptions{}))
	}
	return ignoreNotFound(c.typed.rbac.RoleBindings(b.namespace).Delete(ctx, b.name, metav1.DeleteOptions{}))
}

type role struct {
	name  string
	rules []rbacv1.PolicyRule
}

func standingRoles(readable []rbacv1.PolicyRule) []role {
	impersonate, core := []string{"impersonate"}, []string{corev1.GroupName}
	return []role{
		{gatewayRole, []rbacv1.PolicyRule{
			{Verbs: impersonate, APIGroups: core, Resources: []string{"users"}},
			{Verbs: impersonate, APIGroups: core, Resources: []string{"groups"}, ResourceNames: []string{viewersGroup, membersGroup, adminsGroup}},
		}},
		{viewerRole, readable},
	}
}

func rolesKept(roles []role, bindings []binding, readable []rbacv1.PolicyRule) bool {
	for _, want := range standingRoles(readable) {
		if !slices.ContainsFunc(roles, func(r role) bool { return r.name == want.name && equality.Semantic.DeepEqual(r.rules, want.rules) }) {
			return false
		}
	}
	return !slices.ContainsFunc(standingBindings, func(want binding) bool { return !slices.Contains(bindings, want) })
}

// readableRules names every resource that the cluster serves, custom ones too, since
// a role cannot say "all but Secrets". An API that does not answer is left out for now.
func (c *Client) readableRules(ctx context.Context) ([]rbacv1.PolicyRule, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	_, lists, err := c.typed.discovery.ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("list the API's resources: %w", err)
	}
	byGroup := map[string][]string{corev1.GroupName: {"pods/log"}}
	for _, list := range lists {
		group, _, versioned := strings.Cut(list.GroupVersion, "/")
		if !versioned {
			group = corev1.GroupName
		}
		for _, resource := range list.APIResources {
			if harmlessToRead(group, resource) {
				byGroup[group] = append(byGroup[group], resource.Name)
			}
		}
	}
	var rules []rbacv1.PolicyRule
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		slices.Sort(byGroup[group])
		rules = append(rules, rbacv1.PolicyRule{Verbs: []string{"get", "list", "watch"}, APIGroups: []string{group}, Resources: slices.Compact(byGroup[group])})
	}
	return rules, nil
}

// harmlessToRead allows subresources by name: a GET on others, such as pods/exec or nodes/proxy, runs commands.
func harmlessToRead(group string, resource metav1.APIResource) bool {
	name, sub, _ := strings.Cut(resource.Name, "/")
	secret := group == corev1.GroupName && name == "secrets" || ofRancher(group)
	return !secret && name != rbacv1.ResourceAll && slices.Contains([]string{"", "status", "scale"}, sub) &&
		(slices.Contains(resource.Verbs, "get") || slices.Contains(resource.Verbs, "list"))
}

// SetRoles puts the gateway's, the viewers' and the admins' rights in place, after the policy that limits members. It needs a running Watch.
func (c *Client) SetRoles(ctx context.Context) error {
	readable := c.readable.Load()
	if readable == nil {
		return errors.New("the API's resources have not been listed yet")
	}
	if err := c.setPolicy(ctx); err != nil {
		return fmt.Errorf("set the policy %s: %w", balancerPolicyName, err)
	}
	for _, r := range standingRoles(*readable) {
		object := applyrbac.ClusterRole(r.name).WithLabels(managed)
		for _, rule := range r.rules {
			object.WithRules(applyrbac.PolicyRule().WithVerbs(rule.Verbs...).WithAPIGroups(rule.APIGroups...).
				WithResources(rule.Resources...).WithResourceNames(rule.ResourceNames...))
		}
		if _, err := c.typed.rbac.ClusterRoles().Apply(ctx, object, applyOptions); err != nil {
			return fmt.Errorf("apply the role %s: %w", r.name, err)
		}
	}
	for _, b := range standingBindings {
		if err := c.bind(ctx, b); err != nil {
			return fmt.Errorf("apply the binding %s: %w", b.name, err)
		}
	}
	return nil
}

// OpenNamespace lets members edit in a namespace, but only once it refuses privileged pods and falls under the policy.
func (c *Client) OpenNamespace(ctx context.Context, name string) error {
	namespace := applycore.Namespace(name).WithLabels(map[string]string{enforceLabel: baselineLevel, membersLabel: "true"})
	if _, err := c.typed.core.Namespaces().Apply(ctx, namespace, applyOptions); err != nil {
		return err
	}
	return c.bind(ctx, membersIn(name))
}

// CloseNamespace takes the members' rights away, and leaves all that the namespace holds.
func (c *Client) CloseNamespace(ctx context.Context, name string) error {
	return c.unbind(ctx, membersIn(name))
}

func guardedNamespace(namespace *corev1.Namespace) (string, bool) {
	return namespace.Name, namespace.Labels[enforceLabel] == baselineLevel && namespace.Labels[membersLabel] == "true"
}

func memberNamespaces(bindings []binding, guarded []string) []cluster.KubeNamespace {
	var namespaces []cluster.KubeNamespace
	for _, b := range bindings {
		if b.name == membersBinding {
			namespaces = append(namespaces, cluster.KubeNamespace{Name: b.namespace, Kept: b == membersIn(b.namespace) && slices.Contains(guarded, b.namespace)})
		}
	}
	return namespaces
}
