package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	digestAnnotation  = cluster.OwnPrefix + "digest"
	retriesAnnotation = cluster.OwnPrefix + "retries"
	// needsAnnotation orders the uninstalls of charts that the spec no longer has.
	needsAnnotation = cluster.OwnPrefix + "needs"
	// abortPolicy leaves a failed release as it is. The default uninstalls it.
	abortPolicy = "abort"
)

// ErrForeignChart says that someone else's HelmChart has an add-on's name.
var ErrForeignChart = errors.New("the HelmChart is not k3yard's")

// ErrForeignRelease says that Helm has a release of an add-on's name, and no HelmChart stands for it.
var ErrForeignRelease = errors.New("the release is not k3yard's")

// AdoptLabel hands such a release over, when it is on one of its records.
const AdoptLabel = cluster.OwnPrefix + "adopt"

var helmCharts = schema.GroupVersionResource{Group: "helm.cattle.io", Version: "v1", Resource: "helmcharts"}

type helmChart struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     helmChartSpec     `json:"spec"`
}

type helmChartSpec struct {
	Repo            string         `json:"repo,omitempty"`
	Chart           string         `json:"chart,omitempty"`
	Version         string         `json:"version,omitempty"`
	ChartContent    []byte         `json:"chartContent,omitempty"`
	TargetNamespace string         `json:"targetNamespace"`
	CreateNamespace bool           `json:"createNamespace,omitempty"`
	Bootstrap       bool           `json:"bootstrap,omitempty"`
	ValuesContent   string         `json:"valuesContent"`
	ValuesSecrets   []valuesSecret `json:"valuesSecrets,omitempty"`
	FailurePolicy   string         `json:"failurePolicy"`
	BackOffLimit    int32          `json:"backOffLimit"`
}

type valuesSecret struct {
	Name string   `json:"name"`
	Keys []string `json:"keys"`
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

// ApplyChart hands a chart to k3s's Helm controller, and lets a release that has failed be tried again.
func (c *Client) ApplyChart(ctx context.Context, chart addon.Chart, retries int) error {
	existing, err := c.charts().Get(ctx, chart.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		err = c.requireNoRelease(ctx, chart)
	} else if err == nil && !madeHere(existing) {
		err = ErrForeignChart
	}
	if err != nil {
		return err
	}
	if err := c.provideFor(ctx, chart); err != nil {
		return err
	}
	forgot, err := c.forgetFailures(ctx, chart)
	if err != nil {
		return fmt.Errorf("remove the record of a failed release: %w", err)
	}
	applied, err := c.putChart(ctx, chart, retries)
	if err != nil {
		return err
	}
	if forgot {
		// The controller makes another job at once. This one may be minutes from its next attempt.
		background := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
		err = ignoreNotFound(c.typed.batch.Jobs(systemNamespace).Delete(ctx, installJob(chart.Name), background))
	}
	return errors.Join(err, c.tidySecrets(ctx, chart, applied, existing))
}

// requireNoRelease keeps the job from upgrading, with k3yard's values, a release that someone installed by hand.
func (c *Client) requireNoRelease(ctx context.Context, chart addon.Chart) error {
	records, err := c.typed.core.Secrets(chart.Namespace).List(ctx, metav1.ListOptions{LabelSelector: revisionsOf(chart.Name)})
	if err != nil {
		return fmt.Errorf("look for a release of that name: %w", err)
	}
	for _, record := range records.Items {
		if record.Labels[AdoptLabel] == "true" {
			return nil
		}
	}
	if len(records.Items) > 0 {
		return ErrForeignRelease
	}
	return nil
}

// forgetFailures deletes Helm's records of failed revisions, and nothing that they installed. The job
// then upgrades from the last good revision, or installs again and adopts what is there.
func (c *Client) forgetFailures(ctx context.Context, chart addon.Chart) (forgot bool, err error) {
	secrets := c.typed.core.Secrets(chart.Namespace)
	failed, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: revisionsOf(chart.Name) + ",status=" + releaseFailed})
	if err != nil {
		return false, err
	}
	for _, record := range failed.Items {
		err = errors.Join(err, ignoreNotFound(secrets.Delete(ctx, record.Name, *metav1.NewPreconditionDeleteOptions(string(record.UID)))))
	}
	return len(failed.Items) > 0, err
}

// RemoveChart has the controller uninstall a chart that k3yard made. The HelmChart stays until that is done.
func (c *Client) RemoveChart(ctx context.Context, name string) error {
	chart, err := c.charts().Get(ctx, name, metav1.GetOptions{})
	if err != nil || !madeHere(chart) {
		return ignoreNotFound(err)
	}
	return ignoreNotFound(c.charts().Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(chart.GetUID()))))
}

func (c *Client) putChart(ctx context.Context, chart addon.Chart, retries int) (*unstructured.Unstructured, error) {
	spec := helmChartSpec{
		Repo: chart.Repo, Chart: chart.Chart, Version: chart.Version, Bootstrap: chart.Bootstrap, ValuesContent: chart.Values,
		TargetNamespace: chart.Namespace, CreateNamespace: chart.Namespace != systemNamespace,
		FailurePolicy: abortPolicy, BackOffLimit: jobMark(chart),
	}
	var err error
	if spec.ChartContent, err = chart.Archive(); err != nil {
		return nil, err
	} else if spec.ChartContent != nil {
		spec.Version = ""
	}
	if name := chart.SealedValues.Name; name != "" {
		spec.ValuesSecrets = []valuesSecret{{Name: name, Keys: []string{addon.ValuesKey}}}
	}
	notes := map[string]string{digestAnnotation: chart.Digest(), retriesAnnotation: strconv.Itoa(retries)}
	if len(chart.Needs) > 0 {
		notes[needsAnnotation] = strings.Join(chart.Needs, ",")
	}
	body, err := json.Marshal(helmChart{
		TypeMeta: metav1.TypeMeta{APIVersion: helmCharts.GroupVersion().String(), Kind: "HelmChart"},
		Metadata: metav1.ObjectMeta{Name: chart.Name, Namespace: systemNamespace, Labels: managed, Annotations: notes},
		Spec:     spec,
	})
	if err != nil {
		return nil, err
	}
	return c.charts().Patch(ctx, chart.Name, types.ApplyPatchType, body, applyOptions.ToPatchOptions())
}
