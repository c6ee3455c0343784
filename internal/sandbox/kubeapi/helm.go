package kubeapi

import (
	"cmp"
	"errors"
	"fmt"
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
	wanted := c.installJob(chart)
	job := get[*batchv1.Job](c.store, jobs, wanted.Namespace, wanted.Name)
	if job == nil {
		return c.store.save(jobs, wanted)
	}
	if job.Spec.Template.Annotations[configHashAnnotation] != wanted.Spec.Template.Annotations[configHashAnnotation] {
		return c.store.remove(jobs, job)
	}
	if err := edit(c.store, helmCharts, chart, func(chart *helmChart) { chart.Status = chartStatus(job) }); err != nil {
		return err
	}
	if job.Status.Active == 0 {
		return nil
	}
	pod, running, err := c.keepPod(jobPod(job))
	if !running {
		return err
	}
	failing := c.failingCharts[chart.Name] || c.failingCharts[chart.Spec.Chart]
	if !pace.due(pod.UID, digest(failing), chartDelay) {
		return nil
	}
	outcome := errors.New("context deadline exceeded")
	if !failing {
		outcome = c.install(chart)
	}
	err = c.recordRun(chart, job, pod, outcome)
	pace.finish(pod.UID, errors.Join(outcome, err))
	return err
}

func (c *Cluster) installJob(chart *helmChart) *batchv1.Job {
	var valuesFiles []string
	for _, source := range chart.Spec.ValuesSecrets {
		for _, name := range source.Keys {
			if file, ok := c.store.secretsIn(chart.Namespace)(source.Name, name); ok && !source.IgnoreUpdates {
				valuesFiles = append(valuesFiles, file)
			}
		}
	}
	name := "helm-install-" + chart.Name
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
					Containers:    []corev1.Container{{Name: "helm", Image: cmp.Or(chart.Spec.JobImage, "rancher/klipper-helm")}},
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
func (c *Cluster) recordRun(chart *helmChart, job *batchv1.Job, pod *corev1.Pod, outcome error) error {
	command := fmt.Sprintf("Installing helm chart\n+ helm install --namespace %s --version %q %s %s\n",
		chart.targetNamespace(), chart.Spec.Version, chart.Name, chart.Spec.Chart)
	if outcome != nil && pod.Status.ContainerStatuses[0].RestartCount >= ptr.Deref(job.Spec.BackoffLimit, 0) {
		return errors.Join(c.store.remove(pods, pod), edit(c.store, jobs, job, func(job *batchv1.Job) {
			job.Status.Failed = 1
			endJob(job, batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
		}))
	}
	if outcome != nil {
		return edit(c.store, pods, pod, func(pod *corev1.Pod) {
			setLog(pod, command+"Error: INSTALLATION FAILED: "+outcome.Error())
			setCrashed(pod)
		})
	}
	return errors.Join(
		edit(c.store, pods, pod, func(pod *corev1.Pod) {
			setLog(pod, fmt.Sprintf("%sNAME: %s\nNAMESPACE: %s\nSTATUS: deployed", command, chart.Name, chart.targetNamespace()))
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
