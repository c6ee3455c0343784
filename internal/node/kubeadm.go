package node

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/release"
)

var (
	//go:embed scripts/kubeadm/install.sh
	installKubeadmScript string
	//go:embed scripts/kubeadm/join.sh
	joinKubeadmScript string
)

const (
	containerdSocket = "unix:///run/containerd/containerd.sock"
	joinScriptPath   = stateDir + "/kubeadm-join.sh"
)

// containerdFiles are what installing brings beside the kubelet. A host that has any of them already is left alone.
var containerdFiles = []string{
	"/usr/local/bin/containerd*", "/usr/local/bin/ctr", "/usr/local/bin/crictl", "/usr/local/bin/kubeadm", "/usr/local/sbin/runc",
	"/etc/containerd/config.toml", "/etc/crictl.yaml", "/etc/cni/net.d/*", "/opt/cni/bin/*", "/var/lib/containerd/io.*", unitDir + "/containerd.service",
	"/etc/modules-load.d/k3yard-kubeadm.conf", "/etc/sysctl.d/90-k3yard-kubeadm.conf",
}

// Kubeadm is a plain kubelet beside containerd. It has no servers.
var Kubeadm = Distribution{
	Name: cluster.Kubeadm, Binary: "/usr/local/bin/kubelet", ConfigDir: "/etc/kubernetes", DataDir: "/var/lib/kubelet",
	UnitDir: unitDir, ServerUnit: "kubelet", AgentUnit: "kubelet",
	install: installScripts{plain: installKubeadmScript},
	rivals:  append([]string{"/usr/bin/containerd", "/usr/bin/kubelet"}, containerdFiles...),
	uninstall: `	if [ -e ` + stateDir + `/join-tried ] && [ -e /usr/local/bin/kubeadm ]; then
		systemctl start containerd || true # Without it, kubeadm leaves the pods running.
		` + alone + `/usr/local/bin/kubeadm reset --force --cri-socket ` + containerdSocket + ` >` + lastOutput + ` 2>&1 </dev/null || { cat ` + lastOutput + `; exit 1; }
	fi
	for unit in kubelet containerd; do
		[ ! -e ` + unitDir + `/$unit.service ] || systemctl disable --now "$unit"
	done`,
	leftovers: containerdFiles,
}

// kubeadmSupply is Files for kubeadm, whose parts have no installer of their own.
func (s Supply) kubeadmSupply(version cluster.Version) []File {
	var list strings.Builder
	for _, download := range release.KubeadmDownloads(s.Mirror, version, s.Components.OrUsual(version), "@arch@") {
		fmt.Fprintln(&list, download.Name, download.URL, download.Checksums)
	}
	return []File{textFile(stateDir+"/download-list", list.String()), textFile(stateDir+"/install.sh", installKubeadmScript)}
}

type joinConfiguration struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Discovery  struct {
		BootstrapToken tokenDiscovery `yaml:"bootstrapToken"`
	} `yaml:"discovery"`
	Node     nodeRegistration `yaml:"nodeRegistration"`
	Timeouts struct {
		Discovery    string `yaml:"discovery"`
		TLSBootstrap string `yaml:"tlsBootstrap"`
	} `yaml:"timeouts"`
}

type tokenDiscovery struct {
	Endpoint string   `yaml:"apiServerEndpoint"`
	Token    string   `yaml:"token"`
	Pins     []string `yaml:"caCertHashes"`
}

type nodeRegistration struct {
	Name        string         `yaml:"name"`
	Socket      string         `yaml:"criSocket"`
	Taints      []kubeadmTaint `yaml:"taints"`
	KubeletArgs []kubeadmArg   `yaml:"kubeletExtraArgs"`
}

type kubeadmTaint struct {
	Key    string `yaml:"key"`
	Value  string `yaml:"value,omitempty"`
	Effect string `yaml:"effect"`
}

type kubeadmArg struct {
	Name  string `yaml:"name"`
	Value string `yaml:"value"`
}

// kubeadmFiles leave the token out once the worker has joined.
func kubeadmFiles(c *cluster.Cluster, n *cluster.Node, values cluster.SecretValues) ([]File, error) {
	files, scripts := Kubeadm.linkFiles(c, n)
	files = append(files, Kubeadm.dropIn(n.Role, scripts...))
	if n.Reached(cluster.Started) {
		return files, nil
	}
	token, err := JoinToken(&c.Spec, values)
	if err != nil {
		return nil, err
	}
	e := c.Spec.ControlPlane.External
	config := joinConfiguration{APIVersion: "kubeadm.k8s.io/v1beta4", Kind: "JoinConfiguration"}
	config.Discovery.BootstrapToken = tokenDiscovery{Endpoint: e.Address(), Token: token.Secret, Pins: e.KeyPins()}
	// kubeadm would wait five minutes for each, with a token that has just expired.
	config.Timeouts.Discovery, config.Timeouts.TLSBootstrap = "1m0s", "2m0s"
	config.Node = nodeRegistration{Name: n.Name, Socket: containerdSocket, KubeletArgs: []kubeadmArg{
		{"node-ip", n.PrivateIP.String()}, {"node-labels", strings.Join(registeredLabels(c, n), ",")},
	}}
	if group, ok := c.Spec.GroupOf(n); ok {
		for _, taint := range c.Spec.TaintsOf(group) {
			config.Node.Taints = append(config.Node.Taints, kubeadmTaint{taint.Key, taint.Value, taint.Effect})
		}
	}
	document, err := marshal(config)
	return append(files, textFile(joinScriptPath, joinKubeadmScript), File{Path: stateDir + "/kubeadm.yaml", Content: document}), err
}
