package charts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

const traefikDefaults = `
deployment: {kind: Deployment}
service: {spec: {type: LoadBalancer}}
ports:
  web: {port: 8000, exposedPort: 80, expose: {default: true}}
  websecure: {port: 8443, exposedPort: 443, expose: {default: true}}
`

// Service is one that leads to Traefik.
type Service struct {
	Name        string
	Annotations map[string]string
	Spec        struct{ Type, ExternalTrafficPolicy string }
	Ports       []EntryPoint `json:"-"`
}

// EntryPoint is one of Traefik's ports.
type EntryPoint struct {
	Name              string `json:"-"`
	Port, ExposedPort int32
	Expose            map[string]bool
	ProxyProtocol     struct {
		TrustedIPs []string
		Insecure   bool
	}
}

// ReadsProxyHeader reports whether a connection may start with one.
func (e EntryPoint) ReadsProxyHeader() bool {
	return e.ProxyProtocol.Insecure || len(e.ProxyProtocol.TrustedIPs) > 0
}

// Trusts reports whether it believes a peer's PROXY header.
func (e EntryPoint) Trusts(peer netip.Addr) bool {
	return e.ProxyProtocol.Insecure || slices.ContainsFunc(e.ProxyProtocol.TrustedIPs, func(text string) bool {
		prefix, _ := netip.ParsePrefix(text)
		return prefix.Contains(peer) || text == peer.String()
	})
}

type serviceValues struct {
	Service
	Enabled *bool
}

type traefikValues struct {
	Placement
	FullnameOverride string
	Deployment       struct{ Kind string }
	Ports            map[string]EntryPoint
	Service          struct {
		serviceValues
		AdditionalServices map[string]serviceValues
	}
}

// fullName is what most charts call their objects.
func (r Release) fullName(release, override string) string {
	if !strings.Contains(release, r.Chart) {
		release += "-" + r.Chart
	}
	return cmp.Or(override, release)
}

func checkTraefik(r Release) error {
	err := decodes[traefikValues](r)
	for _, service := range r.Services(r.Chart) {
		if len(service.Ports) == 0 {
			err = errors.Join(err, fmt.Errorf("cannot create Service %s without ports", service.Name))
		}
	}
	return err
}

func (r Release) traefikWorkloads(name string) []Workload {
	v := read[traefikValues](r)
	return []Workload{{Name: r.fullName(name, v.FullnameOverride), Image: "docker.io/traefik", Daemon: v.Deployment.Kind == "DaemonSet", Placement: v.Placement}}
}

// Services gives nothing for a chart other than Traefik's. name is the release's.
func (r Release) Services(name string) []Service {
	if r.Chart != TraefikChart {
		return nil
	}
	v := read[traefikValues](r)
	byKey := map[string]serviceValues{}
	maps.Copy(byKey, v.Service.AdditionalServices)
	byKey["default"] = v.Service.serviceValues
	var all []Service
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		service := byKey[key]
		if service.Enabled != nil && !*service.Enabled {
			continue
		}
		service.Name = strings.TrimSuffix(r.fullName(name, v.FullnameOverride)+"-"+key, "-default")
		for _, portName := range slices.Sorted(maps.Keys(v.Ports)) {
			if port := v.Ports[portName]; port.Expose[key] {
				port.Name, port.ExposedPort = portName, cmp.Or(port.ExposedPort, port.Port)
				service.Ports = append(service.Ports, port)
			}
		}
		all = append(all, service.Service)
	}
	return all
}
