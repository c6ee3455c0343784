package kubeapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	chartDelay           = 10 * time.Second
	chartLabel           = "helmcharts.helm.cattle.io/chart"
	configHashAnnotation = "helmcharts.helm.cattle.io/configHash"
	chartFinalizer       = "wrangler.cattle.io/on-helm-chart-remove"
	// expectedRevision is the release's revision when its job was made.
	expectedRevision = "EXPECTED_RELEASE_REVISION"
)

// secretsIn reads the Secrets of one namespace.
func (s *store) secretsIn(namespace string) charts.Secrets {
	return func(name, key string) (string, bool) {
		secret := get[*corev1.Secret](s, secrets, namespace, name)
		if secret == nil {
			return "", false
		}
		value, ok := secret.Data[key]
		return string(value), ok
	}
}

func (h *helmChart) targetNamespace() string { return cmp.Or(h.Spec.TargetNamespace, h.Namespace) }

// tendCharts is k3s's Helm controller, and Kubernetes' running of its jobs.
func (c *Cluster) tendCharts(pace *pacer) error {
	var err error
	for _, chart := range list[*helmChart](c.store, helmCharts) {
		if chart.Spec.Chart != "" || chart.Spec.ChartContent != "" {
			err = errors.Join(err, c.tendChart(chart, pace))
		}
	}
	return err
}

func (c *Cluster) tendChart(chart *helmChart, pace *pacer) error {
	if chart.DeletionTimestamp == nil && !slices.Contains(chart.Finalizers, chartFinalizer) {
		return edit(c.store, helmCharts, chart, func(chart *helmChart) { setFinalizer(chart, chartFinalizer, true) })
	}
	wanted := c.helmJob(chart)
	if install := get[*batchv1.Job](c.store, jobs, chart.Namespace, "helm-install-"+chart.Name); install != nil && chart.DeletionTimestamp != nil {
		return c.store.remove(jobs, install)
	}
	job := get[*batchv1.Job](c.store, jobs, wanted.Namespace, wanted.Name)
	switch {
	case job == nil && chart.DeletionTimestamp != nil && get[*corev1.Namespace](c.store, namespaces, "", chart.Namespace).DeletionTimestamp != nil,
		job != nil && chart.DeletionTimestamp != nil && job.Status.Succeeded > 0:
		return edit(c.store, helmCharts, chart, func(chart *helmChart) { setFinalizer(chart, chartFinalizer, false) })
	case job == nil:
		return c.store.save(jobs, wanted)
	case configHash(job) != configHash(wanted), job.Status.Succeeded > 0 && !c.deployedBy(chart, job):
		return c.store.remove(jobs, job)
	}
	if err := edit(c.store, helmCharts, chart, func(chart *helmChart) { chart.Status = chartStatus(job) }); err != nil || job.Status.Active == 0 {
		return err
	}
	pod, running, err := c.keepPod(jobPod(job))
	if !running || !pace.due(pod.UID, digest(c.failing(chart)), chartDelay) {
		return err
	}
	log, outcome := c.runHelm(chart, job)
	err = c.recordRun(job, pod, log, outcome)
	pace.finish(pod.UID, errors.Join(outcome, err))
	return err
}

func configHash(job *batchv1.Job) string { return job.Spec.Template.Annotations[configHashAnnotation] }

func (c *Cluster) failing(chart *helmChart) bool {
	return c.failingCharts[chart.Name] || c.failingCharts[chart.Spec.Chart]
}

func (c *Cluster) helmJob(chart *helmChart) *batchv1.Job {
	var valuesFiles []string
	for _, source := range chart.Spec.ValuesSecrets {
		for _, name := range source.Keys {
			if file, ok := c.store.secretsIn(chart.Namespace)(source.Name, name); ok && !source.IgnoreUpdates {
				valuesFiles = append(valuesFiles, file)
			}
		}
	}
	name := "helm-install-" + chart.Name
	if chart.DeletionTimestamp != nil {
		name = "helm-delete-" + chart.Name
	}
	env := []corev1.EnvVar{{Name: expectedRevision, Value: strconv.Itoa(revisionOf(c.latestRevision(chart)))}}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: chart.Namespace, Name: name, OwnerReferences: ownedBy(helmCharts, chart),
			Labels: map[string]string{chartLabel: chart.Name},
		},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(ptr.Deref(chart.Spec.BackOffLimit, 1000)),
			Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.JobNameLabel: name}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{
					Labels:      map[string]string{chartLabel: chart.Name, "job-name": name, batchv1.JobNameLabel: name},
					Annotations: map[string]string{configHashAnnotation: digest(chart.Spec, valuesFiles)},
				},
				Spec: placed(corev1.PodSpec{
					RestartPolicy: corev1.RestartPolicyOnFailure,
					HostNetwork:   chart.Spec.Bootstrap,
					Containers:    []corev1.Container{{Name: "helm", Env: env, Image: cmp.Or(chart.Spec.JobImage, "rancher/klipper-helm")}},
				}, chart.Spec.JobPlacement()),
			},
		},
		Status: batchv1.JobStatus{Active: 1, StartTime: new(now())},
	}
}

func jobPod(job *batchv1.Job) *corev1.Pod {
	template := job.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.OwnerReferences = job.Namespace, job.Name+"-"+digest(job.UID)[:5], ownedBy(jobs, job)
	return pod
}

func chartStatus(job *batchv1.Job) helmChartStatus {
	failed := helmChartCondition{Type: "Failed", Status: corev1.ConditionFalse}
	if job.Status.Failed > 0 {
		failed.Status, failed.Reason = corev1.ConditionTrue, "Job failed"
		failed.Message = "Job has reached configured number of retries without succeeding"
	}
	return helmChartStatus{JobName: job.Name, Conditions: []helmChartCondition{{
		Type: "JobCreated", Status: corev1.ConditionTrue, Reason: "Job created",
		Message: fmt.Sprintf("Applying HelmChart using Job %s/%s", job.Namespace, job.Name),
	}, failed}}
}

// recordRun shows how one run of Helm went. A failing container restarts in
// its pod, so the job counts no failure until its limit is reached.
func (c *Cluster) recordRun(job *batchv1.Job, pod *corev1.Pod, log string, outcome error) error {
	if outcome != nil && pod.Status.ContainerStatuses[0].RestartCount >= ptr.Deref(job.Spec.BackoffLimit, 0) {
		return errors.Join(c.store.remove(pods, pod), edit(c.store, jobs, job, func(job *batchv1.Job) {
			job.Status.Failed = 1
			endJob(job, batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
		}))
	}
	if outcome != nil {
		return edit(c.store, pods, pod, func(pod *corev1.Pod) {
			setLog(pod, log)
			setCrashed(pod)
		})
	}
	return errors.Join(
		edit(c.store, pods, pod, func(pod *corev1.Pod) {
			setLog(pod, log)
			setCompleted(pod)
		}),
		edit(c.store, jobs, job, func(job *batchv1.Job) {
			job.Status.Succeeded, job.Status.CompletionTime = 1, new(now())
			endJob(job, batchv1.JobComplete, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
		}))
}

func endJob(job *batchv1.Job, how batchv1.JobConditionType, reason, message string) {
	job.Status.Active = 0
	job.Status.Conditions = []batchv1.JobCondition{{
		Type: how, Status: corev1.ConditionTrue, Reason: reason, Message: message,
		LastProbeTime: now(), LastTransitionTime: now(),
	}}
}
