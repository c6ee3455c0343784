package cluster

import (
	"cmp"
	"strings"
)

// Distribution names what runs Kubernetes on the nodes.
type Distribution string

// The distributions. Kubeadm only joins workers to a control plane that someone else runs.
const (
	K3s     Distribution = "k3s"
	RKE2    Distribution = "rke2"
	Kubeadm Distribution = "kubeadm"
)

// rke2JoinPort is that of RKE2's supervisor, which unlike k3s's does not share the API's.
const rke2JoinPort = 9345

// Distribution is the spec's, also where it is left out.
func (s *Spec) Distribution() Distribution { return cmp.Or(s.Kubernetes.Distribution, K3s) }

// Title is the name as people write it.
func (d Distribution) Title() string {
	if d == RKE2 {
		return "RKE2"
	}
	return string(cmp.Or(d, K3s))
}

// Reword puts the distribution's name into a sentence that was written for k3s. The sentence must hold no text of a user's.
func (d Distribution) Reword(sentence string) string {
	if d == RKE2 {
		sentence = strings.ReplaceAll(sentence, " a k3s", " an k3s")
	}
	return strings.ReplaceAll(sentence, string(K3s), d.Title())
}

// ServerMemoryGB is what its makers ask of a server.
func (d Distribution) ServerMemoryGB() int {
	if d == RKE2 {
		return 2 * MinServerMemoryGB
	}
	return MinServerMemoryGB
}

// JoinPort is where a server lets nodes join, and lists etcd's members.
func (d Distribution) JoinPort() int {
	if d == RKE2 {
		return rke2JoinPort
	}
	return APIPort
}

// JoinsByBalancer reports whether a balancer of the API can let nodes join. One that passed a second port on would open it to the internet too.
func (d Distribution) JoinsByBalancer() bool { return d.JoinPort() == APIPort }

// Plugins lists what can connect the distribution's pods, its default first.
func (d Distribution) Plugins() []Plugin {
	if d == RKE2 {
		return []Plugin{Canal, Flannel, Calico, Cilium, NoPlugin}
	}
	return []Plugin{Flannel, Cilium, NoPlugin}
}

// HasLocalVolumes reports whether it comes with the local-path storage class.
func (d Distribution) HasLocalVolumes() bool { return cmp.Or(d, K3s) == K3s }

// FirstBuild is the distribution's first release of a version of Kubernetes, such as v1.36.5.
func (d Distribution) FirstBuild(kubernetes string) Version {
	switch d {
	case RKE2:
		return Version(kubernetes + "+rke2r1")
	case Kubeadm:
		return Version(kubernetes)
	default:
		return Version(kubernetes + "+k3s1")
	}
}

// ParseRelease is ParseVersion for this distribution's releases alone.
func (d Distribution) ParseRelease(text string) (Version, bool) {
	if version, ok := ParseVersion(text); ok && version.Distribution() == cmp.Or(d, K3s) {
		return version, true
	}
	return "", false
}
