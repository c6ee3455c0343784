package kube

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AwaitPlacement returns a *DrainError while a pod that was made since the given time has no node.
func (c *Client) AwaitPlacement(ctx context.Context, since time.Time) error {
	list, err := c.typed.core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=,status.phase=" + string(corev1.PodPending)})
	if err != nil {
		return fmt.Errorf("list the pods without a node: %w", err)
	}
	var obstacles []Obstacle
	for _, pod := range list.Items {
		// Kubernetes counts in whole seconds.
		if len(pod.Spec.SchedulingGates) == 0 && pod.DeletionTimestamp == nil && !pod.CreationTimestamp.Time.Before(since.Truncate(time.Second)) {
			obstacles = append(obstacles, Obstacle{Pod: pod.Namespace + "/" + pod.Name, Kind: Homeless, Reason: "has found no other node yet"})
		}
	}
	if len(obstacles) == 0 {
		return nil
	}
	return &DrainError{Obstacles: obstacles}
}
