package kubeapi

import (
	"cmp"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var specPath = field.NewPath("spec")

// admit fills in an object's defaults and finds its faults. old may be nil.
func (s *store) admit(obj, old object) field.ErrorList {
	switch obj := obj.(type) {
	case *corev1.Node:
		return admitNode(obj, as[*corev1.Node](old))
	case *corev1.Namespace:
		defaultNamespace(obj, as[*corev1.Namespace](old))
	case *corev1.Secret:
		return admitSecret(obj, as[*corev1.Secret](old))
	case *corev1.ConfigMap:
		return append(checkDataKeys(obj.Data), checkDataKeys(obj.BinaryData)...)
	case *corev1.Service:
		return s.admitService(obj, as[*corev1.Service](old))
	case *corev1.PersistentVolumeClaim:
		return admitClaim(obj, old == nil)
	case *corev1.PersistentVolume:
		return admitVolume(obj, old == nil)
	case *corev1.Pod:
		return admitPod(obj, as[*corev1.Pod](old))
	case *appsv1.Deployment:
		return append(admitReplicas(&obj.Spec.Replicas), checkTemplate(obj.Spec.Selector, obj.Spec.Template)...)
	case *appsv1.ReplicaSet:
		return append(admitReplicas(&obj.Spec.Replicas), checkTemplate(obj.Spec.Selector, obj.Spec.Template)...)
	case *appsv1.DaemonSet:
		return checkTemplate(obj.Spec.Selector, obj.Spec.Template)
	case *policyv1.PodDisruptionBudget:
		return checkBudget(obj.Spec)
	case *batchv1.Job:
		return checkContainers(specPath.Child("template", "spec"), obj.Spec.Template.Spec)
	case *rbacv1.ClusterRole:
		return checkRules(obj.Rules)
	case *rbacv1.ClusterRoleBinding, *rbacv1.RoleBinding:
		return admitBinding(obj, old)
	case *helmChart:
		return checkHelmChart(obj)
	}
	return nil
}

func invalid(path *field.Path, value string, reasons []string) field.ErrorList {
	var problems field.ErrorList
	for _, reason := range reasons {
		problems = append(problems, field.Invalid(path, value, reason))
	}
	return problems
}

func oneOf[T ~string](path *field.Path, value T, allowed ...T) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, allowed)}
}

func required(path *field.Path, present bool) field.ErrorList {
	if present {
		return nil
	}
	return field.ErrorList{field.Required(path, "")}
}

func admitNode(node, old *corev1.Node) field.ErrorList {
	var problems field.ErrorList
	for i, taint := range node.Spec.Taints {
		path := specPath.Child("taints").Index(i)
		problems = slices.Concat(problems,
			invalid(path.Child("key"), taint.Key, validation.IsQualifiedName(taint.Key)),
			invalid(path.Child("value"), taint.Value, validation.IsValidLabelValue(taint.Value)),
			oneOf(path.Child("effect"), taint.Effect,
				corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute))
		if slices.ContainsFunc(node.Spec.Taints[:i], func(other corev1.Taint) bool { return taint.MatchTaint(&other) }) {
			problems = append(problems, field.Duplicate(path, taint.ToString()))
		}
	}
	if old != nil && old.Spec.ProviderID != "" && old.Spec.ProviderID != node.Spec.ProviderID {
		problems = append(problems,
			field.Forbidden(specPath.Child("providerID"), `node updates may not change providerID except from "" to valid`))
	}
	return problems
}

func defaultNamespace(namespace, old *corev1.Namespace) {
	metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
	if old != nil {
		namespace.Spec = old.Spec
		return
	}
	namespace.Spec.Finalizers = []corev1.FinalizerName{corev1.FinalizerKubernetes}
	namespace.Status.Phase = corev1.NamespaceActive
}

func admitSecret(secret, old *corev1.Secret) field.ErrorList {
	secret.Type = cmp.Or(secret.Type, corev1.SecretTypeOpaque)
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for name, value := range secret.StringData {
		secret.Data[name] = []byte(value)
	}
	secret.StringData = nil
	problems := checkDataKeys(secret.Data)
	if old == nil {
		return problems
	}
	if old.Immutable != nil && *old.Immutable && !maps.EqualFunc(old.Data, secret.Data, slices.Equal) {
		problems = append(problems, field.Forbidden(field.NewPath("data"), "field is immutable when `immutable` is set"))
	}
	return append(problems, apivalidation.ValidateImmutableField(secret.Type, old.Type, field.NewPath("type"))...)
}

func checkDataKeys[V string | []byte](data map[string]V) field.ErrorList {
	var problems field.ErrorList
	size := 0
	for name, value := range data {
		size += len(value)
		problems = append(problems, invalid(field.NewPath("data").Key(name), name, validation.IsConfigMapKey(name))...)
	}
	if size > corev1.MaxSecretSize {
		problems = append(problems, field.TooLong(field.NewPath("data"), "", corev1.MaxSecretSize))
	}
	return problems
}

func admitClaim(claim *corev1.PersistentVolumeClaim, isNew bool) field.ErrorList {
	if isNew {
		setFinalizer(claim, claimProtection, true)
	}
	claim.Status.Phase = cmp.Or(claim.Status.Phase, corev1.ClaimPending)
	return append(required(specPath.Child("accessModes"), len(claim.Spec.AccessModes) > 0),
		required(specPath.Child("resources").Key("storage"), claim.Spec.Resources.Requests.Storage().Sign() > 0)...)
}

func checkContainers(path *field.Path, spec corev1.PodSpec) field.ErrorList {
	problems := required(path.Child("containers"), len(spec.Containers) > 0)
	for i, container := range spec.Containers {
		at := path.Child("containers").Index(i)
		problems = slices.Concat(problems,
			invalid(at.Child("name"), container.Name, validation.IsDNS1123Label(container.Name)),
			required(at.Child("image"), container.Image != ""))
	}
	return problems
}

func checkRules(rules []rbacv1.PolicyRule) field.ErrorList {
	var problems field.ErrorList
	for i, rule := range rules {
		path := field.NewPath("rules").Index(i)
		problems = append(problems, required(path.Child("verbs"), len(rule.Verbs) > 0)...)
		if len(rule.NonResourceURLs) == 0 {
			problems = slices.Concat(problems,
				required(path.Child("apiGroups"), len(rule.APIGroups) > 0),
				required(path.Child("resources"), len(rule.Resources) > 0))
		}
	}
	return problems
}

func admitBinding(binding, old object) field.ErrorList {
	role, subjects := bindingParts(binding)
	role.APIGroup = cmp.Or(role.APIGroup, rbacv1.GroupName)
	roleKinds := []string{clusterRoles.Kind}
	if binding.GetNamespace() != "" {
		roleKinds = append(roleKinds, "Role")
	}
	path := field.NewPath("roleRef")
	problems := slices.Concat(oneOf(path.Child("apiGroup"), role.APIGroup, rbacv1.GroupName),
		oneOf(path.Child("kind"), role.Kind, roleKinds...), required(path.Child("name"), role.Name != ""))
	if oldRole, _ := bindingParts(old); oldRole != nil && *oldRole != *role {
		problems = append(problems, field.Invalid(path, *role, "cannot change roleRef"))
	}
	for i := range subjects {
		problems = append(problems, admitSubject(field.NewPath("subjects").Index(i), &subjects[i], binding.GetNamespace())...)
	}
	return problems
}

func admitSubject(path *field.Path, subject *rbacv1.Subject, namespace string) field.ErrorList {
	problems := append(required(path.Child("name"), subject.Name != ""),
		oneOf(path.Child("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)...)
	if subject.Kind == rbacv1.ServiceAccountKind {
		return slices.Concat(problems, oneOf(path.Child("apiGroup"), subject.APIGroup, ""),
			required(path.Child("namespace"), cmp.Or(subject.Namespace, namespace) != ""))
	}
	subject.APIGroup = cmp.Or(subject.APIGroup, rbacv1.GroupName)
	return append(problems, oneOf(path.Child("apiGroup"), subject.APIGroup, rbacv1.GroupName)...)
}

func checkHelmChart(chart *helmChart) field.ErrorList {
	spec := chart.Spec
	problems := append(
		oneOf(specPath.Child("failurePolicy"), cmp.Or(spec.FailurePolicy, "reinstall"), "abort", "reinstall", "retry"),
		oneOf(specPath.Child("serverSide"), cmp.Or(spec.ServerSide, "auto"), "true", "false", "auto")...)
	if _, err := time.ParseDuration(cmp.Or(spec.Timeout, "0")); err != nil {
		problems = append(problems, field.Invalid(specPath.Child("timeout"), spec.Timeout, "must be a duration"))
	}
	for name, value := range spec.Set {
		switch value.(type) {
		case string, int64, float64:
		default:
			problems = append(problems, field.Invalid(specPath.Child("set").Key(name), value, "must be an integer or a string"))
		}
	}
	return problems
}
