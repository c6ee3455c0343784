package kubeapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

// renderedLabel marks the objects that a release's templates made, which its next revision may drop.
const renderedLabel = "sandbox.invalid/rendered"

var definitions = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// unserved gives an object to read into, for the kinds that Kubernetes has and this API does not serve. Those are checked, and not stored.
func unserved(kind schema.GroupVersionKind) any {
	return map[schema.GroupVersionKind]any{
		core.WithKind("LimitRange"):    &corev1.LimitRange{},
		core.WithKind("ResourceQuota"): &corev1.ResourceQuota{}, rbac.WithKind("Role"): &rbacv1.Role{}, batch.WithKind("CronJob"): &batchv1.CronJob{},
		networkingv1.SchemeGroupVersion.WithKind("IngressClass"):  &networkingv1.IngressClass{},
		networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"): &networkingv1.NetworkPolicy{},
		storagev1.SchemeGroupVersion.WithKind("StorageClass"):     &storagev1.StorageClass{},
		definitions: new(any),
	}[kind]
}

// rendered is one object of a release. kind is nil if it is not stored.
type rendered struct {
	kind   *kind
	object object
	// fault is why the API would refuse it.
	fault error
}

// build does what Helm does before it records a revision: it finds each object's kind, and that no one else has the object.
func (c *Cluster) build(release charts.Release, chart *helmChart) ([]rendered, error) {
	var all []rendered
	for _, raw := range release.Objects {
		var head metav1.PartialObjectMetadata
		if err := json.Unmarshal(raw, &head); err != nil || head.APIVersion == "" || head.Kind == "" {
			return nil, errors.New("unable to build kubernetes objects from release manifest: apiVersion or kind not set")
		}
		var r rendered
		into := unserved(head.GroupVersionKind())
		if i := slices.IndexFunc(kinds, func(k *kind) bool { return k.GroupVersionKind == head.GroupVersionKind() }); i >= 0 {
			r.kind, r.object = kinds[i], kinds[i].newObject()
			into = r.object
		} else if into == nil {
			into = c.customResource(head.GroupVersionKind())
		}
		if into == nil {
			return nil, fmt.Errorf("unable to build kubernetes objects from release manifest: resource mapping not found for name: %q: "+
				"no matches for kind %q in version %q\nensure CRDs are installed first", head.Name, head.Kind, head.APIVersion)
		}
		unknown, err := strictjson.UnmarshalStrict(raw, into)
		if r.fault = errors.Join(append(unknown, err)...); r.fault != nil {
			r.fault = fmt.Errorf("%s %q is invalid: %w", head.Kind, head.Name, r.fault)
		}
		if r.kind != nil {
			if r.object.SetNamespace(cmp.Or(head.Namespace, chart.targetNamespace())); !r.kind.namespaced {
				r.object.SetNamespace("")
			}
			if existing := c.store.objects[r.kind][keyOf(r.object)]; existing != nil && !inRelease(existing, chart) {
				return nil, fmt.Errorf("%s %q exists and cannot be imported into the current release: invalid ownership metadata", head.Kind, head.Name)
			}
		}
		all = append(all, r)
	}
	return all, nil
}

func inRelease(obj object, chart *helmChart) bool {
	notes := obj.GetAnnotations()
	return notes["meta.helm.sh/release-name"] == chart.Name && notes["meta.helm.sh/release-namespace"] == chart.targetNamespace()
}

// applyRendered writes a revision's objects, namespaces first, and deletes those that only an earlier one had.
func (c *Cluster) applyRendered(objects []rendered, chart *helmChart) error {
	isNamespace := func(r rendered) bool { return r.kind == namespaces }
	first := slices.DeleteFunc(slices.Clone(objects), func(r rendered) bool { return !isNamespace(r) })
	for _, r := range append(first, slices.DeleteFunc(slices.Clone(objects), isNamespace)...) {
		if err := c.applyOne(r, chart); err != nil {
			return err
		}
	}
	var err error
	for _, k := range kinds {
		for at, obj := range c.store.objects[k] {
			if obj.GetLabels()[renderedLabel] != "" && inRelease(obj, chart) &&
				!slices.ContainsFunc(objects, func(r rendered) bool { return r.kind == k && keyOf(r.object) == at }) {
				err = errors.Join(err, c.store.remove(k, obj))
			}
		}
	}
	return err
}

func (c *Cluster) applyOne(r rendered, chart *helmChart) error {
	if r.fault != nil || r.kind == nil {
		return r.fault
	}
	marks := metav1.ObjectMeta{Labels: r.object.GetLabels(), Annotations: r.object.GetAnnotations()}
	adopt(&marks, chart)
	marks.Labels[renderedLabel] = "true"
	r.object.SetLabels(marks.Labels)
	r.object.SetAnnotations(marks.Annotations)
	merged, err := apply(r.kind, c.store.objects[r.kind][keyOf(r.object)], encode(r.object), "helm", true)
	if err != nil {
		return err
	}
	obj := r.kind.newObject()
	if err := json.Unmarshal(merged, obj); err != nil {
		return err
	}
	_, err = c.store.put(r.kind, obj, writeOptions{})
	return err
}
