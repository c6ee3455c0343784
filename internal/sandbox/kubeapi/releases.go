package kubeapi

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const releaseSecretType = "helm.sh/release.v1"

// installed is a release and the Secret that records it, as Helm would.
type installed struct {
	charts.Release
	record *corev1.Secret
}

func (c *Cluster) releases() []installed {
	var all []installed
	for _, secret := range list[*corev1.Secret](c.store, secrets) {
		release := installed{record: secret}
		if secret.Type == releaseSecretType && secret.Labels["status"] == deployed && json.Unmarshal(secret.Data["release"], &release.Release) == nil {
			all = append(all, release)
		}
	}
	return all
}

// runComponents makes a release's workloads, which an upgrade restarts.
func (c *Cluster) runComponents(release charts.Release, chart *helmChart) error {
	var err error
	namespace, wanted := chart.targetNamespace(), map[key]bool{}
	for _, p := range components(release, chart.Name) {
		deployment := p.deployment(namespace)
		adopt(&deployment.ObjectMeta, chart)
		wanted[keyOf(deployment)] = true
		metav1.SetMetaDataAnnotation(&deployment.Spec.Template.ObjectMeta, configHashAnnotation, digest(release))
		err = errors.Join(err, c.store.save(deployments, deployment))
	}
	for at, deployment := range c.store.objects[deployments] {
		if metav1.IsControlledBy(deployment, chart) && !wanted[at] {
			err = errors.Join(err, c.store.remove(deployments, deployment))
		}
	}
	return errors.Join(err, c.keepObjects(release, chart))
}

// bindProgram makes the ClusterRoleBinding that a release's values ask for, and removes one that they no longer do.
func (c *Cluster) bindProgram(release charts.Release, chart *helmChart) error {
	var err error
	program, _ := release.Program(chart.Name)
	for _, binding := range list[*rbacv1.ClusterRoleBinding](c.store, clusterRoleBindings) {
		if metav1.IsControlledBy(binding, chart) && binding.Name != program.Binding {
			err = errors.Join(err, c.store.remove(clusterRoleBindings, binding))
		}
	}
	if program.Binding == "" {
		return err
	}
	return errors.Join(err, c.store.save(clusterRoleBindings, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: program.Binding, OwnerReferences: ownedBy(helmCharts, chart)},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: program.ClusterRole},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: chart.targetNamespace(), Name: program.Name}},
	}))
}

// controllerPod finds a chart's controller. The pod is nil unless it is on a live node.
func (c *Cluster) controllerPod(chart string) (*corev1.Pod, charts.Release) {
	for _, release := range c.releases() {
		if release.Chart != chart {
			continue
		}
		controller, _ := release.Controller()
		if pod := c.runningPod(release.record.Namespace, controller.Name); pod != nil {
			return pod, release.Release
		}
	}
	return nil, charts.Release{}
}

// recordStart shows in a controller's pod whether it could start.
func (c *Cluster) recordStart(pod *corev1.Pod, outcome error) error {
	return edit(c.store, pods, pod, func(pod *corev1.Pod) {
		if outcome != nil {
			setLog(pod, "could not start: "+outcome.Error())
			setCrashed(pod)
			return
		}
		setLog(pod, "started")
		setRunning(pod)
	})
}

// logFailure adds a line to a controller's log, if there was a failure.
func (c *Cluster) logFailure(pod *corev1.Pod, subject object, outcome error) error {
	if outcome == nil {
		return nil
	}
	return c.locked(func() error {
		return edit(c.store, pods, pod, func(pod *corev1.Pod) {
			setLog(pod, fmt.Sprintf("%serror syncing %q: %v", pod.Annotations[logAnnotation], subject.GetName(), outcome))
		})
	})
}
