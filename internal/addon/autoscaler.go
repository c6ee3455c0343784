package addon

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
)

// OldestAutoscaledMinor is the first Kubernetes minor to serve resource.k8s.io/v1, without which the pinned autoscaler does not start.
const OldestAutoscaledMinor = 34

const (
	autoscalerSecretName = "k3yard-autoscaler"
	// The configuration is a file, since Linux caps a variable at 128 KiB and each pool's user data can take 32.
	autoscalerConfigDir, autoscalerConfigKey = "/etc/autoscaler", "config.json"
)

func autoscalerEntry() Addon {
	return Addon{
		Name: cluster.Autoscaler, Title: "Cluster autoscaler", Summary: "Adds machines to autoscaled pools when pods do not fit, and removes idle ones.",
		Repo: "https://kubernetes.github.io/autoscaler", Chart: "cluster-autoscaler", Version: "9.59.0", Namespace: systemNamespace,
		NeedsToken: true, Needs: []string{"hcloud-ccm"},
		Reserved: slices.Concat(
			reserve("the pools decide which machines it makes, and the price follows them",
				"cloudProvider", "autoscalingGroups", "customArgs", "extraArgs.nodes"),
			reserve("k3yard finds the machines by the network, key and labels that it gives them",
				"extraEnv.HCLOUD_NETWORK", "extraEnv.HCLOUD_FIREWALL", "extraEnv.HCLOUD_SSH_KEY", "extraEnv.HCLOUD_PUBLIC_IPV4",
				"extraEnv.HCLOUD_PUBLIC_IPV6", "extraEnv.HCLOUD_CLUSTER_CONFIG", "extraEnv.HCLOUD_CLUSTER_CONFIG_FILE",
				"extraEnvSecrets", "extraVolumeSecrets.config"),
			reserveTokenMark("podAnnotations")),
		follows: func(spec *cluster.Spec) bool { return len(spec.AutoscaledGroups()) > 0 },
		values:  typed(autoscalerValuesFor),
		secret:  autoscalerSecret,
	}
}

type autoscalerValues struct {
	FullnameOverride string `yaml:"fullnameOverride"`
	CloudProvider    string `yaml:"cloudProvider"`
	Image            struct {
		Tag string `yaml:"tag"`
	} `yaml:"image"`
	Groups         []autoscalingGroup   `yaml:"autoscalingGroups"`
	Args           autoscalerArgs       `yaml:"extraArgs"`
	Env            map[string]string    `yaml:"extraEnv"`
	SecretEnv      map[string]secretUse `yaml:"extraEnvSecrets"`
	SecretVolumes  map[string]secretUse `yaml:"extraVolumeSecrets"`
	PodAnnotations map[string]string    `yaml:"podAnnotations"`
	Placement      placement            `yaml:",inline"`
}

type autoscalingGroup struct {
	Name         string `yaml:"name"`
	MinSize      int    `yaml:"minSize"`
	MaxSize      int    `yaml:"maxSize"`
	InstanceType string `yaml:"instanceType"`
	Region       string `yaml:"region"`
}

type autoscalerArgs struct {
	// Verbosity stays below the level at which it prints its requests, user data included.
	Verbosity        int  `yaml:"v"`
	EnforceMinimum   bool `yaml:"enforce-node-group-min-size"`
	SkipLocalStorage bool `yaml:"skip-nodes-with-local-storage"`
}

type secretUse struct {
	Name      string `yaml:"name"`
	Key       string `yaml:"key,omitempty"`
	MountPath string `yaml:"mountPath,omitempty"`
}

// autoscalerValuesFor puts it on the servers, where it cannot remove its own node.
func autoscalerValuesFor(in Inputs) autoscalerValues {
	values := autoscalerValues{
		FullnameOverride: cluster.Autoscaler, CloudProvider: "hetzner", Placement: onServers(),
		Args:           autoscalerArgs{Verbosity: 2, EnforceMinimum: true, SkipLocalStorage: true},
		Env:            autoscalerEnv(in),
		SecretEnv:      map[string]secretUse{"HCLOUD_TOKEN": {Name: autoscalerSecretName, Key: TokenKey}},
		SecretVolumes:  map[string]secretUse{"config": {Name: autoscalerSecretName, MountPath: autoscalerConfigDir}},
		PodAnnotations: tokenMark(in),
	}
	// The chart's own image is too old to label servers.
	values.Image.Tag = "v1.36.1"
	sum := sha256.Sum256([]byte(in.Autoscaling.config()))
	values.PodAnnotations[cluster.OwnPrefix+"config"] = "sha256-" + hex.EncodeToString(sum[:6])
	for _, g := range in.Autoscaling.Groups {
		values.Groups = append(values.Groups, autoscalingGroup{Name: g.Name, MinSize: g.Min, MaxSize: g.Max, InstanceType: g.ServerType, Region: g.Location})
	}
	return values
}

func autoscalerEnv(in Inputs) map[string]string {
	public := strconv.FormatBool(!in.Autoscaling.Private)
	env := map[string]string{
		"HCLOUD_CLUSTER_CONFIG_FILE": path.Join(autoscalerConfigDir, autoscalerConfigKey),
		"HCLOUD_NETWORK":             in.NetworkID, "HCLOUD_SSH_KEY": in.Autoscaling.SSHKeyID,
		"HCLOUD_PUBLIC_IPV4": public, "HCLOUD_PUBLIC_IPV6": public,
	}
	if in.Autoscaling.FirewallID != "" {
		env["HCLOUD_FIREWALL"] = in.Autoscaling.FirewallID
	}
	if in.Endpoint != "" {
		env["HCLOUD_ENDPOINT"] = in.Endpoint
	}
	return env
}

func autoscalerSecret(in Inputs) Secret {
	return Secret{Name: autoscalerSecretName, Data: map[string]string{TokenKey: in.Token, autoscalerConfigKey: in.Autoscaling.config()}}
}

type autoscalerConfig struct {
	Subnet      string                `json:"defaultSubnetIPRange,omitempty"`
	NodeConfigs map[string]nodeConfig `json:"nodeConfigs"`
}

type nodeConfig struct {
	CloudInit    string            `json:"cloudInit"`
	Images       imagesForArch     `json:"imagesForArch"`
	Labels       map[string]string `json:"labels,omitempty"`
	Taints       []cluster.Taint   `json:"taints,omitempty"`
	ServerLabels map[string]string `json:"serverLabels"`
}

type imagesForArch struct {
	AMD64 string `json:"amd64"`
	ARM64 string `json:"arm64"`
}

// config is the file that the autoscaler's Hetzner provider reads. An image has the same name for both architectures.
func (a Autoscaling) config() string {
	config := autoscalerConfig{NodeConfigs: map[string]nodeConfig{}}
	if a.Subnet.IsValid() {
		config.Subnet = a.Subnet.String()
	}
	for _, g := range a.Groups {
		// The provider's model of a node lacks this label, so a pod that selects it would never grow an empty pool.
		labels := map[string]string{"kubernetes.io/os": "linux"}
		maps.Copy(labels, g.Labels)
		config.NodeConfigs[g.Name] = nodeConfig{
			CloudInit: g.UserData, Images: imagesForArch{AMD64: g.Image, ARM64: g.Image},
			Labels: labels, Taints: g.Taints, ServerLabels: g.ServerLabels,
		}
	}
	text, _ := json.Marshal(config) // It holds only text.
	return string(text)
}
