package charts

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

const autoscalerDefaults = "{cloudProvider: aws, replicaCount: 1, image: {tag: v1.35.0}}"

// Autoscaler is how the cluster-autoscaler ends up configured.
type Autoscaler struct {
	Version, Token, Endpoint string
	// Network, Firewall and SSHKey are ids or names, and empty for none.
	Network, Firewall, SSHKey string
	PublicIPv4, PublicIPv6    bool
	Groups                    []NodeGroup

	EnforceMinimum, ScaleDown                 bool
	ScanInterval, UnneededTime, DelayAfterAdd time.Duration
}

// NodeGroup is one --nodes flag, with its part of the cluster configuration.
type NodeGroup struct {
	Name, InstanceType, Region string
	MinSize, MaxSize           int
	NodeConfig
}

// NodeConfig is what a group's servers are made from.
type NodeConfig struct {
	CloudInit, PlacementGroup, SubnetIPRange string
	Taints                                   []Taint
	Labels, ServerLabels                     map[string]string
	ImagesForArch                            *Images
}

// Images are names or ids.
type Images struct{ Arm64, Amd64 string }

type clusterConfig struct {
	ImagesForArch        Images
	NodeConfigs          map[string]NodeConfig
	DefaultSubnetIPRange string
}

type autoscalerValues struct {
	Placement
	FullnameOverride, CloudProvider string
	ReplicaCount                    int
	Image                           struct{ Tag string }
	AutoscalingGroups               []NodeGroup
	ExtraArgs, ExtraEnv             Values
	ExtraEnvSecrets                 map[string]secretRef
	ExtraVolumeSecrets              map[string]struct{ Name, MountPath string }
}

func (r Release) autoscalerValues() (autoscalerValues, error) {
	var v autoscalerValues
	err := r.Values.decode(&v)
	return v, err
}

func (v autoscalerValues) variables() map[string]envVar {
	vars := map[string]envVar{}
	for name, value := range v.ExtraEnv {
		vars[name] = envVar{Value: fmt.Sprint(value)}
	}
	for name, ref := range v.ExtraEnvSecrets {
		vars[name] = envVar{ValueFrom: &envSource{SecretKeyRef: &ref}}
	}
	return vars
}

func checkAutoscaler(r Release) error {
	v, err := r.autoscalerValues()
	for name := range v.variables() {
		if suffix, ok := strings.CutPrefix(name, "HCLOUD_"); ok && !slices.Contains(autoscalerEnv, suffix) {
			err = errors.Join(err, fmt.Errorf("%s: the autoscaler reads no such variable", name))
		}
	}
	return err
}

// Autoscaler starts the release's program on paper, in a cluster of the given minor version.
// secrets reads the release's namespace. An error is what the pod would crash with.
func (r Release) Autoscaler(secrets Secrets, minor uint) (Autoscaler, error) {
	v, err := r.autoscalerValues()
	if err != nil {
		return Autoscaler{}, err
	}
	image, err := version.ParseSemantic(v.Image.Tag)
	switch {
	case err != nil:
		return Autoscaler{}, fmt.Errorf("no image has the tag %q", v.Image.Tag)
	case v.CloudProvider != "hetzner":
		return Autoscaler{}, fmt.Errorf("failed to create the cloud provider %s", v.CloudProvider)
	case image.Minor() >= 36 && minor < 34:
		return Autoscaler{}, errors.New("failed to list *v1.ResourceClaim: the server could not find the requested resource")
	}
	env, err := environment(v.variables(), secrets)
	if err != nil {
		return Autoscaler{}, err
	}
	public := switches{env: env}
	a := Autoscaler{
		Version: image.String(), Token: env["HCLOUD_TOKEN"], Endpoint: env["HCLOUD_ENDPOINT"],
		Network: env["HCLOUD_NETWORK"], Firewall: env["HCLOUD_FIREWALL"], SSHKey: env["HCLOUD_SSH_KEY"],
		PublicIPv4: public.read("HCLOUD_PUBLIC_IPV4", true), PublicIPv6: public.read("HCLOUD_PUBLIC_IPV6", true),
	}
	config, err := v.clusterConfig(env, secrets)
	if err == nil {
		a.Groups, err = config.complete(v.AutoscalingGroups, image.Minor() >= 36)
	}
	flagErr := a.readFlags(v.ExtraArgs)
	return a, errors.Join(err, public.err, flagErr)
}

// clusterConfig refuses an unknown key, which the real program would pass over.
func (v autoscalerValues) clusterConfig(env map[string]string, secrets Secrets) (config clusterConfig, err error) {
	content, err := base64.StdEncoding.DecodeString(env["HCLOUD_CLUSTER_CONFIG"])
	if err != nil {
		return config, fmt.Errorf("failed to parse cluster config error: %w", err)
	}
	dir, key := path.Split(env["HCLOUD_CLUSTER_CONFIG_FILE"])
	for _, volume := range v.ExtraVolumeSecrets {
		if file, ok := secrets(volume.Name, key); ok && len(content) == 0 && path.Clean(volume.MountPath) == path.Clean(dir) {
			content = []byte(file)
		}
	}
	if len(content) == 0 {
		return config, errors.New("failed to read cluster config: neither HCLOUD_CLUSTER_CONFIG nor HCLOUD_CLUSTER_CONFIG_FILE gives one")
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&config); err != nil {
		return config, fmt.Errorf("failed to unmarshal cluster config JSON: %w", err)
	}
	return config, nil
}

func (c clusterConfig) complete(groups []NodeGroup, labelsServers bool) ([]NodeGroup, error) {
	for i, group := range groups {
		own, ok := c.NodeConfigs[group.Name]
		if !ok {
			return nil, fmt.Errorf("no node config present for node group id `%s`", group.Name)
		}
		own.ImagesForArch, own.SubnetIPRange = cmp.Or(own.ImagesForArch, &c.ImagesForArch), cmp.Or(own.SubnetIPRange, c.DefaultSubnetIPRange)
		if !labelsServers {
			own.ServerLabels = nil
		}
		groups[i].NodeConfig = own
	}
	return groups, nil
}

func (a *Autoscaler) readFlags(args Values) error {
	flags := switches{env: map[string]string{}}
	for key, value := range args {
		name, _, _ := strings.Cut(key, "_") // The chart lets a flag be repeated with a suffix.
		if !slices.Contains(autoscalerFlags, name) {
			return fmt.Errorf("unknown flag: --%s", name)
		}
		flags.env[name] = fmt.Sprint(value)
	}
	duration := func(name, fallback string) time.Duration {
		value, err := time.ParseDuration(cmp.Or(flags.env[name], fallback))
		flags.err = errors.Join(flags.err, err)
		return value
	}
	a.EnforceMinimum, a.ScaleDown = flags.read("enforce-node-group-min-size", false), flags.read("scale-down-enabled", true)
	a.ScanInterval = duration("scan-interval", "10s")
	a.UnneededTime, a.DelayAfterAdd = duration("scale-down-unneeded-time", "10m"), duration("scale-down-delay-after-add", "10m")
	return flags.err
}
