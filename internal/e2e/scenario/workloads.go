package scenario

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const workloadPoolLabel = "k3yard/pool"

// Workload is a Deployment of sleeping pods in the namespace default.
type Workload struct {
	Name string
	// Image needs a sleep command. The sandbox takes any, so there it may be empty.
	Image    string
	Replicas int32 // 0 means 1
	// Pool and Node, if set, say where the pods may run.
	Pool, Node string
	// MinAvailable, if set, adds a PodDisruptionBudget of the same name.
	MinAvailable int32
	// Claim, if set, names a claim to mount.
	Claim string
}

func (w Workload) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": w.Name}}
}

func (w Workload) deployment() *appsv1.Deployment {
	container := corev1.Container{Name: "main", Image: cmp.Or(w.Image, "busybox"), Command: []string{"sleep", "86400"}}
	// As process 1, sleep ignores SIGTERM and uses up its grace period.
	spec := corev1.PodSpec{NodeSelector: map[string]string{}, TerminationGracePeriodSeconds: new(int64(1))}
	for label, value := range map[string]string{workloadPoolLabel: w.Pool, corev1.LabelHostname: w.Node} {
		if value != "" {
			spec.NodeSelector[label] = value
		}
	}
	if w.Claim != "" {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: w.Claim}}
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
		container.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	}
	spec.Containers = []corev1.Container{container}
	return &appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(max(1, w.Replicas)), Selector: w.selector(),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: w.selector().MatchLabels}, Spec: spec},
		},
	}
}

// createObject skips kubectl's validation, which needs a schema that the sandbox does not serve.
func (k Kubectl) createObject(ctx context.Context, object runtime.Object) error {
	manifest, err := json.Marshal(object)
	if err != nil {
		return err
	}
	cmd := k.command(ctx, []string{"create", "--validate=false", "--filename=-"})
	cmd.Stdin = bytes.NewReader(manifest)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl create: %w: %s", err, output)
	}
	return nil
}

// Deploy makes a workload, waits until its pods are ready, and names their nodes.
func (k Kubectl) Deploy(ctx context.Context, w Workload) ([]string, error) {
	if w.MinAvailable > 0 {
		if err := k.createObject(ctx, &policyv1.PodDisruptionBudget{
			TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"}, ObjectMeta: metav1.ObjectMeta{Name: w.Name},
			Spec: policyv1.PodDisruptionBudgetSpec{Selector: w.selector(), MinAvailable: new(intstr.FromInt32(w.MinAvailable))},
		}); err != nil {
			return nil, err
		}
	}
	if err := k.createObject(ctx, w.deployment()); err != nil {
		return nil, err
	}
	return k.AwaitWorkload(ctx, w)
}

// AwaitWorkload waits until all of a workload's pods are ready, and names their nodes.
func (k Kubectl) AwaitWorkload(ctx context.Context, w Workload) (nodes []string, err error) {
	err = Wait(ctx, 2*pollInterval, func() (err error) {
		if nodes, err = k.WorkloadNodes(ctx, w.Name); err == nil && len(nodes) != int(max(1, w.Replicas)) {
			return fmt.Errorf("%s is ready on %v", w.Name, nodes)
		}
		return err
	})
	return nodes, err
}

// WorkloadNodes names, in order, the node of each pod of a workload that is ready and not terminating.
func (k Kubectl) WorkloadNodes(ctx context.Context, name string) ([]string, error) {
	output, err := k.Run(ctx, "get", "pods", "--selector=app="+name, "--output=json")
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := json.Unmarshal([]byte(output), &pods); err != nil {
		return nil, fmt.Errorf("read the pod list: %w", err)
	}
	ready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	var nodes []string
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, ready) {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	slices.Sort(nodes)
	return nodes, nil
}

// DeleteBudget removes a workload's PodDisruptionBudget.
func (k Kubectl) DeleteBudget(ctx context.Context, name string) error {
	_, err := k.Run(ctx, "delete", "poddisruptionbudget", name)
	return err
}

func smallClaim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: quantity.MustParse("1Gi")}},
		},
	}
}

// MakeClaim makes a claim of the default storage class. It gets its volume once a workload mounts it.
func (k Kubectl) MakeClaim(ctx context.Context, name string) error {
	return k.createObject(ctx, smallClaim(name))
}

// MakeLocalVolume makes a volume on a node's disk, and its claim default/<name>. It needs no provisioner.
func (k Kubectl) MakeLocalVolume(ctx context.Context, name, node string) error {
	claim := smallClaim(name)
	claim.Spec.StorageClassName, claim.Spec.VolumeName = new(""), name
	if err := k.createObject(ctx, &corev1.PersistentVolume{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolume"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
			ClaimRef:               &corev1.ObjectReference{Namespace: metav1.NamespaceDefault, Name: name},
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/var/tmp"}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
			}}}},
		},
	}); err != nil {
		return err
	}
	return k.createObject(ctx, claim)
}

// WriteNote makes a ConfigMap that holds one text.
func (k Kubectl) WriteNote(ctx context.Context, name, text string) error {
	_, err := k.Run(ctx, "create", "configmap", name, "--from-literal=text="+text)
	return err
}

// ReadNote returns what WriteNote stored, or nothing if there is no such ConfigMap.
func (k Kubectl) ReadNote(ctx context.Context, name string) (string, error) {
	return k.Run(ctx, "get", "configmap", name, "--ignore-not-found", "--output=jsonpath={.data.text}")
}

// DeleteNote removes a ConfigMap.
func (k Kubectl) DeleteNote(ctx context.Context, name string) error {
	_, err := k.Run(ctx, "delete", "configmap", name)
	return err
}
