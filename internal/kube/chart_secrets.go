package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"
	applymeta "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

// valuesLabel names the chart whose sealed values a Secret holds.
const valuesLabel = cluster.OwnPrefix + "values-of"

// provideFor makes the namespaces and Secrets that a chart's job expects.
func (c *Client) provideFor(ctx context.Context, chart addon.Chart) error {
	for _, name := range chart.Namespaces() {
		_, err := c.typed.core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{FieldManager: manager})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("make the namespace %s: %w", name, err)
		}
	}
	return c.putSecrets(ctx, secretsOf(chart))
}

func secretsOf(chart addon.Chart) []*applycore.SecretApplyConfiguration {
	var all []*applycore.SecretApplyConfiguration
	add := func(secret addon.Secret, namespace string, labels map[string]string) {
		if secret.Name == "" {
			return
		}
		data := map[string][]byte{}
		for key, value := range secret.Data {
			data[key] = []byte(value)
		}
		all = append(all, applycore.Secret(secret.Name, namespace).WithLabels(managed).WithLabels(labels).WithData(data))
	}
	add(chart.Secret, chart.Namespace, nil)
	add(chart.SealedValues, systemNamespace, map[string]string{valuesLabel: chart.Name})
	return all
}

func (c *Client) putSecrets(ctx context.Context, secrets []*applycore.SecretApplyConfiguration) error {
	for _, secret := range secrets {
		if _, err := c.typed.core.Secrets(*secret.Namespace).Apply(ctx, secret, applyOptions); err != nil {
			return fmt.Errorf("apply the Secret %s: %w", *secret.Name, err)
		}
	}
	return nil
}

// tidySecrets has a chart's own Secrets go with its HelmChart, and not sooner: the job that uninstalls may mount them.
// Of earlier sealed values it keeps only the last, which the log of the job before may quote. earlier is nil for a new chart.
func (c *Client) tidySecrets(ctx context.Context, chart addon.Chart, applied, earlier *unstructured.Unstructured) error {
	own := slices.DeleteFunc(secretsOf(chart), func(s *applycore.SecretApplyConfiguration) bool {
		return *s.Name == addon.SharedSecret || *s.Namespace != systemNamespace
	})
	for _, secret := range own {
		secret.WithOwnerReferences(applymeta.OwnerReference().
			WithAPIVersion(applied.GetAPIVersion()).WithKind(applied.GetKind()).WithName(applied.GetName()).WithUID(applied.GetUID()).WithController(true))
	}
	sealed, err := c.sealedValues(ctx, chart.Name)
	for _, secret := range sealed {
		if !readsValuesOf(applied, secret.Name) && !readsValuesOf(earlier, secret.Name) {
			err = errors.Join(err, ignoreNotFound(c.typed.core.Secrets(systemNamespace).Delete(ctx, secret.Name, metav1.DeleteOptions{})))
		}
	}
	return errors.Join(err, c.putSecrets(ctx, own))
}

func readsValuesOf(chart *unstructured.Unstructured, secret string) bool {
	if chart == nil {
		return false
	}
	sources, _, _ := unstructured.NestedSlice(chart.Object, "spec", "valuesSecrets")
	return slices.ContainsFunc(sources, func(source any) bool {
		fields, _ := source.(map[string]any)
		return fields["name"] == secret
	})
}

func (c *Client) sealedValues(ctx context.Context, chart string) ([]corev1.Secret, error) {
	list, err := c.typed.core.Secrets(systemNamespace).List(ctx, metav1.ListOptions{LabelSelector: valuesLabel + "=" + chart})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
