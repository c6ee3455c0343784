package kubeapi

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

const maxPods = 110

// Hardware is the machine under a kubelet. By default it has 2 cores and 4 GiB, and runs Ubuntu 24.04.
type Hardware struct {
	Cores, MemoryGiB int
	// Image is the cloud's name, such as debian-13.
	Image    string
	Location string
	// MTU is the private network's, and zero for Hetzner's.
	MTU int
}

// OS is linux or windows.
func (h Hardware) OS() string {
	if compute.IsWindows(h.Image) {
		return "windows"
	}
	return "linux"
}

// describe reserves nothing, as k3s does not.
func (h Hardware) describe(node *corev1.Node) {
	node.Status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(cmp.Or(h.Cores, 2)), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(cmp.Or(h.MemoryGiB, 4))*gibibyte, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(maxPods, resource.DecimalSI),
	}
	node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	image, info := cmp.Or(h.Image, "ubuntu-24.04"), &node.Status.NodeInfo
	info.OSImage = strings.ToUpper(image[:1]) + strings.ReplaceAll(image[1:], "-", " ")
	info.KernelVersion, info.ContainerRuntimeVersion = "6.8.0-sandbox", "containerd://2.1.0-k3s1"
}

// noteArgs lists only the taints, where k3s lists all its flags.
func (k Kubelet) noteArgs(node *corev1.Node) {
	args := []string{"agent"}
	if k.Server {
		args[0] = "server"
	}
	for _, taint := range k.Taints {
		args = append(args, "--node-taint", taint)
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, string(programOf(k.Version))+".io/node-args", string(encode(args)))
}

// liveConditions are those of a running kubelet.
var liveConditions = []corev1.NodeCondition{
	{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
	{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
	{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
	{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"},
}

func setConditions(node *corev1.Node, live, networked bool) {
	for _, condition := range liveConditions {
		switch {
		case !live:
			condition.Status, condition.Reason, condition.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
		case !networked && condition.Type == corev1.NodeReady:
			condition.Status, condition.Reason = corev1.ConditionFalse, "KubeletNotReady"
			condition.Message = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
				"message:Network plugin returns error: cni plugin not initialized"
		}
		setCondition(node, condition)
	}
}

func setCondition(node *corev1.Node, condition corev1.NodeCondition) {
	condition.LastHeartbeatTime, condition.LastTransitionTime = now(), now()
	i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == condition.Type })
	if i < 0 {
		node.Status.Conditions = append(node.Status.Conditions, condition)
	} else if node.Status.Conditions[i].Status != condition.Status {
		node.Status.Conditions[i] = condition
	}
}
