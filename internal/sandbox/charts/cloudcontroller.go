package charts

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

const cloudControllerDefaults = `
kind: Deployment
replicaCount: 1
env:
  HCLOUD_TOKEN: {valueFrom: {secretKeyRef: {name: hcloud, key: token}}}
networking:
  clusterCIDR: 10.244.0.0/16
  network: {valueFrom: {secretKeyRef: {name: hcloud, key: network}}}
`

// cloudControllerEnv lists the variables that the controller reads, less "HCLOUD_".
var cloudControllerEnv = strings.Fields(`TOKEN TOKEN_FILE ENDPOINT NETWORK DEBUG METRICS_ENABLED METRICS_ADDRESS
	INSTANCES_ZONE_LABEL_ENABLED INSTANCES_ADDRESS_FAMILY SERVER_CACHE_MODE SERVER_CACHE_MAX_AGE
	NETWORK_DISABLE_ATTACHED_CHECK NETWORK_ROUTES_ENABLED LOAD_BALANCERS_ALGORITHM_TYPE
	LOAD_BALANCERS_DISABLE_IPV6 LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS LOAD_BALANCERS_DISABLE_PUBLIC_NETWORK
	LOAD_BALANCERS_ENABLED LOAD_BALANCERS_HEALTH_CHECK_INTERVAL LOAD_BALANCERS_HEALTH_CHECK_RETRIES
	LOAD_BALANCERS_HEALTH_CHECK_TIMEOUT LOAD_BALANCERS_LOCATION LOAD_BALANCERS_NETWORK_ZONE
	LOAD_BALANCERS_PRIVATE_SUBNET_IP_RANGE LOAD_BALANCERS_TYPE LOAD_BALANCERS_USES_PROXYPROTOCOL
	LOAD_BALANCERS_USE_PRIVATE_IP`)

// CloudController is how Hetzner's cloud controller ends up configured.
type CloudController struct {
	Token    string
	Endpoint string // empty for Hetzner's own
	Network  string // an ID or a name; empty for none
	// Balancers holds the defaults that a Service's annotations can override.
	Balancers BalancerDefaults
	// Routed is the range within which it keeps the network's routes. It is invalid if it keeps none.
	Routed netip.Prefix
}

// BalancerDefaults are the HCLOUD_LOAD_BALANCERS_ settings.
type BalancerDefaults struct {
	Enabled               bool
	Location              string
	NetworkZone           string
	Type                  string
	Subnet                string
	UsePrivateIP          bool
	DisablePrivateIngress bool
	ProxyProtocol         bool
}

type cloudControllerValues struct {
	Kind                  string
	ReplicaCount          int
	Env                   map[string]envVar
	NodeSelector          map[string]string
	AdditionalTolerations []Toleration
	Networking            struct {
		Enabled     bool
		ClusterCIDR string
		Network     envVar
	}
}

func (r Release) cloudControllerValues() (cloudControllerValues, error) {
	v := cloudControllerValues{Env: map[string]envVar{}}
	if err := r.Values.decode(&v); err != nil {
		return v, err
	}
	if v.Networking.Enabled {
		v.Env["HCLOUD_NETWORK"] = v.Networking.Network
	}
	return v, nil
}

func (v cloudControllerValues) placement() Placement {
	return Placement{
		NodeSelector: v.NodeSelector,
		Tolerations: append([]Toleration{
			{Key: UninitializedTaint, Value: "true", Effect: "NoSchedule"},
			{Key: "CriticalAddonsOnly", Operator: "Exists"},
			{Key: "node-role.kubernetes.io/master", Operator: "Exists", Effect: "NoSchedule"},
			{Key: controlPlaneRole, Operator: "Exists", Effect: "NoSchedule"},
			{Key: "node.kubernetes.io/not-ready", Effect: "NoExecute"},
		}, v.AdditionalTolerations...),
	}
}

func checkCloudController(r Release) error {
	v, err := r.cloudControllerValues()
	if err != nil {
		return err
	}
	if v.Kind != "Deployment" && v.Kind != "DaemonSet" {
		return fmt.Errorf("kind: got %q, want Deployment or DaemonSet", v.Kind)
	}
	var problems []error
	for name, variable := range v.Env {
		if suffix, ok := strings.CutPrefix(name, "HCLOUD_"); ok && !slices.Contains(cloudControllerEnv, suffix) {
			problems = append(problems, fmt.Errorf("env.%s: the controller reads no such variable", name))
		}
		problems = append(problems, variable.check(name))
	}
	return errors.Join(problems...)
}

// CloudController starts the release's controller on paper. secrets reads the
// release's namespace, and clusterCIDR is the cluster's pod range. An error is
// what the pod would crash with; installing the chart succeeds regardless.
func (r Release) CloudController(secrets Secrets, clusterCIDR string) (CloudController, error) {
	v, err := r.cloudControllerValues()
	if err != nil {
		return CloudController{}, err
	}
	env, err := environment(v.Env, secrets)
	if err != nil {
		return CloudController{}, err
	}
	if have, err := version.ParseSemantic(r.Version); err != nil || have.LessThan(version.MustParseSemantic("1.30.1")) {
		return CloudController{}, errors.New("panic: nil pointer dereference: the API no longer reports a server's datacenter")
	}
	flags := switches{env: env}
	config := CloudController{
		Token: env["HCLOUD_TOKEN"], Endpoint: env["HCLOUD_ENDPOINT"], Network: env["HCLOUD_NETWORK"],
		Balancers: BalancerDefaults{
			Enabled:               flags.read("HCLOUD_LOAD_BALANCERS_ENABLED", true),
			Location:              env["HCLOUD_LOAD_BALANCERS_LOCATION"],
			NetworkZone:           env["HCLOUD_LOAD_BALANCERS_NETWORK_ZONE"],
			Type:                  env["HCLOUD_LOAD_BALANCERS_TYPE"],
			Subnet:                env["HCLOUD_LOAD_BALANCERS_PRIVATE_SUBNET_IP_RANGE"],
			UsePrivateIP:          flags.read("HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP", false),
			DisablePrivateIngress: flags.read("HCLOUD_LOAD_BALANCERS_DISABLE_PRIVATE_INGRESS", false),
			ProxyProtocol:         flags.read("HCLOUD_LOAD_BALANCERS_USES_PROXYPROTOCOL", false),
		},
	}
	routes := flags.read("HCLOUD_NETWORK_ROUTES_ENABLED", true) && v.Networking.Enabled
	if routes {
		config.Routed, _ = netip.ParsePrefix(v.Networking.ClusterCIDR) // checkPodRange reports one that is invalid.
	}
	return config, errors.Join(flags.err, config.Balancers.check(), checkPodRange(v, routes, clusterCIDR))
}

func (b BalancerDefaults) check() error {
	if b.Location != "" && b.NetworkZone != "" {
		return errors.New("only one of HCLOUD_LOAD_BALANCERS_LOCATION and HCLOUD_LOAD_BALANCERS_NETWORK_ZONE can be set")
	}
	return nil
}

func checkPodRange(v cloudControllerValues, routes bool, clusterCIDR string) error {
	if !routes {
		return nil
	}
	if _, err := netip.ParsePrefix(v.Networking.ClusterCIDR); err != nil {
		return fmt.Errorf("invalid --cluster-cidr: %w", err)
	}
	if v.Networking.ClusterCIDR != clusterCIDR {
		return fmt.Errorf("cannot route pods of %s with --cluster-cidr=%s", clusterCIDR, v.Networking.ClusterCIDR)
	}
	return nil
}

// switches reads boolean variables and gathers their errors.
type switches struct {
	env map[string]string
	err error
}

func (s *switches) read(name string, fallback bool) bool {
	text, set := s.env[name]
	if !set {
		return fallback
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		s.err = errors.Join(s.err, fmt.Errorf("failed to parse %s: %w", name, err))
	}
	return value
}
