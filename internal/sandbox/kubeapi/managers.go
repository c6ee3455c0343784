package kubeapi

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/yaml"
)

// fieldManager is the API server's own, but with no schema: every list is
// owned as a whole, as a node's taints and a binding's subjects really are.
func fieldManager(k *kind) (*managedfields.FieldManager, error) {
	return managedfields.NewDefaultFieldManager(managedfields.NewDeducedTypeConverter(),
		oneVersion{}, oneVersion{}, oneVersion{}, k.GroupVersionKind, k.GroupVersion(), "", nil)
}

// withoutStatus leaves out what no client can own.
func withoutStatus(encoded []byte) (*unstructured.Unstructured, error) {
	var obj unstructured.Unstructured
	if err := obj.UnmarshalJSON(encoded); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	delete(obj.Object, "status")
	return &obj, nil
}

// recordManager notes in obj who owns the fields that differ from old.
func recordManager(k *kind, old, obj object, manager string) error {
	fields, err := fieldManager(k)
	before, beforeErr := withoutStatus(encode(old))
	after, afterErr := withoutStatus(encode(obj))
	if err := errors.Join(err, beforeErr, afterErr); err != nil {
		return err
	}
	obj.SetManagedFields(as[object](fields.UpdateNoErrors(before, after, manager)).GetManagedFields())
	return nil
}

// apply gives the JSON that results from a server-side apply. old may be nil.
func apply(k *kind, old object, patch []byte, manager string, force bool) ([]byte, error) {
	if old == nil {
		old = k.newObject()
	}
	patch, err := yaml.YAMLToJSONStrict(patch)
	if err != nil {
		return nil, apierrors.NewBadRequest("error decoding YAML: " + err.Error())
	}
	wanted, err := withoutStatus(patch)
	if err != nil {
		return nil, err
	}
	fields, err := fieldManager(k)
	live, liveErr := withoutStatus(encode(old))
	if err := errors.Join(err, liveErr); err != nil {
		return nil, err
	}
	merged, err := fields.Apply(live, wanted, manager, force)
	if err != nil {
		return nil, err
	}
	return encode(merged), nil
}

// oneVersion is the scheme of an API whose kinds each have a single version.
type oneVersion struct{}

var errOneVersion = errors.New("there is no other version to convert to")

func (oneVersion) Convert(_, _, _ any) error { return errOneVersion }

func (oneVersion) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

func (oneVersion) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return label, value, nil
}

func (oneVersion) Default(runtime.Object) {}

func (oneVersion) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	return obj, nil
}
