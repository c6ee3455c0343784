package cluster

import (
	"fmt"
	"slices"
	"strings"
)

const (
	defaultNamespace = "default"
	maxNamespaces    = 50
	maxNamespaceName = 63
)

// addonNamespaces hold service accounts with rights over the whole cluster.
var addonNamespaces = []string{"cert-manager"}

// MemberNamespaces lists where the team's members may work.
func (s *Spec) MemberNamespaces() []string {
	listed := slices.DeleteFunc(slices.Clone(s.Namespaces), func(name string) bool { return name == defaultNamespace })
	return append([]string{defaultNamespace}, listed...)
}

func (s *Spec) validateNamespaces(ps *Problems) {
	if len(s.Namespaces) > maxNamespaces {
		ps.Addf("namespaces", "List at most %d namespaces.", maxNamespaces)
		return
	}
	for i, name := range s.Namespaces {
		switch location := fmt.Sprintf("namespaces[%d]", i); {
		case len(name) > maxNamespaceName || !namePattern.MatchString(name):
			ps.Addf(location, "%s is not a namespace's name. Use up to %d lower-case letters, digits and inner hyphens.", Quote(name), maxNamespaceName)
		case strings.HasPrefix(name, "kube-"):
			ps.Addf(location, "Namespaces that begin with kube- belong to Kubernetes. Choose another name.")
		case slices.Contains(addonNamespaces, name):
			ps.Addf(location, "%s belongs to an add-on. Choose another name.", name)
		case slices.Contains(s.Namespaces[:i], name):
			ps.Addf(location, "%s is listed twice.", name)
		}
	}
}

// Level is how much someone may do inside a cluster.
type Level string

// The levels.
const (
	// ReadLevel reads everything but Secrets.
	ReadLevel Level = "read"
	// EditLevel also edits in the members' namespaces.
	EditLevel Level = "edit"
	// AdminLevel is cluster-admin.
	AdminLevel Level = "admin"
)
