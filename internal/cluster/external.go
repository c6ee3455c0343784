package cluster

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
)

// Where a spec says which control plane its workers join.
const (
	ExternalPath   = "controlPlane.external"
	TokenPath      = ExternalPath + ".tokenSecret"
	KubeconfigPath = ExternalPath + ".kubeconfigSecret"
	ComponentsPath = "kubernetes.components"
	PeersPath      = "network.allow.peers"
)

// MemberLabel holds the cluster's id on each Node that k3yard has added to someone else's control plane. It sees no other Node there.
const MemberLabel = OwnPrefix + "cluster"

// External is a control plane that someone else runs.
type External struct {
	// Endpoint is the address of its Kubernetes API.
	Endpoint string `json:"endpoint,omitempty" yaml:"endpoint,omitempty"`
	// CA is the authority that signed the API's certificate, as PEM or base64.
	CA          string     `json:"ca,omitempty" yaml:"ca,omitempty"`
	TokenSecret SecretName `json:"tokenSecret,omitempty" yaml:"tokenSecret,omitempty"`
	// KubeconfigSecret is optional. With it, k3yard watches, labels, drains and removes its Nodes.
	KubeconfigSecret SecretName `json:"kubeconfigSecret,omitempty" yaml:"kubeconfigSecret,omitempty"`
}

// Components are the versions of what kubeadm needs beside Kubernetes. k3s and RKE2 bring their own.
type Components struct {
	Containerd string `json:"containerd,omitempty" yaml:"containerd,omitempty"`
	Runc       string `json:"runc,omitempty" yaml:"runc,omitempty"`
	Crictl     string `json:"crictl,omitempty" yaml:"crictl,omitempty"`
	CNIPlugins string `json:"cniPlugins,omitempty" yaml:"cniPlugins,omitempty"`
}

// OrUsual fills in the versions that are left out. crictl's follows the minor of Kubernetes.
func (c Components) OrUsual(kubernetes Version) Components {
	return Components{
		Containerd: cmp.Or(c.Containerd, "2.3.7"), Runc: cmp.Or(c.Runc, "1.4.3"),
		Crictl: cmp.Or(c.Crictl, fmt.Sprintf("1.%d.0", kubernetes.Minor())), CNIPlugins: cmp.Or(c.CNIPlugins, "1.9.1"),
	}
}

func (c *Components) byKey() map[string]*string {
	return map[string]*string{"containerd": &c.Containerd, "runc": &c.Runc, "crictl": &c.Crictl, "cniPlugins": &c.CNIPlugins}
}

// External reports whether the cluster has only workers, which join a control plane that someone else runs.
func (s *Spec) External() bool { return s.ControlPlane.External != nil }

// Blind reports whether k3yard has no way into the Kubernetes API, and so knows only the machines.
func (s *Spec) Blind() bool { return s.External() && s.ControlPlane.External.KubeconfigSecret == "" }

// NodeFamilies has a range of each family in which a node has an address. Workers of an external control plane use IPv4.
func (s *Spec) NodeFamilies() []netip.Prefix {
	if s.External() {
		return parseRanges(anyIPv4)
	}
	return s.Network.PodRanges()
}

// PeerPorts are what an external control plane and its other nodes get to reach: the kubelet, and the ports of the usual pod networks.
func PeerPorts() []FirewallRule {
	return []FirewallRule{
		{Description: "Kubelet", Protocol: TCP, Port: "10250"},
		{Description: "VXLAN of Flannel and Cilium", Protocol: UDP, Port: "8472"},
		{Description: "VXLAN of Calico", Protocol: UDP, Port: "4789"},
		{Description: "Typha of Calico", Protocol: TCP, Port: "5473"},
		{Description: "WireGuard of Flannel and Calico", Protocol: UDP, Port: "51820-51821"},
		{Description: "WireGuard of Cilium", Protocol: UDP, Port: "51871"},
	}
}

const httpsScheme = "https://"

// Address is the endpoint as host:port.
func (e *External) Address() string { return strings.TrimPrefix(e.Endpoint, httpsScheme) }

// JoinAddress is where the workers present their token, as host:port.
func (s *Spec) JoinAddress() string {
	address := s.ControlPlane.External.Address()
	if host, _, err := net.SplitHostPort(address); err == nil && s.Distribution() == RKE2 {
		return net.JoinHostPort(host, strconv.Itoa(rke2JoinPort))
	}
	return address
}

func tidyEndpoint(text string) string {
	address := tidyAPIAddress(text)
	if address == "" || strings.Contains(address, "/") {
		return address
	}
	return httpsScheme + net.JoinHostPort(Network{APIAddress: address}.API())
}

// tidyExternal also drops what only says that a part is off, since an external control plane has no such parts.
func (s *Spec) tidyExternal() {
	for _, version := range s.Kubernetes.Components.byKey() {
		*version = strings.TrimPrefix(keyword(*version), "v")
	}
	if s.Network.Allow.Peers = tidyRanges(s.Network.Allow.Peers); len(s.Network.Allow.Peers) == 0 {
		s.Network.Allow.Peers = nil
	}
	e := s.ControlPlane.External
	if e == nil {
		return
	}
	e.Endpoint, e.CA = tidyEndpoint(e.Endpoint), tidyCA(e.CA)
	e.TokenSecret, e.KubeconfigSecret = SecretName(tidyExisting(keyword(string(e.TokenSecret)))), SecretName(tidyExisting(keyword(string(e.KubeconfigSecret))))
	for _, own := range s.Addons.Keys() {
		if own.Enabled != nil {
			*own.Enabled = onlyTrue(*own.Enabled)
		}
	}
	if len(s.Network.Allow.API) == 0 {
		s.Network.Allow.API = nil
	}
	if s.Backups.Every == Never {
		s.Backups.Every = ""
	}
}

// defaultWorkersOnly fills in no part that validation would then refuse.
func (s *Spec) defaultWorkersOnly() {
	backups := s.Backups
	s.defaultUpkeep()
	if s.Backups = backups; s.Can().Network {
		s.Network.Range = cmp.Or(s.Network.Range, defaultRange)
		if s.Network.Allow.SSH == nil {
			s.Network.Allow.SSH = []string{anyIPv4, anyIPv6}
		}
	}
}

// needlessPart is a part of a spec that means nothing beside an external control plane.
type needlessPart struct {
	path  string
	field reflect.Value
	why   string
}

func needless[T any](path string, field *T, why string) needlessPart {
	return needlessPart{path, reflect.ValueOf(field).Elem(), why}
}

func (s *Spec) needlessParts() []needlessPart {
	const (
		noServers = "k3yard builds no servers beside an external control plane."
		theirs    = "Whoever runs the control plane has chosen this."
		front     = "Workers reach the API at controlPlane.external.endpoint, and k3yard puts nothing in front of it."
		installs  = "k3yard installs nothing in a cluster whose control plane someone else runs."
	)
	n := &s.Network
	parts := []needlessPart{
		needless("controlPlane.dedicated", &s.ControlPlane.Dedicated, noServers),
		needless("network.pods", &n.Pods, theirs), needless("network.services", &n.Services, theirs), needless("network.domain", &n.Domain, theirs),
		needless("network.cni", &n.CNI, theirs), needless(embeddedPath, &s.Registries.Embedded, theirs),
		needless("network.subnets", &n.Subnets, "There are only workers, so there are no roles to give ranges to."),
		needless("network.apiAddress", &n.APIAddress, front), needless(balancersPath, &n.APIBalancers, front), needless("network.allow.api", &n.Allow.API, front),
		needless("ingress", &s.Ingress, installs), needless("addons", &s.Addons, installs), needless("rancher", &s.Rancher, installs),
		needless("namespaces", &s.Namespaces, "k3yard gives nobody access to a cluster whose control plane someone else runs."),
		needless("backups", &s.Backups, "The cluster's data is on its control plane, which k3yard does not run."),
	}
	for declared, field := range reflect.ValueOf(&s.ControlPlane.Machines).Elem().Fields() {
		key, _, _ := strings.Cut(declared.Tag.Get("yaml"), ",")
		parts = append(parts, needlessPart{"controlPlane." + key, field, noServers})
	}
	for _, pool := range s.PoolGroups() {
		parts = append(parts, needless(pool.Path+".autoscale", &pool.Autoscale, "The autoscaler would have to run in the cluster, where k3yard installs nothing. Give a count."),
			needless(pool.Path+".os", &pool.OS, "Windows workers need a pod network that k3yard has set up for them."))
	}
	if s.Kubernetes.Distribution == Kubeadm {
		const ownConfig = "This is for k3s and RKE2. With kubeadm the kubelet's configuration comes from the control plane, and setup.before can change containerd's."
		parts = append(parts, needless("registries.mirrors", &s.Registries.Mirrors, ownConfig))
		for _, place := range s.settingsPlaces() {
			parts = append(parts, needless(place.path, place.settings, ownConfig))
		}
	}
	return parts
}

// holdsSomething is false of a zero value and of an empty list, also inside a struct.
func holdsSomething(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Map:
		return v.Len() > 0
	case reflect.Struct:
		for _, field := range v.Fields() {
			if holdsSomething(field) {
				return true
			}
		}
		return false
	default:
		return !v.IsZero()
	}
}

// DropNeedless leaves out what means nothing with the spec's kind of control plane.
func (s *Spec) DropNeedless() {
	if s.Kubernetes.Distribution != Kubeadm {
		s.Kubernetes.Components = Components{}
	}
	if !s.External() || !s.Can().Network {
		s.Network.Allow.Peers = nil
	}
	if !s.External() {
		return
	}
	for _, pool := range s.AutoscaledGroups() {
		least, _ := pool.Autoscale.Bounds()
		pool.Count = cmp.Or(pool.Count, new(max(least, 1)))
	}
	for _, part := range s.needlessParts() {
		part.field.SetZero()
	}
	s.Upgrades.Patches = new(false)
}

// ExternalSecretUses check each value against the spec, so that no secret can lead a worker or k3yard to another control plane.
func (s *Spec) ExternalSecretUses() []SecretUse {
	if !s.External() {
		return nil
	}
	return []SecretUse{
		{Path: TokenPath, Name: s.ControlPlane.External.TokenSecret, Check: func(value string) error {
			_, err := s.ReadJoinToken(value)
			return err
		}},
		{Path: KubeconfigPath, Name: s.ControlPlane.External.KubeconfigSecret, Withheld: true, Check: func(value string) error {
			_, err := s.ControlPlane.External.ReadKubeconfig(value)
			return err
		}},
	}
}
