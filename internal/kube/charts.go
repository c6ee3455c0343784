package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	digestAnnotation = cluster.OwnPrefix + "digest"
	jobLogLines      = 25
)

var helmCharts = schema.GroupVersionResource{Group: "helm.cattle.io", Version: "v1", Resource: "helmcharts"}

type helmChart struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     helmChartSpec     `json:"spec"`
}

type helmChartSpec struct {
	Repo            string `json:"repo"`
	Chart           string `json:"chart"`
	Version         string `json:"version"`
	TargetNamespace string `json:"targetNamespace"`
	CreateNamespace bool   `json:"createNamespace,omitempty"`
	Bootstrap       bool   `json:"bootstrap,omitempty"`
	ValuesContent   string `json:"valuesContent"`
}

func (c *Client) charts() dynamic.ResourceInterface {
	return c.dynamic.Resource(helmCharts).Namespace(systemNamespace)
}

func installJob(chart string) string { return "helm-install-" + chart }

func summariseChart(chart *unstructured.Unstructured) (cluster.KubeChart, bool) {
	return cluster.KubeChart{Name: chart.GetName(), Digest: chart.GetAnnotations()[digestAnnotation]}, true
}

// ApplyChart hands a chart to k3s's Helm controller, after the Secret that it needs.
func (c *Client) ApplyChart(ctx context.Context, chart addon.Chart) error {
	if chart.Secret.Name != "" {
		data := map[string][]byte{}
		for key, value := range chart.Secret.Data {
			data[key] = []byte(value)
		}
		secret := applycore.Secret(chart.Secret.Name, chart.Namespace).WithLabels(managed).WithData(data)
		if _, err := c.typed.CoreV1().Secrets(chart.Namespace).Apply(ctx, secret, applyOptions); err != nil {
			return fmt.Errorf("apply the Secret %s: %w", chart.Secret.Name, err)
		}
	}
	body, err := json.Marshal(helmChart{
		TypeMeta: metav1.TypeMeta{APIVersion: helmCharts.GroupVersion().String(), Kind: "HelmChart"},
		Metadata: metav1.ObjectMeta{
			Name: chart.Name, Namespace: systemNamespace, Labels: managed, Annotations: map[string]string{digestAnnotation: chart.Digest()},
		},
		Spec: helmChartSpec{
			Repo: chart.Repo, Chart: chart.Chart, Version: chart.Version, Bootstrap: chart.Bootstrap, ValuesContent: chart.Values,
			TargetNamespace: chart.Namespace, CreateNamespace: chart.Namespace != systemNamespace,
		},
	})
	if err != nil {
		return err
	}
	_, err = c.charts().Patch(ctx, chart.Name, types.ApplyPatchType, body, applyOptions.ToPatchOptions())
	return err
}

// ChartLog returns the end of the log of a chart's job, or else why its pod has not run.
func (c *Client) ChartLog(ctx context.Context, chart string) (string, error) {
	pods := c.typed.CoreV1().Pods(systemNamespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "job-name=" + installJob(chart)})
	if err != nil || len(list.Items) == 0 {
		return "", err
	}
	pod := slices.MaxFunc(list.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	log, err := pods.GetLogs(pod.Name, &corev1.PodLogOptions{TailLines: new(int64(jobLogLines))}).DoRaw(ctx)
	if err == nil && len(log) > 0 {
		return string(log), nil
	}
	reasons := ""
	for _, condition := range pod.Status.Conditions {
		reasons += condition.Message + "\n"
	}
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			reasons += waiting.Reason + ": " + waiting.Message + "\n"
		}
	}
	return reasons, nil
}
