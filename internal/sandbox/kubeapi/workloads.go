package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
)

// tendWorkloads is the controller manager, the scheduler and the kubelets, as far as pods go.
func (c *Cluster) tendWorkloads(_ context.Context, pace *pacer) error {
	return c.locked(func() error {
		return errors.Join(c.tendDeployments(), c.tendReplicaSets(), c.tendDaemonSets(), c.labelLocations(),
			c.tendClaims(), c.schedulePods(), c.runPods(pace), c.tendBudgets())
	})
}

// activePods gives the pods that are neither finished nor terminating, by their controller.
func (c *Cluster) activePods() map[types.UID][]*corev1.Pod {
	owned := map[types.UID][]*corev1.Pod{}
	for _, pod := range list[*corev1.Pod](c.store, pods) {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && active(pod) {
			owned[owner.UID] = append(owned[owner.UID], pod)
		}
	}
	return owned
}

func countReady(all []*corev1.Pod) (ready int32) {
	for _, pod := range all {
		if podReady(pod) {
			ready++
		}
	}
	return ready
}

func podFrom(template *corev1.PodTemplateSpec, k *kind, owner object) *corev1.Pod {
	template = template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.OwnerReferences = owner.GetNamespace(), owner.GetName()+"-"+rand.String(5), ownedBy(k, owner)
	return pod
}

func templateHash(template *corev1.PodTemplateSpec) string { return digest(template)[:10] }

// tendDeployments replaces all pods at once when a template changes, whatever the strategy.
func (c *Cluster) tendDeployments() error {
	var err error
	sets := list[*appsv1.ReplicaSet](c.store, replicaSets)
	for _, deployment := range list[*appsv1.Deployment](c.store, deployments) {
		name := deployment.Name + "-" + templateHash(&deployment.Spec.Template)
		for _, set := range sets {
			if metav1.IsControlledBy(set, deployment) && set.Name != name {
				err = errors.Join(err, c.store.remove(replicaSets, set))
			}
		}
		err = errors.Join(err, c.keepReplicaSet(deployment, name))
	}
	return err
}

func (c *Cluster) keepReplicaSet(deployment *appsv1.Deployment, name string) error {
	spec := deployment.Spec.DeepCopy()
	set := get[*appsv1.ReplicaSet](c.store, replicaSets, deployment.Namespace, name)
	switch {
	case set == nil:
		return c.store.save(replicaSets, &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: name, OwnerReferences: ownedBy(deployments, deployment)},
			Spec:       appsv1.ReplicaSetSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template},
		})
	case *set.Spec.Replicas != *spec.Replicas:
		return edit(c.store, replicaSets, set, func(set *appsv1.ReplicaSet) { set.Spec.Replicas = spec.Replicas })
	}
	return edit(c.store, deployments, deployment, func(deployment *appsv1.Deployment) {
		have, ready := set.Status.Replicas, set.Status.ReadyReplicas
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation, Replicas: have, UpdatedReplicas: have,
			ReadyReplicas: ready, AvailableReplicas: ready, UnavailableReplicas: max(0, *spec.Replicas-ready),
		}
	})
}

func (c *Cluster) tendReplicaSets() error {
	var err error
	owned := c.activePods()
	for _, set := range list[*appsv1.ReplicaSet](c.store, replicaSets) {
		have, want := owned[set.UID], int(*set.Spec.Replicas)
		for range want - len(have) {
			err = errors.Join(err, c.store.save(pods, podFrom(&set.Spec.Template, replicaSets, set)))
		}
		// Pods that are not ready are the first to go.
		slices.SortStableFunc(have, func(a, b *corev1.Pod) int {
			return cmp.Compare(countReady([]*corev1.Pod{b}), countReady([]*corev1.Pod{a}))
		})
		for _, pod := range have[min(want, len(have)):] {
			err = errors.Join(err, c.store.remove(pods, pod))
		}
		err = errors.Join(err, edit(c.store, replicaSets, set, func(set *appsv1.ReplicaSet) {
			ready := countReady(have)
			set.Status = appsv1.ReplicaSetStatus{ObservedGeneration: set.Generation, Replicas: int32(len(have)), ReadyReplicas: ready, AvailableReplicas: ready}
		}))
	}
	return err
}

// daemonTolerations are added to each pod of a DaemonSet.
var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
}

func (c *Cluster) tendDaemonSets() error {
	var err error
	owned := c.activePods()
	for _, set := range list[*appsv1.DaemonSet](c.store, daemonSets) {
		err = errors.Join(err, c.tendDaemonSet(set, owned[set.UID]))
	}
	return err
}

func (c *Cluster) tendDaemonSet(set *appsv1.DaemonSet, have []*corev1.Pod) error {
	template, hash := set.Spec.Template.DeepCopy(), templateHash(&set.Spec.Template)
	metav1.SetMetaDataLabel(&template.ObjectMeta, appsv1.ControllerRevisionHashLabelKey, hash)
	template.Spec.Tolerations = append(template.Spec.Tolerations, daemonTolerations...)
	onNode := map[string]*corev1.Pod{}
	for _, pod := range have {
		onNode[pod.Spec.NodeName] = pod
	}
	var err error
	for _, node := range list[*corev1.Node](c.store, nodes) {
		switch pod := onNode[node.Name]; {
		case pod == nil && refusal(&template.Spec, node) == "":
			template.Spec.NodeName = node.Name
			err = errors.Join(err, c.store.save(pods, podFrom(template, daemonSets, set)))
		case pod != nil && (pod.Labels[appsv1.ControllerRevisionHashLabelKey] != hash || !selects(&template.Spec, node)):
			err = errors.Join(err, c.store.remove(pods, pod))
		}
	}
	return errors.Join(err, edit(c.store, daemonSets, set, func(set *appsv1.DaemonSet) {
		count, ready := int32(len(have)), countReady(have)
		set.Status = appsv1.DaemonSetStatus{
			ObservedGeneration: set.Generation, DesiredNumberScheduled: count, CurrentNumberScheduled: count,
			UpdatedNumberScheduled: count, NumberReady: ready, NumberAvailable: ready,
		}
	}))
}
