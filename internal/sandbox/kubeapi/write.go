package kubeapi

import (
	"bytes"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

type writeOptions struct {
	// manager is recorded as the owner of the fields that change. It is empty
	// after a server-side apply, which has already recorded them.
	manager string
	// withStatus is for controllers: a client cannot set an object's status.
	withStatus bool
	dryRun     bool
}

func now() metav1.Time { return metav1.Now().Rfc3339Copy() }

// put validates an object and creates or replaces it. The store keeps obj.
func (s *store) put(k *kind, obj object, options writeOptions) (object, error) {
	old := s.objects[k][keyOf(obj)]
	if old == nil && k.namespaced {
		if err := s.checkNamespace(k, obj); err != nil {
			return nil, err
		}
	}
	obj.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	previous := old
	if old == nil {
		previous = k.newObject()
	}
	if status := part(obj, "Status"); status.IsValid() && !options.withStatus {
		status.Set(part(clone(previous), "Status"))
	}
	if options.manager != "" {
		if err := recordManager(k, previous, obj, options.manager); err != nil {
			return nil, err
		}
	}
	problems := s.admit(obj, old)
	stamp(obj, old)
	problems = append(validation.ValidateObjectMetaAccessor(obj, k.namespaced, k.validName, field.NewPath("metadata")),
		problems...)
	switch {
	case len(problems) > 0:
		return nil, apierrors.NewInvalid(k.GroupKind(), obj.GetName(), problems)
	case old != nil && bytes.Equal(timeless(old), timeless(obj)):
		return old, nil
	case options.dryRun:
		return obj, nil
	case obj.GetDeletionTimestamp() != nil && !held(obj):
		return obj, s.commit(k, old, nil)
	default:
		return obj, s.commit(k, old, obj)
	}
}

func (s *store) checkNamespace(k *kind, obj object) error {
	namespace := get[*corev1.Namespace](s, namespaces, "", obj.GetNamespace())
	if namespace == nil {
		return apierrors.NewNotFound(namespaces.resource(), obj.GetNamespace())
	}
	if namespace.DeletionTimestamp != nil {
		return apierrors.NewForbidden(k.resource(), obj.GetName(),
			fmt.Errorf("unable to create new content in namespace %s because it is being terminated", namespace.Name))
	}
	return nil
}

// part is an object's Spec or Status; it is invalid for a kind without one.
func part(obj object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

// stamp sets the metadata that belongs to the server.
func stamp(obj, old object) {
	if old == nil {
		old = &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: uuid.NewUUID(), CreationTimestamp: now()}}
	}
	obj.SetUID(old.GetUID())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	obj.SetDeletionTimestamp(old.GetDeletionTimestamp())
	obj.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetGeneration(old.GetGeneration())
	if obj.GetObjectKind().GroupVersionKind().Group == core.Group {
		return
	}
	spec, oldSpec := part(obj, "Spec"), part(old, "Spec")
	if spec.IsValid() && (!oldSpec.IsValid() || !bytes.Equal(encode(spec.Interface()), encode(oldSpec.Interface()))) {
		obj.SetGeneration(old.GetGeneration() + 1)
	}
}

// timeless encodes an object so that a write which changes nothing compares equal.
func timeless(obj object) []byte {
	obj = clone(obj)
	managers := obj.GetManagedFields()
	for i := range managers {
		managers[i].Time = nil
	}
	return encode(obj)
}

// held says whether a finalizer or a grace period keeps an object from going.
func held(obj object) bool {
	namespace := as[*corev1.Namespace](obj)
	return len(obj.GetFinalizers()) > 0 || namespace != nil && len(namespace.Spec.Finalizers) > 0 ||
		ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) > 0
}

// remove deletes an object, or marks it for its finalizers.
func (s *store) remove(k *kind, obj object) error {
	if k == pods {
		return s.removePod(as[*corev1.Pod](obj), nil)
	}
	if !held(obj) {
		return s.commit(k, obj, nil)
	}
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	marked := clone(obj)
	marked.SetDeletionTimestamp(new(now()))
	if namespace := as[*corev1.Namespace](marked); namespace != nil {
		namespace.Status.Phase = corev1.NamespaceTerminating
	}
	return s.commit(k, obj, marked)
}

// save is put for the cluster's own components.
func (s *store) save(k *kind, obj object) error {
	_, err := s.put(k, obj, writeOptions{manager: "k3s", withStatus: true})
	return err
}

// edit changes the current state of an object, unless it has gone or been
// replaced by another of its name.
func edit[T object](s *store, k *kind, obj T, mutate func(T)) error {
	current := s.objects[k][keyOf(obj)]
	if current == nil || current.GetUID() != obj.GetUID() {
		return nil
	}
	edited := as[T](current.DeepCopyObject())
	mutate(edited)
	if equality.Semantic.DeepEqual(current, edited) {
		return nil
	}
	return s.save(k, edited)
}
