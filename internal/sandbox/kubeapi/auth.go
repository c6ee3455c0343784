package kubeapi

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net/http"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	mastersGroup       = "system:masters"
	authenticatedGroup = "system:authenticated"
)

type user struct {
	name   string
	groups []string
}

// access is what a request wants: a verb on a resource, or else on a path.
type access struct {
	verb            string
	group, resource string // with any subresource, as "pods/log"
	namespace, name string
	path            string
}

func (c *Cluster) authenticate(r *http.Request) (user, error) {
	unauthorized := apierrors.NewUnauthorized("Unauthorized")
	if r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		return user{}, unauthorized
	}
	leaf, intermediates := r.TLS.PeerCertificates[0], x509.NewCertPool()
	for _, certificate := range r.TLS.PeerCertificates[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := leaf.Verify(x509.VerifyOptions{
		Roots: c.config.ClientCAs, Intermediates: intermediates,
		KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil || leaf.Subject.CommonName == "" {
		return user{}, unauthorized
	}
	return user{leaf.Subject.CommonName, append([]string{authenticatedGroup}, leaf.Subject.Organization...)}, nil
}

// impersonate gives the user whom a request acts as.
func (s *store) impersonate(caller user, header http.Header) (user, error) {
	name, groups := header.Get("Impersonate-User"), header.Values("Impersonate-Group")
	if name == "" {
		if len(groups) > 0 {
			return user{}, apierrors.NewBadRequest("requested groups without impersonating a user")
		}
		return caller, nil
	}
	if err := s.authorize(caller, access{verb: "impersonate", resource: "users", name: name}); err != nil {
		return user{}, err
	}
	for _, group := range groups {
		if err := s.authorize(caller, access{verb: "impersonate", resource: "groups", name: group}); err != nil {
			return user{}, err
		}
	}
	return user{name, append([]string{authenticatedGroup}, groups...)}, nil
}

func (s *store) authorize(u user, a access) error {
	if s.allows(u, a) {
		return nil
	}
	if a.resource == "" {
		return apierrors.NewForbidden(schema.GroupResource{}, "", fmt.Errorf("User %q cannot %s path %q", u.name, a.verb, a.path)) //nolint:staticcheck // Kubernetes' wording
	}
	scope := "at the cluster scope"
	if a.namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", a.namespace)
	}
	resource, _, _ := strings.Cut(a.resource, "/")
	return apierrors.NewForbidden(schema.GroupResource{Group: a.group, Resource: resource}, a.name,
		fmt.Errorf("User %q cannot %s resource %q in API group %q %s", u.name, a.verb, a.resource, a.group, scope)) //nolint:staticcheck // Kubernetes' wording
}

func (s *store) allows(u user, a access) bool {
	if slices.Contains(u.groups, mastersGroup) {
		return true
	}
	for _, binding := range append(list[object](s, clusterRoleBindings), list[object](s, roleBindings)...) {
		scope := binding.GetNamespace()
		ref, subjects := bindingParts(binding)
		bound := slices.ContainsFunc(subjects, func(subject rbacv1.Subject) bool { return u.is(subject, scope) })
		if role := s.role(*ref); bound && role != nil && (scope == "" || scope == a.namespace) &&
			slices.ContainsFunc(role.Rules, a.grantedBy) {
			return true
		}
	}
	return false
}

// role is nil for a namespaced Role, of which there are none here.
func (s *store) role(ref rbacv1.RoleRef) *rbacv1.ClusterRole {
	if ref.Kind != clusterRoles.Kind {
		return nil
	}
	return get[*rbacv1.ClusterRole](s, clusterRoles, "", ref.Name)
}

// bindingParts gives nil for anything but a binding.
func bindingParts(obj object) (*rbacv1.RoleRef, []rbacv1.Subject) {
	switch binding := obj.(type) {
	case *rbacv1.ClusterRoleBinding:
		return &binding.RoleRef, binding.Subjects
	case *rbacv1.RoleBinding:
		return &binding.RoleRef, binding.Subjects
	default:
		return nil, nil
	}
}

func (u user) is(subject rbacv1.Subject, namespace string) bool {
	switch subject.Kind {
	case rbacv1.UserKind:
		return subject.Name == u.name
	case rbacv1.GroupKind:
		return slices.Contains(u.groups, subject.Name)
	default:
		return u.name == "system:serviceaccount:"+cmp.Or(subject.Namespace, namespace)+":"+subject.Name
	}
}

func (a access) grantedBy(rule rbacv1.PolicyRule) bool {
	covers := func(allowed []string, value string) bool {
		return slices.Contains(allowed, "*") || slices.Contains(allowed, value)
	}
	if !covers(rule.Verbs, a.verb) {
		return false
	}
	if a.resource == "" {
		return slices.ContainsFunc(rule.NonResourceURLs, func(pattern string) bool {
			prefix, wildcard := strings.CutSuffix(pattern, "*")
			return pattern == a.path || wildcard && strings.HasPrefix(a.path, prefix)
		})
	}
	return covers(rule.APIGroups, a.group) && covers(rule.Resources, a.resource) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, a.name))
}

// checkEscalation keeps a user from granting rights that they do not hold.
func (s *store) checkEscalation(u user, k *kind, obj object) error {
	role := as[*rbacv1.ClusterRole](obj)
	waiver := access{verb: "escalate", group: rbac.Group, resource: clusterRoles.plural, name: obj.GetName()}
	if ref, _ := bindingParts(obj); ref != nil {
		role = s.role(*ref)
		waiver.verb, waiver.name, waiver.namespace = "bind", ref.Name, obj.GetNamespace()
	}
	switch {
	case k.Group != rbac.Group || s.allows(u, waiver):
		return nil
	case role == nil:
		return apierrors.NewNotFound(clusterRoles.resource(), waiver.name)
	}
	for _, rule := range role.Rules {
		for _, a := range grants(rule, obj.GetNamespace()) {
			if !s.allows(u, a) {
				return apierrors.NewForbidden(k.resource(), obj.GetName(),
					fmt.Errorf("user %q is attempting to grant RBAC permissions not currently held", u.name))
			}
		}
	}
	return nil
}

// grants spells a rule out.
func grants(rule rbacv1.PolicyRule, namespace string) []access {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	var all []access
	for _, verb := range rule.Verbs {
		for _, path := range rule.NonResourceURLs {
			all = append(all, access{verb: verb, namespace: namespace, path: path})
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, name := range names {
					all = append(all, access{verb: verb, group: group, resource: resource, namespace: namespace, name: name})
				}
			}
		}
	}
	return all
}
