package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestViewersReadNothingOfRanchers(t *testing.T) {
	for group, readable := range map[string]bool{
		"management.cattle.io": false, "cluster.cattle.io": false, "fleet.cattle.io": false, "ext.cattle.io": false, "helm.cattle.io": true, "example.com": true,
	} {
		assert.Equal(t, readable, harmlessToRead(group, metav1.APIResource{Name: "tokens", Verbs: []string{"list"}}), group)
	}
}

func TestAMembersIngressThatCoversRanchersNameFailsTheGuard(t *testing.T) {
	const name = "rancher.example.com"
	r := newRig(t, fast)
	require.NoError(t, r.OpenNamespace(r.ctx, "default"))
	ingresses := r.typed.networking.Ingresses("default")
	for host, covers := range map[string]bool{name: true, "*.example.com": true, "": true, "shop.example.com": false} {
		ingress := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Name: "site"}, Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: host}}}}
		must(ingresses.Create(r.ctx, ingress, metav1.CreateOptions{}))(t)
		if err := r.GuardRancherName(r.ctx, name); covers {
			require.ErrorContains(t, err, "default/site", host)
		} else {
			require.NoError(t, err)
		}
		require.NoError(t, ingresses.Delete(r.ctx, "site", metav1.DeleteOptions{}))
	}
	policies := r.typed.admission.ValidatingAdmissionPolicies()
	assert.Contains(t, must(policies.Get(r.ctx, rancherPolicyName, metav1.GetOptions{}))(t).Spec.Validations[0].Expression, `["", "rancher.example.com", "*.example.com"]`)
	require.NoError(t, r.UnguardRancherName(r.ctx))
	assert.Empty(t, must(policies.List(r.ctx, metav1.ListOptions{}))(t).Items)
}
