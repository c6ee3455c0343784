package cluster

// Distribution names what runs Kubernetes on the nodes.
type Distribution string

// The distributions. Kubeadm only joins workers to a control plane that someone else runs.
const (
	K3s     Distribution = "k3s"
	RKE2    Distribution = "rke2"
	Kubeadm Distribution = "kubeadm"
)
