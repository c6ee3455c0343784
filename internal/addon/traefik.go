package addon

import (
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	traefikName        = string(cluster.Traefik)
	balancerAnnotation = "load-balancer.hetzner.cloud/"
	// maxTargets is what the smallest balancer takes. The cloud controller leaves further nodes out.
	maxTargets = 25
)

// It runs in kube-system, because a stored spec may have given members a namespace of its name.
func traefikEntry() Addon {
	return Addon{
		Name: traefikName, Title: "Traefik", Summary: "Takes the web's traffic for Ingresses, as their default class.",
		Repo: "https://traefik.github.io/charts", Chart: "traefik", Version: "41.3.0", Namespace: systemNamespace,
		Leaves: "Ingresses stay, but nothing serves them. Its load balancers are deleted, and their addresses are lost.",
		Reserved: slices.Concat(
			reserve("the spec's ingress decides which load balancers there are, and the price follows it",
				"service.enabled", "service.spec.type", "service.additionalServices", "ports.web.expose", "ports.websecure.expose",
				"fullnameOverride", "namespaceOverride"),
			reserve("Traefik and its load balancers have to agree on it", "ports.web.proxyProtocol", "ports.websecure.proxyProtocol")),
		follows:  func(spec *cluster.Spec) bool { return spec.Ingress.On() },
		values:   typed(traefikValuesFor),
		warnings: traefikWarnings,
	}
}

type traefikValues struct {
	FullnameOverride string `yaml:"fullnameOverride"`
	Deployment       struct {
		Kind string `yaml:"kind"`
	} `yaml:"deployment"`
	PriorityClass string `yaml:"priorityClassName"`
	IngressClass  struct {
		Default bool `yaml:"isDefaultClass"`
	} `yaml:"ingressClass"`
	Service struct {
		Own        traefikService            `yaml:",inline"`
		Additional map[string]traefikService `yaml:"additionalServices,omitempty"`
	} `yaml:"service"`
	Ports struct {
		Web       traefikPort `yaml:"web"`
		WebSecure traefikPort `yaml:"websecure"`
	} `yaml:"ports,omitempty"`
	Providers struct {
		Ingress struct {
			Published struct {
				Path string `yaml:"pathOverride"`
			} `yaml:"publishedService"`
		} `yaml:"kubernetesIngress"`
	} `yaml:"providers,omitempty"`
}

type traefikService struct {
	Annotations map[string]string `yaml:"annotations,omitempty"`
	Spec        serviceSpec       `yaml:"spec"`
}

type serviceSpec struct {
	Type          string `yaml:"type"`
	TrafficPolicy string `yaml:"externalTrafficPolicy,omitempty"`
}

type traefikPort struct {
	// Expose is keyed by the Services' names in the values.
	Expose map[string]bool `yaml:"expose"`
	Proxy  struct {
		Trusted []string `yaml:"trustedIPs"`
	} `yaml:"proxyProtocol"`
}

func traefikValuesFor(in Inputs) traefikValues {
	values := traefikValues{FullnameOverride: traefikName, PriorityClass: "system-cluster-critical"}
	values.Deployment.Kind, values.IngressClass.Default = "DaemonSet", true
	if len(in.Ingress) == 0 {
		// k3s's ServiceLB opens the ports on the nodes.
		values.Service.Own.Spec.Type = "LoadBalancer"
		return values
	}
	// A balancer cannot move. So each location has a Service of its own, which no change to the others touches.
	values.Service.Own.Spec.Type, values.Service.Additional = "ClusterIP", map[string]traefikService{}
	port := traefikPort{Expose: map[string]bool{}}
	for _, entry := range in.Ingress {
		values.Service.Additional[entry.Location], port.Expose[entry.Location] = balancedService(&in.Spec, entry), true
	}
	port.Proxy.Trusted = balancerRanges(in.Spec.Network)
	values.Ports.Web, values.Ports.WebSecure = port, port
	values.Providers.Ingress.Published.Path = systemNamespace + "/" + traefikName + "-" + in.Ingress[0].Location
	return values
}

// balancedService keeps traffic on the node that receives it. A hop to another would hide
// the balancer's address, and Traefik would have to trust the pods' range.
func balancedService(spec *cluster.Spec, entry cluster.IngressEntry) traefikService {
	annotations := map[string]string{
		balancerAnnotation + "name":                    entry.Name,
		balancerAnnotation + "location":                entry.Location,
		balancerAnnotation + "use-private-ip":          "true",
		balancerAnnotation + "disable-private-ingress": "true",
		balancerAnnotation + "uses-proxyprotocol":      "true",
		balancerAnnotation + "health-check-interval":   "5s",
		balancerAnnotation + "health-check-timeout":    "3s",
	}
	// While all nodes fit, the health check alone finds Traefik, also on servers whose taint is yet to come.
	if selector := targetSelector(spec); selector != "" && spec.MostNodes() > maxTargets {
		annotations[balancerAnnotation+"node-selector"] = selector
	}
	return traefikService{Annotations: annotations, Spec: serviceSpec{Type: "LoadBalancer", TrafficPolicy: "Local"}}
}

// targetSelector keeps the balancer's places for nodes that run Traefik. It names the others, because the
// cloud controller looks at a new node once, and may do so before the node has its pool's label.
func targetSelector(spec *cluster.Spec) string {
	var terms, pools []string
	for _, group := range spec.Groups() {
		switch {
		case !repels(spec, group):
		case group.Role == cluster.RoleControlPlane:
			terms = append(terms, "!"+controlPlaneRole)
		default:
			pools = append(pools, group.Name)
		}
	}
	if len(pools) > 0 {
		terms = append(terms, cluster.OwnPrefix+"pool notin ("+strings.Join(pools, ",")+")")
	}
	return strings.Join(terms, ",")
}

func traefikWarnings(spec *cluster.Spec) []string {
	nodes := 0
	for _, group := range openGroups(spec) {
		nodes += group.Most()
	}
	if !spec.IngressBalanced() || nodes <= maxTargets {
		return nil
	}
	return []string{fmt.Sprintf("Traefik runs on up to %d nodes, and each of its load balancers sends traffic to %d of them. "+
		"Pods on all nodes are still served.", nodes, maxTargets)}
}
