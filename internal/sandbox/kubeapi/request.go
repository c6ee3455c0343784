package kubeapi

import (
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const maxBody = 3 << 20

// request is an HTTP request as Kubernetes reads it.
type request struct {
	access
	http      *http.Request
	user      user
	kind      *kind // nil if the path names no resource that is served
	body      []byte
	mediaType string
	labels    labels.Selector
	fields    fields.Selector
}

func parseRequest(r *http.Request) (*request, error) {
	req := &request{http: r, access: access{verb: strings.ToLower(r.Method), path: strings.TrimSuffix(r.URL.Path, "/")}}
	req.parsePath()
	if req.resource == "" {
		return req, nil
	}
	req.parseVerb()
	if err := req.parseSelectors(); err != nil {
		return nil, err
	}
	if r.Body == nil {
		return req, nil
	}
	var err error
	if req.body, err = io.ReadAll(io.LimitReader(r.Body, maxBody+1)); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if len(req.body) > maxBody {
		return nil, apierrors.NewRequestEntityTooLargeError("limit is 3145728")
	}
	req.mediaType, _, _ = mime.ParseMediaType(r.Header.Get("Content-Type"))
	return req, nil
}

func (r *request) parsePath() {
	var api schema.GroupVersion
	parts := strings.Split(strings.TrimPrefix(r.path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		api, parts = schema.GroupVersion{Version: parts[1]}, parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		api, parts = schema.GroupVersion{Group: parts[1], Version: parts[2]}, parts[3:]
	default:
		return
	}
	if len(parts) > 2 && parts[0] == namespaces.plural {
		r.namespace, parts = parts[1], parts[2:]
	}
	r.group, r.resource = api.Group, parts[0]
	if len(parts) > 1 {
		r.name = parts[1]
		r.resource = strings.Join(append([]string{parts[0]}, parts[2:]...), "/")
	}
	k := kindByPlural(parts[0])
	if k == nil || k.GroupVersion() != api || r.resource != k.plural && r.resource != "pods/log" && r.resource != evictionResource {
		return
	}
	acrossNamespaces := r.name == "" && r.namespace == "" && r.http.Method == http.MethodGet
	if k.namespaced == (r.namespace != "") || acrossNamespaces {
		r.kind = k
	}
}

func (r *request) parseVerb() {
	switch method := r.http.Method; {
	case method == http.MethodGet && r.name == "" && r.flag("watch"):
		r.verb = "watch"
	case method == http.MethodGet && r.name == "":
		r.verb = "list"
	case method == http.MethodPost:
		r.verb = "create"
	case method == http.MethodPut:
		r.verb = "update"
	case method == http.MethodDelete && r.name == "":
		r.verb = "deletecollection"
	}
}

func (r *request) parseSelectors() error {
	var err error
	if r.labels, err = labels.Parse(r.query("labelSelector")); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if r.fields, err = fields.ParseSelector(r.query("fieldSelector")); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	for _, requirement := range r.fields.Requirements() {
		if r.kind != nil && !selectableFields(r.kind.empty).Has(requirement.Field) {
			return apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	return nil
}

func (r *request) query(name string) string { return r.http.URL.Query().Get(name) }

func (r *request) flag(name string) bool {
	return !slices.Contains([]string{"", "0", "false"}, r.query(name))
}

// wants is the access to authorise, which can be narrower than the path says.
func (r *request) wants() access {
	a := r.access
	if a.verb == "list" || a.verb == "watch" {
		a.name, _ = r.fields.RequiresExactMatch(metav1.ObjectNameField)
	}
	if r.kind == namespaces {
		a.namespace = a.name
	}
	return a
}

// selects says whether a list or watch includes an object. It is false for nil.
func (r *request) selects(obj object) bool {
	return obj != nil && (r.namespace == "" || r.namespace == obj.GetNamespace()) &&
		r.labels.Matches(labels.Set(obj.GetLabels())) && r.fields.Matches(selectableFields(obj))
}

func selectableFields(obj object) fields.Set {
	set := fields.Set{metav1.ObjectNameField: obj.GetName(), "metadata.namespace": obj.GetNamespace()}
	switch obj := obj.(type) {
	case *corev1.Pod:
		set["spec.nodeName"], set["status.phase"] = obj.Spec.NodeName, string(obj.Status.Phase)
	case *corev1.Secret:
		set["type"] = string(obj.Type)
	}
	return set
}
