package kubeapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	rolePrefix           = "node-role.kubernetes.io/"
	controlPlaneLabel    = rolePrefix + "control-plane"
	providedIPAnnotation = "alpha.kubernetes.io/provided-node-ip"
	nodeGracePeriod      = 50 * time.Second
)

// Kubelet is what a starting k3s says about its node.
type Kubelet struct {
	Name    string
	Version string
	// Arch is Go's name or the cloud's: amd64 or x86, arm64 or arm.
	Arch   string
	Server bool
	// ExternalCloud means that the kubelet has cloud-provider=external.
	ExternalCloud bool
	InternalIP    netip.Addr
	// MoreIPs are a dual-stack node's other addresses.
	MoreIPs []netip.Addr
	Labels  map[string]string
	// Taints have the form key[=value]:Effect.
	Taints []string
	BootID string
	// Password, if set, claims the name for as long as the Node lasts.
	Password string
	// Member is a server's name in etcd.
	Member   string
	Hardware Hardware
	// Folders, if set, is where the node keeps local-path volumes.
	Folders Folders
	// Host is nil for a machine with nothing on it.
	Host Host
}

// Host is the machine under a kubelet, as a privileged pod sees it. It is called with no lock held.
type Host interface {
	charts.Machine
	Listen(port uint16) (net.Listener, error)
}

// Folders is a node's disk. It is called with the cluster's lock held.
type Folders interface {
	Make(path string) error
	Remove(path string) error
}

// RegisterNode is called at each start of k3s, and leaves the node alive, and Ready
// if it has a CNI. Labels are set every time, taints only when the Node is new.
func (c *Cluster) RegisterNode(kubelet Kubelet) error {
	taints, err := parseTaints(kubelet.Taints)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errUnavailable
	}
	if err := c.store.checkPassword(kubelet); err != nil {
		return err
	}
	node := get[*corev1.Node](c.store, nodes, "", kubelet.Name)
	if node == nil {
		node = c.newNode(kubelet, taints)
	} else {
		node = clone(node)
	}
	c.allocatePodRanges(node)
	kubelet.describe(node)
	kubelet.describeMember(node)
	kubelet.Hardware.describe(node)
	kubelet.noteArgs(node)
	c.hardware[kubelet.Name] = kubelet.Hardware
	c.setLive(node, true)
	if err := c.store.save(nodes, node); err != nil {
		return err
	}
	c.alive[kubelet.Name], c.folders[kubelet.Name], c.hosts[kubelet.Name] = true, kubelet.Folders, kubelet.Host
	c.store.notify()
	return c.store.keepPassword(kubelet)
}

// SetNodeAlive says whether a node's kubelet is running. Its Ready condition
// follows at once. It does not bring back a Node that was deleted.
func (c *Cluster) SetNodeAlive(name string, alive bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alive[name] = alive
	if node := get[*corev1.Node](c.store, nodes, "", name); node != nil && c.serving() {
		// If this write fails, tendNodes repeats it.
		_ = edit(c.store, nodes, node, func(node *corev1.Node) { c.setLive(node, alive) })
	}
	c.store.notify()
}

// HasNode says whether a Node of this name exists.
func (c *Cluster) HasNode(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return get[*corev1.Node](c.store, nodes, "", name) != nil
}

func parseTaints(specs []string) ([]corev1.Taint, error) {
	var taints []corev1.Taint
	for _, spec := range specs {
		pair, effect, ok := strings.Cut(spec, ":")
		if !ok {
			return nil, fmt.Errorf("invalid taint spec: %s", spec)
		}
		name, value, _ := strings.Cut(pair, "=")
		taints = append(taints, corev1.Taint{Key: name, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return taints, nil
}

func (c *Cluster) newNode(kubelet Kubelet, taints []corev1.Taint) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: kubelet.Name}, Spec: corev1.NodeSpec{Taints: taints}}
	switch {
	case kubelet.ExternalCloud:
		setTaint(node, uninitialized, true)
	case !c.config.ExternalCloud:
		node.Spec.ProviderID = "k3s://" + kubelet.Name
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelInstanceTypeStable, "k3s")
	}
	if kubelet.Server {
		node.Status.Conditions = []corev1.NodeCondition{{
			Type: "EtcdIsVoter", Status: corev1.ConditionTrue, Reason: "MemberNotLearner",
			Message: "Node is a voting member of the etcd cluster", LastHeartbeatTime: now(), LastTransitionTime: now(),
		}}
	}
	return node
}

func (k Kubelet) describe(node *corev1.Node) {
	arch := cmp.Or(map[string]string{"x86": "amd64", "arm": "arm64"}[k.Arch], k.Arch, "amd64")
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, k.Name)
	node.Labels[corev1.LabelOSStable], node.Labels[corev1.LabelArchStable] = k.Hardware.OS(), arch
	maps.Copy(node.Labels, k.Labels)
	if k.Server {
		node.Labels[controlPlaneLabel], node.Labels[etcdLabel] = "true", "true"
	}
	node.Status.NodeInfo = corev1.NodeSystemInfo{KubeletVersion: k.Version, OperatingSystem: k.Hardware.OS(), Architecture: arch, BootID: k.BootID}
	if _, initialised := serverID(node); initialised {
		return // the addresses are the cloud controller's
	}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: k.Name}}
	if k.InternalIP.IsValid() {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, providedIPAnnotation, k.InternalIP.String())
		node.Status.Addresses = slices.Insert(node.Status.Addresses, 0,
			corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: k.InternalIP.String()})
	}
	for i, ip := range k.MoreIPs {
		node.Status.Addresses = slices.Insert(node.Status.Addresses, i+1, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip.String()})
	}
}

var (
	uninitialized = corev1.Taint{Key: charts.UninitializedTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule}
	unschedulable = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
)

func hasTaint(node *corev1.Node, taint corev1.Taint) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(other corev1.Taint) bool { return taint.MatchTaint(&other) })
}

func setTaint(node *corev1.Node, taint corev1.Taint, present bool) {
	if !present {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(other corev1.Taint) bool { return taint.MatchTaint(&other) })
	} else if !hasTaint(node, taint) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}

// isLive says whether the node's kubelet is posting its status, Ready or not.
func isLive(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionUnknown
	})
}

func (c *Cluster) setLive(node *corev1.Node, live bool) {
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		setTaint(node, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: effect}, !live)
		setTaint(node, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: effect}, live && !c.networked(node))
	}
	setConditions(node, live, c.networked(node))
}

// tendNodes keeps conditions and taints in step with what is known of each
// kubelet. One that has fallen silent is given a grace period.
func (c *Cluster) tendNodes(pace *pacer) error {
	var err error
	cnis := c.cniPods()
	for _, node := range list[*corev1.Node](c.store, nodes) {
		alive, heard := c.alive[node.Name]
		if !heard && !pace.due(node.UID, "", nodeGracePeriod) {
			continue
		}
		err = errors.Join(err, edit(c.store, nodes, node, func(node *corev1.Node) {
			if cni := cnis[node.Name]; cni != "" {
				metav1.SetMetaDataAnnotation(&node.ObjectMeta, cniAnnotation, cni)
			}
			c.setLive(node, alive)
			setTaint(node, unschedulable, node.Spec.Unschedulable)
		}))
	}
	return err
}
