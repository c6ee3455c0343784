package kubeapi

import (
	"encoding/json"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

// object is an API object. Once stored it is never changed, only replaced.
type object interface {
	metav1.Object
	runtime.Object
}

type kind struct {
	schema.GroupVersionKind
	plural     string
	shortNames []string
	namespaced bool
	validName  validation.ValidateNameFunc
	empty      object
}

var (
	core      = corev1.SchemeGroupVersion
	rbac      = rbacv1.SchemeGroupVersion
	batch     = batchv1.SchemeGroupVersion
	apps      = appsv1.SchemeGroupVersion
	policy    = policyv1.SchemeGroupVersion
	admission = admissionv1.SchemeGroupVersion
	helm      = schema.GroupVersion{Group: "helm.cattle.io", Version: "v1"}

	subdomain = validation.NameIsDNSSubdomain
	segment   = func(name string, _ bool) []string { return content.IsPathSegmentName(name) }

	nodes      = &kind{core.WithKind("Node"), "nodes", []string{"no"}, false, subdomain, &corev1.Node{}}
	secrets    = &kind{core.WithKind("Secret"), "secrets", nil, true, subdomain, &corev1.Secret{}}
	configMaps = &kind{core.WithKind("ConfigMap"), "configmaps", []string{"cm"}, true, subdomain, &corev1.ConfigMap{}}
	pods       = &kind{core.WithKind("Pod"), "pods", []string{"po"}, true, subdomain, &corev1.Pod{}}
	jobs       = &kind{batch.WithKind("Job"), "jobs", nil, true, subdomain, &batchv1.Job{}}
	helmCharts = &kind{helm.WithKind("HelmChart"), "helmcharts", nil, true, subdomain, &helmChart{}}
	namespaces = &kind{
		core.WithKind("Namespace"), "namespaces", []string{"ns"}, false, validation.NameIsDNSLabel, &corev1.Namespace{},
	}
	services = &kind{
		core.WithKind("Service"), "services", []string{"svc"}, true, validation.NameIsDNSLabel, &corev1.Service{},
	}
	claims = &kind{
		core.WithKind("PersistentVolumeClaim"), "persistentvolumeclaims", []string{"pvc"}, true, subdomain,
		&corev1.PersistentVolumeClaim{},
	}
	serviceAccounts = &kind{core.WithKind("ServiceAccount"), "serviceaccounts", []string{"sa"}, true, subdomain, &corev1.ServiceAccount{}}
	volumes         = &kind{core.WithKind("PersistentVolume"), "persistentvolumes", []string{"pv"}, false, subdomain, &corev1.PersistentVolume{}}
	deployments     = &kind{apps.WithKind("Deployment"), "deployments", []string{"deploy"}, true, subdomain, &appsv1.Deployment{}}
	replicaSets     = &kind{apps.WithKind("ReplicaSet"), "replicasets", []string{"rs"}, true, subdomain, &appsv1.ReplicaSet{}}
	daemonSets      = &kind{apps.WithKind("DaemonSet"), "daemonsets", []string{"ds"}, true, subdomain, &appsv1.DaemonSet{}}
	// Ingresses are stored, and route nothing.
	ingresses = &kind{networkingv1.SchemeGroupVersion.WithKind("Ingress"), "ingresses", []string{"ing"}, true, subdomain, &networkingv1.Ingress{}}
	// StatefulSets are stored, and get no pods.
	statefulSets = &kind{apps.WithKind("StatefulSet"), "statefulsets", []string{"sts"}, true, subdomain, &appsv1.StatefulSet{}}
	budgets      = &kind{policy.WithKind("PodDisruptionBudget"), "poddisruptionbudgets", []string{"pdb"}, true, subdomain, &policyv1.PodDisruptionBudget{}}

	clusterRoles        = &kind{rbac.WithKind("ClusterRole"), "clusterroles", nil, false, segment, &rbacv1.ClusterRole{}}
	roleBindings        = &kind{rbac.WithKind("RoleBinding"), "rolebindings", nil, true, segment, &rbacv1.RoleBinding{}}
	clusterRoleBindings = &kind{
		rbac.WithKind("ClusterRoleBinding"), "clusterrolebindings", nil, false, segment, &rbacv1.ClusterRoleBinding{},
	}
	// Admission policies are stored, and never evaluated.
	policies = &kind{
		admission.WithKind("ValidatingAdmissionPolicy"), "validatingadmissionpolicies", nil, false, subdomain,
		&admissionv1.ValidatingAdmissionPolicy{},
	}
	policyBindings = &kind{
		admission.WithKind("ValidatingAdmissionPolicyBinding"), "validatingadmissionpolicybindings", nil, false, subdomain,
		&admissionv1.ValidatingAdmissionPolicyBinding{},
	}

	kinds = []*kind{
		nodes, namespaces, secrets, configMaps, services, claims, volumes, pods, jobs, deployments, replicaSets, daemonSets, statefulSets, budgets,
		clusterRoles, clusterRoleBindings, roleBindings, policies, policyBindings, helmCharts, snapshotFiles, serviceAccounts, ingresses,
	}
)

func kindByPlural(plural string) *kind {
	for _, k := range kinds {
		if k.plural == plural {
			return k
		}
	}
	return nil
}

func (k *kind) resource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.plural}
}

func (k *kind) newObject() object {
	obj := clone(k.empty)
	obj.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	return obj
}

// as narrows an object whose type the caller knows. It gives nil for nil.
func as[T object](obj runtime.Object) T {
	typed, _ := obj.(T)
	return typed
}

func clone[T object](obj T) T { return as[T](obj.DeepCopyObject()) }

type helmChart struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   charts.Spec     `json:"spec"`
	Status helmChartStatus `json:"status,omitzero"`
}

type helmChartStatus struct {
	JobName    string               `json:"jobName,omitempty"`
	Conditions []helmChartCondition `json:"conditions,omitempty"`
}

type helmChartCondition struct {
	Type    string                 `json:"type"`
	Status  corev1.ConditionStatus `json:"status"`
	Reason  string                 `json:"reason,omitempty"`
	Message string                 `json:"message,omitempty"`
}

func (h *helmChart) DeepCopyObject() runtime.Object {
	var copied helmChart
	utilruntime.Must(json.Unmarshal(encode(h), &copied))
	return &copied
}

// encode marshals this package's own values, all of which have a JSON form.
func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	utilruntime.Must(err)
	return encoded
}
