package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	digestAnnotation  = cluster.OwnPrefix + "digest"
	retriesAnnotation = cluster.OwnPrefix + "retries"
	// abortPolicy leaves a failed release as it is. The default uninstalls it.
	abortPolicy = "abort"
	// releaseAnnotation is put by Helm on all that it installs.
	releaseAnnotation = "meta.helm.sh/release-name"
)

// ErrForeignChart says that someone else's HelmChart has an add-on's name.
var ErrForeignChart = errors.New("the HelmChart is not k3yard's")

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
	FailurePolicy   string `json:"failurePolicy"`
	BackOffLimit    int32  `json:"backOffLimit"`
}

func (c *Client) charts() dynamic.ResourceInterface {
	return c.dynamic.Resource(helmCharts).Namespace(systemNamespace)
}

func installJob(chart string) string { return "helm-install-" + chart }

func deleteJob(chart string) string { return "helm-delete-" + chart }

func madeHere(chart *unstructured.Unstructured) bool {
	return chart.GetAnnotations()[digestAnnotation] != ""
}

// jobMark tells the job for this content of a chart from an earlier one, which has the same name. It travels
// as the job's limit of attempts, the one number that the controller copies, and is far too high to be reached.
func jobMark(chart addon.Chart) int32 {
	return 1<<30 | int32(crc32.ChecksumIEEE([]byte(chart.Digest()))>>3)
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// ApplyChart hands a chart to k3s's Helm controller, and lets a release that has failed be tried again.
func (c *Client) ApplyChart(ctx context.Context, chart addon.Chart, retries int) error {
	existing, err := c.charts().Get(ctx, chart.Name, metav1.GetOptions{})
	if unlessGone(err) != nil {
		return err
	} else if err == nil && !madeHere(existing) {
		return ErrForeignChart
	}
	forgot, err := c.forgetFailures(ctx, chart)
	if err != nil {
		return fmt.Errorf("remove the record of a failed release: %w", err)
	}
	if err := c.putChart(ctx, chart, retries); err != nil || !forgot {
		return err
	}
	// The controller makes another job at once. This one may be minutes from its next attempt.
	background := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	return unlessGone(c.typed.BatchV1().Jobs(systemNamespace).Delete(ctx, installJob(chart.Name), background))
}

// forgetFailures deletes Helm's records of failed revisions, and nothing that they installed. The job
// then upgrades from the last good revision, or installs again and adopts what is there.
func (c *Client) forgetFailures(ctx context.Context, chart addon.Chart) (forgot bool, err error) {
	secrets := c.typed.CoreV1().Secrets(chart.Namespace)
	failed, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: revisionsOf(chart.Name) + ",status=" + releaseFailed})
	if err != nil {
		return false, err
	}
	for _, record := range failed.Items {
		err = errors.Join(err, unlessGone(secrets.Delete(ctx, record.Name, *metav1.NewPreconditionDeleteOptions(string(record.UID)))))
	}
	return len(failed.Items) > 0, err
}

// RemoveChart has the controller uninstall a chart that k3yard made. The HelmChart stays until that is done.
func (c *Client) RemoveChart(ctx context.Context, name string) error {
	chart, err := c.charts().Get(ctx, name, metav1.GetOptions{})
	if err != nil || !madeHere(chart) {
		return unlessGone(err)
	}
	return unlessGone(c.charts().Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(chart.GetUID()))))
}

// putChart writes the HelmChart, after the Secret that it needs.
func (c *Client) putChart(ctx context.Context, chart addon.Chart, retries int) error {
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
			Name: chart.Name, Namespace: systemNamespace, Labels: managed,
			Annotations: map[string]string{digestAnnotation: chart.Digest(), retriesAnnotation: strconv.Itoa(retries)},
		},
		Spec: helmChartSpec{
			Repo: chart.Repo, Chart: chart.Chart, Version: chart.Version, Bootstrap: chart.Bootstrap, ValuesContent: chart.Values,
			TargetNamespace: chart.Namespace, CreateNamespace: chart.Namespace != systemNamespace,
			FailurePolicy: abortPolicy, BackOffLimit: jobMark(chart),
		},
	})
	if err != nil {
		return err
	}
	_, err = c.charts().Patch(ctx, chart.Name, types.ApplyPatchType, body, applyOptions.ToPatchOptions())
	return err
}

// Workloads lists the Deployments and DaemonSets of an add-on's release.
func (c *Client) Workloads(ctx context.Context, a addon.Addon) ([]cluster.Workload, error) {
	byHelm := metav1.ListOptions{LabelSelector: managedByLabel + "=Helm"}
	deployments, err := c.typed.AppsV1().Deployments(a.Namespace).List(ctx, byHelm)
	if err != nil {
		return nil, err
	}
	sets, err := c.typed.AppsV1().DaemonSets(a.Namespace).List(ctx, byHelm)
	if err != nil {
		return nil, err
	}
	var workloads []cluster.Workload
	add := func(kind string, object metav1.ObjectMeta, wanted, available int32) {
		if object.Annotations[releaseAnnotation] == a.Name {
			workloads = append(workloads, cluster.Workload{Kind: kind, Name: object.Name, Wanted: wanted, Available: available})
		}
	}
	for _, d := range deployments.Items {
		add("Deployment", d.ObjectMeta, ptr.Deref(d.Spec.Replicas, 1), d.Status.AvailableReplicas)
	}
	for _, set := range sets.Items {
		add("DaemonSet", set.ObjectMeta, set.Status.DesiredNumberScheduled, set.Status.NumberAvailable)
	}
	return workloads, nil
}
