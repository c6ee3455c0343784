package kubeapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	strictjson "sigs.k8s.io/json"
)

func (c *Cluster) serveCreate(r *request) (reply, error) {
	obj, err := r.decodeObject(r.body, r.mediaType)
	if err != nil {
		return nil, err
	}
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(obj.GetGenerateName() + rand.String(5))
	}
	if obj.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	}
	if c.store.objects[r.kind][keyOf(obj)] != nil {
		return nil, apierrors.NewAlreadyExists(r.kind.resource(), obj.GetName())
	}
	return c.write(r, obj, nil)
}

func (c *Cluster) serveUpdate(r *request) (reply, error) {
	obj, err := r.decodeObject(r.body, r.mediaType)
	if err != nil {
		return nil, err
	}
	old, err := c.target(r)
	if err != nil {
		return nil, err
	}
	if r.kind == helmCharts {
		// Custom resources allow no unconditional update.
		if problems := required(field.NewPath("metadata", "resourceVersion"), obj.GetResourceVersion() != ""); problems != nil {
			return nil, apierrors.NewInvalid(r.kind.GroupKind(), r.name, problems)
		}
	}
	return c.write(r, obj, old)
}

func (c *Cluster) servePatch(r *request) (reply, error) {
	options := metav1.PatchOptions{FieldManager: r.query("fieldManager")}
	if r.query("force") != "" {
		options.Force = new(r.flag("force"))
	}
	if problems := metavalidation.ValidatePatchOptions(&options, types.PatchType(r.mediaType)); len(problems) > 0 {
		return nil, apierrors.NewInvalid(metav1.SchemeGroupVersion.WithKind("PatchOptions").GroupKind(), "", problems)
	}
	old, err := c.target(r)
	if err != nil && r.isApply() {
		err = c.store.authorize(r.user, access{
			verb: "create", group: r.group, resource: r.resource, namespace: r.namespace, name: r.name,
		})
	}
	if err != nil {
		return nil, err
	}
	patched, err := r.patch(old)
	if err != nil {
		return nil, err
	}
	obj, err := r.decodeObject(patched, runtime.ContentTypeJSON)
	if err != nil {
		return nil, err
	}
	return c.write(r, obj, old)
}

func (r *request) isApply() bool { return types.PatchType(r.mediaType) == types.ApplyYAMLPatchType }

func (r *request) patch(old object) ([]byte, error) {
	var patched []byte
	var err error
	switch patchType := types.PatchType(r.mediaType); {
	case r.isApply():
		return apply(r.kind, old, r.body, r.query("fieldManager"), r.flag("force"))
	case patchType == types.MergePatchType:
		patched, err = jsonpatch.MergePatch(encode(old), r.body)
	case patchType == types.StrategicMergePatchType && r.kind != helmCharts:
		patched, err = strategicpatch.StrategicMergePatch(encode(old), r.body, r.kind.empty)
	default:
		return nil, unsupportedMedia(r.mediaType)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("error decoding patch: " + err.Error())
	}
	return patched, nil
}

// write stores what a client sent. old is nil for a new object.
func (c *Cluster) write(r *request, obj, old object) (reply, error) {
	if r.name != "" && obj.GetName() != r.name {
		return nil, apierrors.NewBadRequest(
			fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", obj.GetName(), r.name))
	}
	code := http.StatusCreated
	if old != nil {
		code = http.StatusOK
		if err := checkPreconditions(r.kind, old, obj.GetUID(), obj.GetResourceVersion()); err != nil {
			return nil, err
		}
	}
	if err := c.store.checkEscalation(r.user, r.kind, obj); err != nil {
		return nil, err
	}
	options := writeOptions{dryRun: r.flag("dryRun")}
	if !r.isApply() {
		program, _, _ := strings.Cut(r.http.UserAgent(), "/")
		options.manager = cmp.Or(r.query("fieldManager"), program, "unknown")
	}
	stored, err := c.store.put(r.kind, obj, options)
	if err != nil {
		return nil, err
	}
	return respondJSON(code, stored), nil
}

// checkPreconditions ignores those that are empty.
func checkPreconditions(k *kind, current object, uid types.UID, resourceVersion string) error {
	if uid != "" && uid != current.GetUID() || resourceVersion != "" && resourceVersion != current.GetResourceVersion() {
		return apierrors.NewConflict(k.resource(), current.GetName(),
			errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	return nil
}

func (c *Cluster) serveDelete(r *request) (reply, error) {
	var options metav1.DeleteOptions
	if len(r.body) > 0 {
		if err := decode(r.body, r.mediaType, &options); err != nil {
			return nil, err
		}
	}
	obj, err := c.target(r)
	if err != nil {
		return nil, err
	}
	if err := c.deleteObject(r, obj, options); err != nil {
		return nil, err
	}
	if remaining := c.store.objects[r.kind][keyOf(obj)]; remaining != nil {
		return respondJSON(http.StatusOK, remaining), nil
	}
	return respondJSON(http.StatusOK, metav1.Status{
		TypeMeta: statusType, Status: metav1.StatusSuccess,
		Details: &metav1.StatusDetails{Name: r.name, Group: r.group, Kind: r.resource, UID: obj.GetUID()},
	}), nil
}

func (c *Cluster) deleteObject(r *request, obj object, options metav1.DeleteOptions) error {
	if p := options.Preconditions; p != nil {
		if err := checkPreconditions(r.kind, obj, ptr.Deref(p.UID, ""), ptr.Deref(p.ResourceVersion, "")); err != nil {
			return err
		}
	}
	switch {
	case r.kind == namespaces && slices.Contains(builtinNamespaces, r.name):
		return apierrors.NewForbidden(r.kind.resource(), r.name, errors.New("this namespace may not be deleted"))
	case len(options.DryRun) > 0 || r.flag("dryRun"):
		return nil
	case r.kind == pods:
		return c.store.removePod(as[*corev1.Pod](obj), options.GracePeriodSeconds)
	}
	return c.store.remove(r.kind, obj)
}

// decodeObject reads an object of the request's kind and namespace.
func (r *request) decodeObject(body []byte, mediaType string) (object, error) {
	if r.kind == helmCharts && mediaType != runtime.ContentTypeJSON {
		return nil, unsupportedMedia(mediaType)
	}
	obj := r.kind.newObject()
	if r.kind == helmCharts {
		obj = &helmChart{} // a custom resource has to state its kind
	}
	if err := decode(body, mediaType, obj); err != nil {
		return nil, err
	}
	if got := obj.GetObjectKind().GroupVersionKind(); mediaType == runtime.ContentTypeJSON && got != r.kind.GroupVersionKind {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%q cannot be handled as %q", got, r.kind.GroupVersionKind))
	}
	if r.kind.namespaced && cmp.Or(obj.GetNamespace(), r.namespace) != r.namespace {
		return nil, apierrors.NewBadRequest(
			"the namespace of the provided object does not match the namespace sent on the request")
	}
	obj.SetNamespace(r.namespace)
	return obj, nil
}

// decode refuses unknown fields, where a real server would by default only warn.
func decode(body []byte, mediaType string, into runtime.Object) error {
	var err error
	switch mediaType {
	case runtime.ContentTypeJSON:
		var unknown []error
		if unknown, err = strictjson.UnmarshalStrict(body, into); len(unknown) > 0 {
			err = runtime.NewStrictDecodingError(unknown)
		}
	case runtime.ContentTypeProtobuf:
		// With a scheme that knows no types, the serializer fills in the one given.
		empty := runtime.NewScheme()
		_, _, err = protobuf.NewSerializer(empty, empty).Decode(body, nil, into)
	default:
		return unsupportedMedia(mediaType)
	}
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

func unsupportedMedia(mediaType string) error {
	return failure(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType,
		"the body of the request was in an unknown format: "+mediaType)
}
