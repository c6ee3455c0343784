package addon

import (
	"strconv"

	"github.com/k3yard/k3yard/internal/cloud"
)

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
		// It touches only routes within the pods' range, so the one to a NAT machine is safe.
		"HCLOUD_NETWORK_ROUTES_ENABLED": {Value: strconv.FormatBool(in.Spec.Network.CNI.Routed())},
		// The firewall closes node ports, so balancers reach them privately.
		"HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP":          {Value: "true"},
		"HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS": {Value: "true"},
		"HCLOUD_LOAD_BALANCERS_LOCATION":                {Value: in.Location},
	}
	if in.Endpoint != "" {
		env["HCLOUD_ENDPOINT"] = envValue{Value: in.Endpoint}
	}
	if subnet := in.Spec.Network.Subnets.ForBalancers(); subnet.IsValid() {
		env["HCLOUD_LOAD_BALANCERS_PRIVATE_SUBNET_IP_RANGE"] = envValue{Value: subnet.String()}
	}
	values := chartValues{Networking: &networking{Enabled: true, ClusterCIDR: in.PodRange}, Env: env, PodAnnotations: tokenMark(in)}
	if in.Spec.AwaitsPlugin() {
		// Nodes need their addresses and routes before their pods have a network.
		values.Tolerations = tolerate(notReadyTaint, noNetworkTaint)
	}
	return values
}

// csiValues labels each volume with the cluster, which nothing else on it names.
func csiValues(in Inputs) chartValues {
	controller := &csiController{VolumeExtraLabels: map[string]string{cloud.OwnerLabel: in.ClusterID}, PodAnnotations: tokenMark(in)}
	if in.Endpoint != "" {
		controller.ExtraEnvVars = []envValue{{Name: "HCLOUD_ENDPOINT", Value: in.Endpoint}}
	}
	return chartValues{Controller: controller}
}

type chartValues struct {
	Networking     *networking         `yaml:"networking,omitempty"`
	Env            map[string]envValue `yaml:"env,omitempty"`
	Controller     *csiController      `yaml:"controller,omitempty"`
	PodAnnotations map[string]string   `yaml:"podAnnotations,omitempty"`
	Tolerations    []toleration        `yaml:"additionalTolerations,omitempty"`
}
