package addon

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const hetznerCharts = "https://charts.hetzner.cloud"

// Catalogue lists every add-on.
func Catalogue() []Addon {
	return []Addon{
		{
			Name: "hcloud-ccm", Title: "Hetzner cloud controller", Summary: "Gives nodes their addresses, and Services their load balancers.",
			Repo: hetznerCharts, Chart: "hcloud-cloud-controller-manager", Version: "1.35.0", Namespace: "kube-system",
			Bootstrap: true, NeedsToken: true,
			Fixed:   "it decides which cloud controller gives the nodes their provider ids, and a node's id cannot change",
			Setting: func(a *cluster.Addons) *cluster.Addon { return &a.CloudController },
			values:  cloudControllerValues,
		},
		{
			Name: "hcloud-csi", Title: "Hetzner CSI driver", Summary: "Backs persistent volume claims with Hetzner volumes.",
			Repo: hetznerCharts, Chart: "hcloud-csi", Version: "2.22.1", Namespace: "kube-system",
			NeedsToken: true,
			Fixed:      "it takes the place of k3s's local storage, and the volumes of either work only with their own driver",
			Setting:    func(a *cluster.Addons) *cluster.Addon { return &a.CSI },
			values:     csiValues,
		},
		{
			Name: "cert-manager", Title: "cert-manager", Summary: "Issues and renews TLS certificates.",
			Repo: "https://charts.jetstack.io", Chart: "cert-manager", Version: "v1.21.1", Namespace: "cert-manager",
			// The chart keeps its CRDs, so an uninstall loses nothing.
			Leaves:  "Issuers, certificates and their Secrets stay, but no certificate is renewed.",
			Setting: func(a *cluster.Addons) *cluster.Addon { return &a.CertManager },
			values:  func(Inputs) chartValues { return chartValues{CRDs: &toggle{Enabled: true}} },
		},
	}
}

// chartValues has the keys that the catalogue sets, of all its charts.
type chartValues struct {
	Networking     *networking         `yaml:"networking,omitempty"`
	Env            map[string]envValue `yaml:"env,omitempty"`
	Controller     *csiController      `yaml:"controller,omitempty"`
	PodAnnotations map[string]string   `yaml:"podAnnotations,omitempty"`
	CRDs           *toggle             `yaml:"crds,omitempty"`
}

type toggle struct {
	Enabled bool `yaml:"enabled"`
}

type networking struct {
	Enabled     bool   `yaml:"enabled"`
	ClusterCIDR string `yaml:"clusterCIDR"`
}

type envValue struct {
	Name  string `yaml:"name,omitempty"`
	Value string `yaml:"value"`
}

type csiController struct {
	VolumeExtraLabels map[string]string `yaml:"volumeExtraLabels"`
	PodAnnotations    map[string]string `yaml:"podAnnotations"`
	ExtraEnvVars      []envValue        `yaml:"extraEnvVars,omitempty"`
}

func cloudControllerValues(in Inputs) chartValues {
	env := map[string]envValue{
		// Flannel tunnels pod traffic, so the network needs no routes.
		"HCLOUD_NETWORK_ROUTES_ENABLED": {Value: "false"},
		// The firewall closes node ports, so balancers reach them privately.
		"HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP":          {Value: "true"},
		"HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS": {Value: "true"},
		"HCLOUD_LOAD_BALANCERS_LOCATION":                {Value: in.Location},
	}
	if in.Endpoint != "" {
		env["HCLOUD_ENDPOINT"] = envValue{Value: in.Endpoint}
	}
	return chartValues{Networking: &networking{Enabled: true, ClusterCIDR: in.PodRange}, Env: env, PodAnnotations: tokenMark(in)}
}

// tokenMark makes a new token roll the pods, which read it only when they start.
func tokenMark(in Inputs) map[string]string {
	sum := sha256.Sum256([]byte(in.Token))
	return map[string]string{cluster.OwnPrefix + "token": "sha256-" + hex.EncodeToString(sum[:6])}
}

// csiValues labels each volume with the cluster, which nothing else on it names.
func csiValues(in Inputs) chartValues {
	controller := &csiController{VolumeExtraLabels: map[string]string{cloud.OwnerLabel: in.ClusterID}, PodAnnotations: tokenMark(in)}
	if in.Endpoint != "" {
		controller.ExtraEnvVars = []envValue{{Name: "HCLOUD_ENDPOINT", Value: in.Endpoint}}
	}
	return chartValues{Controller: controller}
}
