package kube

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// configHashKey is on a job's pods and, under newer Helm controllers, on the revision that it made.
	configHashKey   = "helmcharts.helm.cattle.io/configHash"
	jobNameLabel    = "job-name"
	releaseDeployed = "deployed"
	releaseFailed   = "failed"
	// liveRevisions selects from every release, since the user's own charts can have any name.
	liveRevisions = "owner=helm,status!=superseded"
)

// helmView is what the add-ons' states are read from. A part is nil until it has been listed.
type helmView struct {
	charts    []seenChart
	jobs      []seenJob
	pods      []jobPod
	revisions []revision
	// uninstalled are the releases that were gone when their charts went, which the watch of revisions may not have shown yet.
	uninstalled []cluster.Release
}

type seenChart struct {
	cluster.KubeChart
	// mark is zero for a chart that was applied without one.
	mark     int32
	deleting bool
}

type seenJob struct {
	name, configHash string
	uid              types.UID
	mark             int32
	succeeded        bool
}

type jobPod struct {
	job              types.UID
	started, crashed bool
}

// revision is one entry of a release's history, which Helm keeps in Secrets.
type revision struct {
	release, namespace, status, configHash string
	number                                 int
}

func (c *Client) followHelm(ctx context.Context, group *errgroup.Group, v *view) {
	core, helm := c.typed.core, &v.helm
	group.Go(func() error {
		return follow(ctx, c.charts(), managedByLabel+"="+manager, summariseChart, func(charts []seenChart) {
			c.noteUninstalls(ctx, v, charts)
			part(v, &helm.charts)(charts)
		})
	})
	group.Go(func() error {
		return follow(ctx, c.typed.batch.Jobs(systemNamespace), "", summariseJob, part(v, &helm.jobs))
	})
	group.Go(func() error {
		return follow(ctx, core.Pods(systemNamespace), jobNameLabel, summariseJobPod, part(v, &helm.pods))
	})
	group.Go(func() error {
		return follow(ctx, core.Secrets(metav1.NamespaceAll), liveRevisions, summariseRevision, part(v, &helm.revisions))
	})
}

// noteUninstalls looks for the release of each chart that has just gone. The job ends well whether or not Helm has removed it.
func (c *Client) noteUninstalls(ctx context.Context, v *view, charts []seenChart) {
	exists := func(name string) bool {
		return slices.ContainsFunc(charts, func(c seenChart) bool { return c.Name == name })
	}
	var gone []cluster.Release
	for _, chart := range v.helm.charts { // Only this goroutine writes them.
		if exists(chart.Name) {
			continue
		}
		listCtx, cancel := context.WithTimeout(ctx, listTimeout)
		left, err := c.typed.core.Secrets(chart.Namespace).List(listCtx, metav1.ListOptions{LabelSelector: revisionsOf(chart.Name)})
		if cancel(); err == nil && len(left.Items) == 0 {
			gone = append(gone, cluster.Release{Namespace: chart.Namespace, Name: chart.Name})
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.helm.uninstalled = append(slices.DeleteFunc(v.helm.uninstalled, func(r cluster.Release) bool { return exists(r.Name) }), gone...)
}

func (h *helmView) releases() []cluster.Release {
	var all []cluster.Release
	for _, r := range h.revisions {
		if release := (cluster.Release{Namespace: r.namespace, Name: r.release}); !slices.Contains(h.uninstalled, release) {
			all = append(all, release)
		}
	}
	return all
}

func revisionsOf(release string) string { return liveRevisions + ",name=" + release }

func summariseChart(chart *unstructured.Unstructured) (seenChart, bool) {
	policy, _, _ := unstructured.NestedString(chart.Object, "spec", "failurePolicy")
	namespace, _, _ := unstructured.NestedString(chart.Object, "spec", "targetNamespace")
	mark, _, _ := unstructured.NestedInt64(chart.Object, "spec", "backOffLimit")
	version, _, _ := unstructured.NestedString(chart.Object, "spec", "version")
	notes := chart.GetAnnotations()
	retries, _ := strconv.Atoi(notes[retriesAnnotation])
	return seenChart{
		KubeChart: cluster.KubeChart{
			Name: chart.GetName(), Digest: notes[digestAnnotation], Namespace: namespace, Version: version, Needs: notes[needsAnnotation],
			Aborts: policy == abortPolicy, Retries: retries,
		},
		mark: int32(mark), deleting: chart.GetDeletionTimestamp() != nil, //nolint:gosec // The field has 32 bits.
	}, madeHere(chart)
}

func summariseJob(job *batchv1.Job) (seenJob, bool) {
	return seenJob{
		name: job.Name, uid: job.UID, configHash: job.Spec.Template.Annotations[configHashKey],
		mark: ptr.Deref(job.Spec.BackoffLimit, 0), succeeded: job.Status.Succeeded > 0,
	}, job.DeletionTimestamp == nil
}

func summariseJobPod(pod *corev1.Pod) (jobPod, bool) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return jobPod{}, false
	}
	crashed := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
	return jobPod{job: owner.UID, started: pod.Status.Phase != corev1.PodPending, crashed: crashed}, true
}

func summariseRevision(secret *corev1.Secret) (revision, bool) {
	number, err := strconv.Atoi(secret.Labels["version"])
	return revision{
		release: secret.Labels["name"], namespace: secret.Namespace, status: secret.Labels["status"], configHash: secret.Labels[configHashKey], number: number,
	}, err == nil
}

func (h *helmView) listed() bool {
	return h.charts != nil && h.jobs != nil && h.pods != nil && h.revisions != nil
}

func (h *helmView) states() []cluster.KubeChart {
	charts := make([]cluster.KubeChart, len(h.charts))
	for i, chart := range h.charts {
		charts[i] = chart.KubeChart
		charts[i].State, charts[i].Halted = h.stateOf(chart)
	}
	return charts
}

// stateOf does not trust a job's success alone: one that finds another revision than
// it was made for, such as the one that it has just failed to install, ends well too.
func (h *helmView) stateOf(chart seenChart) (state cluster.AddonState, halted bool) {
	i := slices.IndexFunc(h.jobs, func(j seenJob) bool {
		return j.name == installJob(chart.Name) && (chart.mark == 0 || j.mark == chart.mark)
	})
	latest := h.latest(chart)
	switch {
	case chart.deleting:
		return cluster.AddonUninstalling, false
	case latest.status == releaseFailed:
		return cluster.AddonFailed, true
	case i < 0:
		return cluster.AddonWaiting, false
	}
	job := h.jobs[i]
	switch {
	case job.succeeded && (latest.number == 0 || latest.status == releaseDeployed && strings.Contains(job.configHash, latest.configHash)):
		return cluster.AddonInstalled, false
	case slices.ContainsFunc(h.pods, func(p jobPod) bool { return p.job == job.uid && p.crashed }):
		return cluster.AddonFailed, false
	case slices.ContainsFunc(h.pods, func(p jobPod) bool { return p.job == job.uid && p.started }):
		return cluster.AddonInstalling, false
	}
	return cluster.AddonWaiting, false
}

func (h *helmView) latest(chart seenChart) (latest revision) {
	for _, r := range h.revisions {
		if r.release == chart.Name && r.namespace == chart.Namespace && r.number > latest.number {
			latest = r
		}
	}
	return latest
}
