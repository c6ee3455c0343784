package kubeapi

import (
	"net/http"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
)

var namedGroups = []schema.GroupVersion{apps, policy, batch, rbac, admission, k3sGroup, helm, ingresses.GroupVersion()}

// discover serves the paths that name no resource.
func (c *Cluster) discover(r *request) (reply, error) {
	switch r.path {
	case "/readyz", "/livez", "/healthz":
		return respond(http.StatusOK, "text/plain; charset=utf-8", []byte("ok")), nil
	case "/version":
		return respondJSON(http.StatusOK, version.Info{
			Major: strconv.FormatUint(uint64(c.version.Major()), 10), Minor: strconv.FormatUint(uint64(c.version.Minor()), 10),
			GitVersion: c.config.Version, Platform: "linux/amd64",
		}), nil
	case "/api":
		return respondJSON(http.StatusOK, metav1.APIVersions{
			TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{core.Version},
		}), nil
	case "/api/v1":
		return respondJSON(http.StatusOK, resourceList(core)), nil
	case "/apis":
		return respondJSON(http.StatusOK, groupList()), nil
	}
	for _, api := range namedGroups {
		if r.path == "/apis/"+api.String() {
			return respondJSON(http.StatusOK, resourceList(api)), nil
		}
	}
	return nil, errNoSuchPath
}

func groupList() metav1.APIGroupList {
	groups := metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}}
	for _, api := range namedGroups {
		only := metav1.GroupVersionForDiscovery{GroupVersion: api.String(), Version: api.Version}
		groups.Groups = append(groups.Groups, metav1.APIGroup{
			Name: api.Group, Versions: []metav1.GroupVersionForDiscovery{only}, PreferredVersion: only,
		})
	}
	return groups
}

func resourceList(api schema.GroupVersion) metav1.APIResourceList {
	resources := metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: api.String(),
	}
	for _, k := range kinds {
		if k.GroupVersion() != api {
			continue
		}
		resources.APIResources = append(resources.APIResources, metav1.APIResource{
			Name: k.plural, SingularName: strings.ToLower(k.Kind), ShortNames: k.shortNames, Kind: k.Kind,
			Namespaced: k.namespaced, Verbs: []string{"create", "delete", "get", "list", "patch", "update", "watch"},
		})
		if k == pods {
			resources.APIResources = append(resources.APIResources,
				metav1.APIResource{Name: "pods/log", Kind: k.Kind, Namespaced: true, Verbs: []string{"get"}},
				metav1.APIResource{
					Name: evictionResource, Group: policy.Group, Version: policy.Version, Kind: "Eviction", Namespaced: true, Verbs: []string{"create"},
				})
		}
	}
	return resources
}
