package kubeapi

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	componentLabel = "app.kubernetes.io/component"
	csiNodeDaemon  = charts.CSIChart + "-node"
)

// component is a program that k3s or a chart runs.
type component struct {
	app, name, image   string
	requests           corev1.ResourceList
	placement          charts.Placement
	hostNetwork, agent bool
	hostPath           string
	annotations        map[string]string
}

func requests(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func (p component) template() (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{appLabel: p.app, componentLabel: p.name}, Annotations: p.annotations},
		Spec: placed(corev1.PodSpec{HostNetwork: p.hostNetwork, Containers: []corev1.Container{{
			Name: p.name, Image: p.image, Resources: corev1.ResourceRequirements{Requests: p.requests},
		}}}, p.placement),
	}
	if p.agent {
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, agentAnnotation, "true")
	}
	if p.hostPath != "" {
		template.Spec.Volumes = []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: p.hostPath}}}}
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{componentLabel: p.name}}, template
}

func (p component) meta(namespace string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: p.name, Labels: map[string]string{appLabel: p.app}}
}

func (p component) deployment(namespace string) *appsv1.Deployment {
	deployment := &appsv1.Deployment{ObjectMeta: p.meta(namespace)}
	deployment.Spec.Selector, deployment.Spec.Template = p.template()
	return deployment
}

func (p component) daemonSet(namespace string) *appsv1.DaemonSet {
	set := &appsv1.DaemonSet{ObjectMeta: p.meta(namespace)}
	set.Spec.Selector, set.Spec.Template = p.template()
	return set
}

// packaged gives the Deployments that come with k3s.
func packaged(disabled []string) []*appsv1.Deployment {
	critical := charts.Placement{Tolerations: []charts.Toleration{
		{Key: "CriticalAddonsOnly", Operator: "Exists"}, {Key: controlPlaneLabel, Operator: "Exists", Effect: "NoSchedule"},
	}}
	var all []*appsv1.Deployment
	for _, p := range []component{
		{app: "coredns", name: "coredns", image: "rancher/mirrored-coredns-coredns", requests: requests("100m", "70Mi")},
		{app: "metrics-server", name: "metrics-server", image: "rancher/mirrored-metrics-server", requests: requests("100m", "70Mi")},
		{app: "local-storage", name: localPathDeployment, image: "rancher/local-path-provisioner"},
		{app: "traefik", name: "traefik", image: "rancher/mirrored-library-traefik"},
	} {
		if !slices.Contains(disabled, p.app) {
			p.placement = critical
			all = append(all, p.deployment(metav1.NamespaceSystem))
		}
	}
	return all
}

// components gives the programs of a release that each run once.
func components(release charts.Release, releaseName string) []component {
	if program, ok := release.Program(releaseName); ok {
		return []component{{app: release.Chart, name: program.Name, image: program.Image}}
	}
	if controller, wanted := release.Controller(); wanted {
		p := component{
			app: release.Chart, name: controller.Name, image: "docker.io/hetznercloud/" + release.Chart + ":v" + release.Version,
			placement: controller.Placement, hostNetwork: controller.HostNetwork, annotations: release.ControllerAnnotations(),
		}
		switch release.Chart {
		case charts.CloudControllerChart:
			p.requests = requests("100m", "50Mi")
		case charts.AutoscalerChart:
			p.image = "registry.k8s.io/autoscaling/cluster-autoscaler"
		}
		return []component{p}
	}
	var all []component
	for _, w := range release.Workloads(releaseName) {
		if !w.Daemon {
			all = append(all, workloadComponent(release, w))
		}
	}
	if release.Chart == charts.CertManagerChart {
		for _, name := range []string{"cert-manager", "cert-manager-cainjector", "cert-manager-webhook"} {
			all = append(all, component{app: release.Chart, name: name, image: "quay.io/jetstack/" + name + ":v" + release.Version})
		}
	}
	return all
}

func csiDaemonSet(release charts.Release, namespace string) *appsv1.DaemonSet {
	return component{
		app: release.Chart, name: csiNodeDaemon, image: "docker.io/hetznercloud/hcloud-csi-driver:v" + release.Version,
		placement: charts.Placement{Tolerations: []charts.Toleration{{Operator: "Exists"}}},
	}.daemonSet(namespace)
}

// runningPod finds a component's pod that has started on a live node, or gives nil.
func (c *Cluster) runningPod(namespace, name string) *corev1.Pod {
	deployment := get[*appsv1.Deployment](c.store, deployments, namespace, name)
	if deployment == nil {
		return nil
	}
	set := get[*appsv1.ReplicaSet](c.store, replicaSets, namespace, name+"-"+templateHash(&deployment.Spec.Template))
	if set == nil {
		return nil
	}
	for _, pod := range c.activePods()[set.UID] {
		if len(pod.Status.ContainerStatuses) > 0 && c.usable(pod.Spec.NodeName) {
			return pod
		}
	}
	return nil
}
