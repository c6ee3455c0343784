package kube

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// podsToDrain chooses as `kubectl drain --ignore-daemonsets` does. kubectl's own package is not
// used, since it links kustomize and Go's plugin loader, with which the linker drops no unused code.
func (c *Client) podsToDrain(ctx context.Context, node string) ([]*corev1.Pod, error) {
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
	list, err := c.typed.core.Pods(metav1.NamespaceAll).List(ctx, onNode)
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for i := range list.Items {
		pod := &list.Items[i]
		if finished(pod) {
			continue
		}
		if stays, err := c.belongsToNode(ctx, pod); err != nil {
			return nil, err
		} else if !stays {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}

// belongsToNode is true of a static pod and of a living DaemonSet's, which would come back at once.
func (c *Client) belongsToNode(ctx context.Context, pod *corev1.Pod) (bool, error) {
	if metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) {
		return true, nil
	}
	owner := metav1.GetControllerOf(pod)
	if owner == nil || owner.Kind != "DaemonSet" || owner.APIVersion != appsv1.SchemeGroupVersion.String() {
		return false, nil
	}
	_, err := c.typed.apps.DaemonSets(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}
