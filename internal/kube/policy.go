package kube

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// DirectPrefix begins the user in a direct kubeconfig, which only owners get.
	DirectPrefix = "k3yard:"

	balancerPolicyName = "k3yard-balancer-names"
	// Hetzner's cloud controller adopts the project's balancer of this name, whoever's it is, and deletes it with the Service.
	balancerNameAnnotation = "load-balancer.hetzner.cloud/name"
	// membersLabel marks a namespace that is or was open to members.
	membersLabel = "k3yard-members"
)

// balancerPolicy judges by namespace, since members can act as any service account in theirs.
// It spells out the API's defaults, so that it equals what is stored.
func balancerPolicy() *admissionv1.ValidatingAdmissionPolicy {
	owner := fmt.Sprintf(`request.userInfo.username.startsWith(%q) || request.userInfo.?groups.orValue([]).exists(g, g in [%q, %q])`,
		DirectPrefix, adminsGroup, mastersGroup)
	name := fmt.Sprintf(`.metadata.?annotations[?%q]`, balancerNameAnnotation)
	untouched := fmt.Sprintf(`!object%[1]s.hasValue() || (oldObject != null && object%[1]s == oldObject%[1]s)`, name)
	return &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: balancerPolicyName, Labels: managed},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{
				MatchPolicy:       new(admissionv1.Equivalent),
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{membersLabel: "true"}},
				ObjectSelector:    &metav1.LabelSelector{},
				ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
					Rule: admissionv1.Rule{
						APIGroups: []string{corev1.GroupName}, APIVersions: []string{"v1"}, Scope: new(admissionv1.NamespacedScope),
						// A write to the status can change annotations too.
						Resources: []string{"services", "services/status"},
					},
				}}},
			},
			Validations: []admissionv1.Validation{{
				Expression: untouched + " || " + owner,
				Reason:     new(metav1.StatusReasonForbidden),
				Message:    "only the team's owners may set or change the annotation " + balancerNameAnnotation,
			}},
		},
	}
}

func balancerPolicyBinding() *admissionv1.ValidatingAdmissionPolicyBinding {
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: balancerPolicyName, Labels: managed},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: balancerPolicyName, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
}

func intactPolicy(p *admissionv1.ValidatingAdmissionPolicy) (string, bool) {
	return p.Name, equality.Semantic.DeepEqual(p.Spec, balancerPolicy().Spec)
}

func intactPolicyBinding(b *admissionv1.ValidatingAdmissionPolicyBinding) (string, bool) {
	return b.Name, equality.Semantic.DeepEqual(b.Spec, balancerPolicyBinding().Spec)
}

func policyKept(policies, bindings []string) bool {
	return slices.Contains(policies, balancerPolicyName) && slices.Contains(bindings, balancerPolicyName)
}

func (c *Client) setPolicy(ctx context.Context) error {
	admission := c.typed.admission
	if err := replace(ctx, admission.ValidatingAdmissionPolicies(), balancerPolicy()); err != nil {
		return err
	}
	return replace(ctx, admission.ValidatingAdmissionPolicyBindings(), balancerPolicyBinding())
}

type replacer[Object metav1.Object] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (Object, error)
	Create(ctx context.Context, object Object, options metav1.CreateOptions) (Object, error)
	Update(ctx context.Context, object Object, options metav1.UpdateOptions) (Object, error)
}

// replace writes a whole object. Applying it would leave an exemption that someone else has added.
func replace[Object metav1.Object](ctx context.Context, objects replacer[Object], want Object) error {
	held, err := objects.Get(ctx, want.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = objects.Create(ctx, want, metav1.CreateOptions{FieldManager: manager})
	} else if err == nil {
		want.SetResourceVersion(held.GetResourceVersion())
		_, err = objects.Update(ctx, want, metav1.UpdateOptions{FieldManager: manager})
	}
	return err
}
