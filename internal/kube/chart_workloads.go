package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Helm puts these on all that it installs.
const (
	releaseAnnotation          = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// Workloads lists the Deployments, StatefulSets and DaemonSets of every Helm release, in whichever namespace.
func (c *Client) Workloads(ctx context.Context) (map[cluster.Release][]cluster.Workload, error) {
	apps, byHelm := c.typed.apps, metav1.ListOptions{LabelSelector: managedByLabel + "=Helm"}
	deployments, err := apps.Deployments(metav1.NamespaceAll).List(ctx, byHelm)
	if err != nil {
		return nil, err
	}
	statefulSets, err := apps.StatefulSets(metav1.NamespaceAll).List(ctx, byHelm)
	if err != nil {
		return nil, err
	}
	daemonSets, err := apps.DaemonSets(metav1.NamespaceAll).List(ctx, byHelm)
	if err != nil {
		return nil, err
	}
	workloads := map[cluster.Release][]cluster.Workload{}
	add := func(kind string, object metav1.ObjectMeta, wanted, available int32) {
		release := cluster.Release{Namespace: object.Annotations[releaseNamespaceAnnotation], Name: object.Annotations[releaseAnnotation]}
		workloads[release] = append(workloads[release], cluster.Workload{Kind: kind, Namespace: object.Namespace, Name: object.Name, Wanted: wanted, Available: available})
	}
	for _, d := range deployments.Items {
		add("Deployment", d.ObjectMeta, ptr.Deref(d.Spec.Replicas, 1), d.Status.AvailableReplicas)
	}
	for _, set := range statefulSets.Items {
		add("StatefulSet", set.ObjectMeta, ptr.Deref(set.Spec.Replicas, 1), set.Status.AvailableReplicas)
	}
	for _, set := range daemonSets.Items {
		add("DaemonSet", set.ObjectMeta, set.Status.DesiredNumberScheduled, set.Status.NumberAvailable)
	}
	return workloads, nil
}
