package kubeapi

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

func workloadComponent(release charts.Release, w charts.Workload) component {
	return component{app: release.Chart, name: w.Name, image: w.Image, placement: w.Placement, hostNetwork: w.HostNetwork, hostPath: w.HostPath, agent: w.Agent}
}

// keepObjects makes a release's DaemonSets, Services and ConfigMaps, and removes those that it no longer has.
func (c *Cluster) keepObjects(release charts.Release, chart *helmChart) error {
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: chart.targetNamespace(), Name: name}
	}
	wanted := map[*kind][]object{}
	if release.Chart == charts.CSIChart {
		wanted[daemonSets] = []object{csiDaemonSet(release, chart.targetNamespace())}
	}
	for _, w := range release.Workloads(chart.Name) {
		if w.Daemon {
			set := workloadComponent(release, w).daemonSet(chart.targetNamespace())
			metav1.SetMetaDataAnnotation(&set.Spec.Template.ObjectMeta, configHashAnnotation, digest(release))
			wanted[daemonSets] = append(wanted[daemonSets], set)
		}
	}
	for _, service := range release.Services(chart.Name) {
		wanted[services] = append(wanted[services], c.serviceFrom(named(service.Name), service))
	}
	for _, config := range release.ConfigMaps() {
		wanted[configMaps] = append(wanted[configMaps], &corev1.ConfigMap{ObjectMeta: named(config.Name), Data: config.Data})
	}
	return errors.Join(c.keepOwned(daemonSets, wanted[daemonSets], chart), c.keepOwned(services, wanted[services], chart),
		c.keepOwned(configMaps, wanted[configMaps], chart))
}

// serviceFrom keeps what controllers have added to a Service that exists.
func (c *Cluster) serviceFrom(meta metav1.ObjectMeta, from charts.Service) *corev1.Service {
	service := &corev1.Service{ObjectMeta: meta}
	if old := get[*corev1.Service](c.store, services, meta.Namespace, meta.Name); old != nil {
		service.Finalizers, service.Status = old.Finalizers, old.Status
	}
	service.Annotations = from.Annotations
	service.Spec.Type = corev1.ServiceType(from.Spec.Type)
	service.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicy(from.Spec.ExternalTrafficPolicy)
	for _, port := range from.Ports {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: port.Name, Port: port.ExposedPort})
	}
	return service
}

func (c *Cluster) keepOwned(k *kind, wanted []object, chart *helmChart) error {
	var err error
	for _, obj := range wanted {
		if old := c.store.objects[k][keyOf(obj)]; old != nil && !metav1.IsControlledBy(old, chart) {
			return fmt.Errorf("%s %q exists and cannot be imported into the current release: invalid ownership metadata", k.Kind, obj.GetName())
		}
		adopt(part(obj, "ObjectMeta").Addr().Interface().(*metav1.ObjectMeta), chart)
		err = errors.Join(err, c.store.save(k, obj))
	}
	for at, obj := range c.store.objects[k] {
		if metav1.IsControlledBy(obj, chart) && !slices.ContainsFunc(wanted, func(w object) bool { return keyOf(w) == at }) {
			err = errors.Join(err, c.store.remove(k, obj))
		}
	}
	return err
}

// checkUninstall runs the pre-delete hook of a chart's release.
func (c *Cluster) checkUninstall(chart *helmChart) error {
	for _, release := range c.releases() {
		if release.record.Namespace == chart.targetNamespace() && release.name() == chart.Name {
			return release.CheckUninstall()
		}
	}
	return nil
}

func (i installed) name() string { return i.record.Labels["name"] }

// podsOf lists the pods of one of a release's workloads that have not been deleted.
func (c *Cluster) podsOf(release installed, w charts.Workload) []*corev1.Pod {
	return slices.DeleteFunc(list[*corev1.Pod](c.store, pods), func(pod *corev1.Pod) bool {
		return pod.Namespace != release.record.Namespace || pod.Labels[componentLabel] != w.Name || !active(pod)
	})
}
