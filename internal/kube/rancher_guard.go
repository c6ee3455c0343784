package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const rancherPolicyName = "k3yard-rancher-name"

// k3sGroups end like Rancher's, and hold no credentials.
var k3sGroups = []string{"helm.cattle.io", "k3s.cattle.io", "upgrade.cattle.io"}

// ofRancher is true of the API groups in which Rancher and Fleet keep sessions, tokens and bundled Secrets in the clear.
func ofRancher(group string) bool {
	return strings.HasSuffix(group, ".cattle.io") && !slices.Contains(k3sGroups, group)
}

// hostsCovering lists the hosts of an Ingress's rule that take requests for a name.
func hostsCovering(hostname string) []string {
	_, parent, _ := strings.Cut(hostname, ".")
	return []string{"", hostname, "*." + parent}
}

// RancherPolicy refuses the Ingresses that could take requests for a name.
func RancherPolicy(hostname string) *admissionv1.ValidatingAdmissionPolicy {
	policy, hosts := balancerPolicy(), hostsCovering(hostname)
	policy.Name = rancherPolicyName
	rule := &policy.Spec.MatchConstraints.ResourceRules[0]
	rule.APIGroups, rule.Resources = []string{networkingv1.GroupName}, []string{"ingresses"}
	policy.Spec.Validations = []admissionv1.Validation{{
		Expression: fmt.Sprintf(`!has(object.spec.defaultBackend) && (!has(object.spec.rules) || object.spec.rules.all(r, has(r.host) && !(r.host in [%q, %q, %q])))`,
			hosts[0], hosts[1], hosts[2]),
		Reason:  new(metav1.StatusReasonForbidden),
		Message: "in a namespace of the members, each rule of an Ingress needs a host that does not cover " + hostname + ", and there can be no default backend",
	}}
	return policy
}

func takesRequestsFor(ingress *networkingv1.Ingress, hostname string) bool {
	return ingress.Spec.DefaultBackend != nil ||
		slices.ContainsFunc(ingress.Spec.Rules, func(r networkingv1.IngressRule) bool { return slices.Contains(hostsCovering(hostname), r.Host) })
}

// GuardRancherName keeps members from routing Rancher's name, and with it passwords, to pods of theirs. It fails while an earlier Ingress does.
func (c *Client) GuardRancherName(ctx context.Context, hostname string) error {
	admission, binding := c.typed.admission, balancerPolicyBinding()
	binding.Name, binding.Spec.PolicyName = rancherPolicyName, rancherPolicyName
	err := errors.Join(replace(ctx, admission.ValidatingAdmissionPolicies(), RancherPolicy(hostname)), replace(ctx, admission.ValidatingAdmissionPolicyBindings(), binding))
	if err != nil {
		return fmt.Errorf("set the policy %s: %w", rancherPolicyName, err)
	}
	namespaces, err := c.typed.core.Namespaces().List(ctx, metav1.ListOptions{LabelSelector: membersLabel + "=true"})
	if err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		ingresses, err := c.typed.networking.Ingresses(namespace.Name).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, ingress := range ingresses.Items {
			if takesRequestsFor(&ingress, hostname) {
				return fmt.Errorf("the Ingress %s/%s could receive what is sent to %s; delete it, or give it hosts of its own", namespace.Name, ingress.Name, hostname)
			}
		}
	}
	return nil
}

// UnguardRancherName removes that policy.
func (c *Client) UnguardRancherName(ctx context.Context) error {
	admission := c.typed.admission
	return errors.Join(
		ignoreNotFound(admission.ValidatingAdmissionPolicyBindings().Delete(ctx, rancherPolicyName, metav1.DeleteOptions{})),
		ignoreNotFound(admission.ValidatingAdmissionPolicies().Delete(ctx, rancherPolicyName, metav1.DeleteOptions{})))
}
