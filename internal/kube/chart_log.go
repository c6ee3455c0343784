package kube

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/addon"
)

const maxReleaseBytes = 32 << 20

// ChartLog returns the end of the log of an add-on's latest job, or else why its pod has not run. A
// failure that Helm has recorded follows it, since the run that met it is soon gone with its log.
// Helm quotes values in its errors, so those of the chart's sealed secret are taken out.
func (c *Client) ChartLog(ctx context.Context, a addon.Addon, lines int64) (string, error) {
	log, err := c.helmsWords(ctx, a, lines)
	if err != nil || log == "" {
		return "", err
	}
	sealed, err := c.sealedValues(ctx, a.Name)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, secret := range sealed {
		texts = append(texts, string(secret.Data[addon.ValuesKey]))
	}
	return addon.Conceal(log, texts), nil
}

func (c *Client) helmsWords(ctx context.Context, a addon.Addon, lines int64) (string, error) {
	log, err := c.jobLog(ctx, a.Name, lines)
	if err != nil {
		return "", err
	}
	records, err := c.typed.core.Secrets(a.Namespace).List(ctx, metav1.ListOptions{LabelSelector: revisionsOf(a.Name)})
	if err != nil || len(records.Items) == 0 {
		return log, err
	}
	number := func(record corev1.Secret) int { r, _ := summariseRevision(&record); return r.number }
	latest := slices.MaxFunc(records.Items, func(a, b corev1.Secret) int { return cmp.Compare(number(a), number(b)) })
	if latest.Labels["status"] == releaseFailed {
		log += fmt.Sprintf("Helm's record of revision %d: %s\n", number(latest), cmp.Or(description(latest.Data["release"]), releaseFailed))
	}
	return log, nil
}

// description is empty if the record cannot be read.
func description(record []byte) string {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record)))
	if err != nil {
		return ""
	}
	var release struct {
		Info struct {
			Description string `json:"description"`
		} `json:"info"`
	}
	_ = json.NewDecoder(io.LimitReader(unpacked, maxReleaseBytes)).Decode(&release)
	return release.Info.Description
}

func (c *Client) jobLog(ctx context.Context, chart string, lines int64) (string, error) {
	pods := c.typed.core.Pods(systemNamespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: fmt.Sprintf("%s in (%s,%s)", jobNameLabel, installJob(chart), deleteJob(chart))})
	if err != nil || len(list.Items) == 0 {
		return "", err
	}
	pod := slices.MaxFunc(list.Items, func(a, b corev1.Pod) int {
		// Times are in seconds. Of two pods, the one of the delete job sorts first by name, and is the later.
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	log, err := pods.GetLogs(pod.Name, &corev1.PodLogOptions{TailLines: &lines}).DoRaw(ctx)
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
