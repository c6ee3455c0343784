package kubeapi

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// defaultTolerationSeconds is how long a pod stays on a node that has fallen silent.
const defaultTolerationSeconds = 300

func admitPod(pod, old *corev1.Pod) field.ErrorList {
	pod.Status.Phase = cmp.Or(pod.Status.Phase, corev1.PodPending)
	for _, name := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if len(tolerating(&pod.Spec, corev1.Taint{Key: name, Effect: corev1.TaintEffectNoExecute})) == 0 {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: name, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(defaultTolerationSeconds)),
			})
		}
	}
	problems := checkContainers(specPath, pod.Spec)
	if old != nil && old.Spec.NodeName != "" {
		problems = append(problems, apivalidation.ValidateImmutableField(pod.Spec.NodeName, old.Spec.NodeName, specPath.Child("nodeName"))...)
	}
	return problems
}

func admitReplicas(replicas **int32) field.ErrorList {
	*replicas = cmp.Or(*replicas, new(int32(1)))
	return apivalidation.ValidateNonnegativeField(int64(**replicas), specPath.Child("replicas"))
}

func checkTemplate(selector *metav1.LabelSelector, template corev1.PodTemplateSpec) field.ErrorList {
	path := specPath.Child("template")
	problems := append(checkContainers(path.Child("spec"), template.Spec),
		oneOf(path.Child("spec", "restartPolicy"), cmp.Or(template.Spec.RestartPolicy, corev1.RestartPolicyAlways), corev1.RestartPolicyAlways)...)
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	switch {
	case selector == nil || err != nil || parsed.Empty():
		return append(problems, field.Required(specPath.Child("selector"), ""))
	case !parsed.Matches(labels.Set(template.Labels)):
		return append(problems, field.Invalid(path.Child("metadata", "labels"), template.Labels, "`selector` does not match template `labels`"))
	}
	return problems
}

func checkBudget(spec policyv1.PodDisruptionBudgetSpec) field.ErrorList {
	problems := metavalidation.ValidateLabelSelector(spec.Selector, metavalidation.LabelSelectorValidationOptions{}, specPath.Child("selector"))
	if spec.MinAvailable != nil && spec.MaxUnavailable != nil {
		problems = append(problems, field.Forbidden(specPath, "minAvailable and maxUnavailable cannot be both set"))
	}
	if value := cmp.Or(spec.MinAvailable, spec.MaxUnavailable); value != nil {
		if count, err := intstr.GetScaledValueFromIntOrPercent(value, 100, true); err != nil || count < 0 || value.Type == intstr.String && count > 100 {
			problems = append(problems, field.Invalid(specPath, value.String(), "must be a count or a percentage"))
		}
	}
	return problems
}

func admitVolume(volume *corev1.PersistentVolume, isNew bool) field.ErrorList {
	spec := &volume.Spec
	spec.PersistentVolumeReclaimPolicy = cmp.Or(spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	volume.Status.Phase = cmp.Or(volume.Status.Phase, corev1.VolumePending)
	if isNew {
		setFinalizer(volume, volumeProtection, true)
	}
	return slices.Concat(
		required(specPath.Child("accessModes"), len(spec.AccessModes) > 0),
		required(specPath.Child("capacity"), spec.Capacity.Storage().Sign() > 0),
		required(specPath, spec.PersistentVolumeSource != corev1.PersistentVolumeSource{}),
		required(specPath.Child("nodeAffinity"), spec.Local == nil || spec.NodeAffinity != nil),
		required(specPath.Child("nodeAffinity", "required"), spec.NodeAffinity == nil || spec.NodeAffinity.Required != nil))
}
