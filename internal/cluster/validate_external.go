package cluster

import (
	"crypto/x509"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// oldestKubeadmMinor is the first whose kubeadm asks for no program that k3yard does not bring.
const oldestKubeadmMinor = 32

var componentPattern = regexp.MustCompile(`^\d{1,3}\.\d{1,3}\.\d{1,3}$`)

// validateExternal refuses what has no effect with the spec's kind of control plane, and checks an external one.
func (s *Spec) validateExternal(ps *Problems) {
	s.validateComponents(ps)
	if !s.External() {
		if s.Kubernetes.Distribution == Kubeadm {
			ps.Addf("kubernetes.distribution", "k3yard builds no control plane with kubeadm. Use k3s or rke2, or name one in %s.", ExternalPath)
		}
		ps.refuse(len(s.Network.Allow.Peers) > 0, PeersPath, "Only workers of an external control plane have peers outside their network.")
		return
	}
	e := s.ControlPlane.External
	s.validateEndpoint(ps)
	e.validateCA(ps)
	if e.TokenSecret == "" {
		ps.Addf(TokenPath, "Name the team's secret that holds the join token.")
	}
	// The text is never echoed: it may be the token itself.
	for _, use := range s.ExternalSecretUses() {
		if use.Name != "" && !CheckName(new(Problems), "", string(use.Name)) {
			ps.Addf(use.Path, "This is not a secret's name. Keep the value as one of the team's secrets, and name that here.")
		}
	}
	for _, part := range s.needlessParts() {
		ps.refuse(holdsSomething(part.field), part.path, part.why)
	}
	if len(s.Pools) == 0 {
		ps.Addf("pools", "A cluster of workers needs a pool.")
	}
	s.validateWorkerVersion(ps)
	s.validatePeers(ps)
	if s.Blind() {
		s.validateBlind(ps)
	}
}

func (s *Spec) validateEndpoint(ps *Problems) {
	const path = ExternalPath + ".endpoint"
	endpoint := s.ControlPlane.External.Endpoint
	var malformed Problems
	Network{APIAddress: s.ControlPlane.External.Address()}.validateNames(&malformed)
	host, port, err := net.SplitHostPort(s.ControlPlane.External.Address())
	address, _ := netip.ParseAddr(host)
	switch {
	case endpoint == "":
		ps.Addf(path, "Give the address of the control plane's API, such as https://k8s.example.com:6443.")
	case err != nil || len(malformed) > 0 || strings.Contains(host, "/"):
		ps.Addf(path, "%s is not an address such as https://k8s.example.com:6443, with no path.", Quote(endpoint))
	case slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, host) || address.IsUnspecified() || address.Unmap().IsLinkLocalUnicast() || address.IsMulticast():
		ps.Addf(path, "A worker would look for %s on itself or its own link. Give an address at which other machines reach the API.", host)
	case port == strconv.Itoa(rke2JoinPort) && s.Kubernetes.Distribution == RKE2:
		ps.Addf(path, "Give the port of the Kubernetes API, usually %d. Workers join at port %d of the same host.", APIPort, rke2JoinPort)
	}
}

func (e *External) validateCA(ps *Problems) {
	const path = ExternalPath + ".ca"
	switch certificates, err := readAuthorities(e.CA); {
	case e.CA == "":
		ps.Addf(path, "Give the certificate of the control plane's CA, as PEM or base64.")
	case err != nil:
		ps.Addf(path, "%s%s.", strings.ToUpper(err.Error()[:1]), err.Error()[1:])
	case slices.ContainsFunc(certificates, func(c *x509.Certificate) bool { return !c.IsCA }):
		ps.Addf(path, "This is a server's or a client's certificate. Give that of the CA which signed the API's.")
	}
}

func (s *Spec) validateWorkerVersion(ps *Problems) {
	const path = "kubernetes.version"
	switch version, exact := s.Distribution().ParseRelease(s.Kubernetes.Version); {
	case !exact && s.Kubernetes.Distribution == Kubeadm:
		ps.Addf(path, "Name the exact release that the control plane runs, such as v1.36.5.")
	case s.Kubernetes.Version == "" || slices.Contains([]string{"stable", "latest", "testing"}, s.Kubernetes.Version):
		ps.Addf(path, "Name the control plane's release, or its minor such as v1.36: a worker must not be newer than its control plane.")
	case s.Kubernetes.Distribution == Kubeadm && version.Minor() < oldestKubeadmMinor:
		ps.Addf(path, "k3yard joins with kubeadm from Kubernetes 1.%d on.", oldestKubeadmMinor)
	}
	ps.refuse(s.Upgrades.AppliesPatches(), "upgrades.patches", "The workers' release follows the control plane's, which someone else upgrades.")
}

func (s *Spec) validateComponents(ps *Problems) {
	versions := s.Kubernetes.Components.byKey()
	for _, key := range slices.Sorted(maps.Keys(versions)) {
		switch path, version := ComponentsPath+"."+key, *versions[key]; {
		case version == "":
		case s.Kubernetes.Distribution != Kubeadm:
			ps.refuse(true, path, "Only kubeadm takes this: k3s and RKE2 bring their own container runtime, crictl and CNI plugins.")
		case !componentPattern.MatchString(version):
			ps.Addf(path, "%s is not a release of three numbers, such as 1.2.3.", Quote(version))
		}
	}
}

func (s *Spec) validatePeers(ps *Problems) {
	peers := s.Network.Allow.Peers
	switch {
	case !s.Can().Network:
		ps.refuse(len(peers) > 0, PeersPath, "k3yard makes no firewall here. Open ports in the hosts' own.")
	case validateSources(ps, PeersPath, peers) && slices.ContainsFunc(parseRanges(strings.Join(peers, ",")), func(p netip.Prefix) bool { return p.Bits() < 8 }):
		ps.Addf(PeersPath, "The pods' tunnels ask nobody who they are. List only the control plane and the cluster's other nodes.")
	case len(peers) > maxPeers:
		ps.Addf(PeersPath, "There are %d ranges; the most is %d.", len(peers), maxPeers)
	}
}

// maxPeers keeps their rules well inside what a firewall holds.
const maxPeers = 20

// validateBlind refuses the metadata that only the Kubernetes API can set. A kubelet brings the rest along when it registers.
func (s *Spec) validateBlind(ps *Problems) {
	const needsAPI = "without a kubeconfig in " + KubeconfigPath + "."
	check := func(path string, labels, annotations map[string]string) {
		ps.refuse(len(annotations) > 0, path+".annotations", "k3yard cannot annotate a node "+needsAPI)
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			ps.refuse(!kubeletMaySet(key), path+".labels."+clip(key), "A node may not give itself this label, and k3yard cannot "+needsAPI)
		}
	}
	for _, pool := range s.PoolGroups() {
		check(pool.Path, pool.Labels, pool.Annotations)
		for i, host := range pool.Hosts {
			check(item(pool.Path+".hosts", i), host.Labels, host.Annotations)
		}
	}
}

func kubeletMaySet(label string) bool {
	prefix, _, prefixed := strings.Cut(label, "/")
	under := func(domain string) bool { return strings.HasSuffix("."+prefix, "."+domain) }
	return !prefixed || !under("kubernetes.io") && !under("k8s.io") || under("node.kubernetes.io") || under("kubelet.kubernetes.io")
}
