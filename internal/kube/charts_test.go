package kube

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/addon"
)

func TestAReleaseThatWasInstalledByHandIsTakenOverOnlyWhenItIsHandedOver(t *testing.T) {
	r := newRig(t, frozen, "a")
	var chart addon.Chart
	chart.Name, chart.Namespace, chart.Chart = "traefik", systemNamespace, "traefik"
	secrets := r.typed.core.Secrets(systemNamespace)
	record := must(secrets.Create(r.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Name: "sh.helm.release.v1.traefik.v1", Labels: map[string]string{"owner": "helm", "name": "traefik", "status": "deployed", "version": "1"},
	}}, metav1.CreateOptions{}))(t)
	require.ErrorIs(t, r.ApplyChart(r.ctx, chart, 0), ErrForeignRelease)

	record.Labels[AdoptLabel] = "true"
	must(secrets.Update(r.ctx, record, metav1.UpdateOptions{}))(t)
	require.NoError(t, r.ApplyChart(r.ctx, chart, 0))
}
