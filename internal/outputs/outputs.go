// Package outputs describes a cluster to scripts, as JSON and as an Ansible inventory. It does no I/O.
//
// Scripts rely on the names here, so a field can be added but never renamed. A text that is not
// known yet is empty, and a list is never null. The type names are those of the API's description.
package outputs

import "github.com/k3yard/k3yard/internal/cluster"

// Outputs is all that scripts are told of a cluster. It holds no secret.
type Outputs struct {
	Summary
	Nodes []NodeOutput `json:"nodes" nullable:"false"`
}

// Summary is what concerns no single node.
type Summary struct {
	Name            string               `json:"name"`
	Provider        cluster.ProviderName `json:"provider"`
	Phase           cluster.Phase        `json:"phase"`
	Version         cluster.Version      `json:"version" doc:"The release that every node runs, or is being brought to"`
	InitServer      string               `json:"initServer" doc:"The node that initialised the cluster. It may have left since"`
	ResourceGroup   string               `json:"resourceGroup,omitempty" doc:"On Azure: the group that holds all of the cluster"`
	API             APIOutput            `json:"api"`
	Network         NetworkOutput        `json:"network"`
	Balancers       []BalancerOutput     `json:"balancers" nullable:"false"`
	NAT             *NATOutput           `json:"nat,omitempty" doc:"Present if the nodes are private"`
	CNI             CNIOutput            `json:"cni"`
	Ingress         IngressOutput        `json:"ingress"`
	RegistryMirrors []MirrorOutput       `json:"registryMirrors" nullable:"false"`
	EmbeddedMirror  bool                 `json:"embeddedMirror" doc:"Whether nodes share the images that they have"`
	Addons          []AddonOutput        `json:"addons" nullable:"false"`
	Rancher         *RancherOutput       `json:"rancher,omitempty" doc:"Present if the cluster runs Rancher, or is registered in one"`
}

// APIOutput lists where the Kubernetes API answers, the best first.
type APIOutput struct {
	Public  []EndpointOutput `json:"public" nullable:"false" doc:"For people"`
	Private []EndpointOutput `json:"private" nullable:"false" doc:"On the nodes' network"`
	Reach   cluster.Reach    `json:"reach" enum:"open,restricted,private,unconfirmed,unmanaged" doc:"Who can connect without k3yard's gateway"`
}

// EndpointOutput is one address of the API.
type EndpointOutput struct {
	URL    string `json:"url"`
	Server string `json:"server" doc:"The node that answers there. Empty for a load balancer, or your own address"`
}

// NetworkOutput has every range of the cluster. Existing hosts have only those of pods and Services.
type NetworkOutput struct {
	ID         string         `json:"id"`
	Zone       string         `json:"zone"`
	Range      string         `json:"range"`
	Subnets    []SubnetOutput `json:"subnets" nullable:"false"`
	Pods       []string       `json:"pods" nullable:"false"`
	Services   []string       `json:"services" nullable:"false"`
	Subnetwork string         `json:"subnetwork,omitempty" doc:"On Google Compute Engine: the name of the nodes' subnetwork"`
	Tags       []string       `json:"tags,omitempty" doc:"On Google Compute Engine: the network tags of every node, for firewall rules of your own"`
}

// SubnetOutput is a part of the private network.
type SubnetOutput struct {
	Range string   `json:"range"`
	For   []string `json:"for" nullable:"false" doc:"What takes addresses from it: control-plane, worker, balancer, nat"`
}

// BalancerOutput is a load balancer of the API or the ingress.
type BalancerOutput struct {
	Name           string `json:"name"`
	Purpose        string `json:"purpose" doc:"api or ingress"`
	Location       string `json:"location"`
	Public         bool   `json:"public" doc:"If false, ipv4 and ipv6 are empty"`
	IPv4           string `json:"ipv4"`
	IPv6           string `json:"ipv6"`
	PrivateAddress string `json:"privateAddress"`
}

// NATOutput is the machine through which private nodes reach the internet, and are reached.
type NATOutput struct {
	Name           string     `json:"name"`
	ServerType     string     `json:"serverType"`
	Location       string     `json:"location"`
	PublicAddress  string     `json:"publicAddress" doc:"Where the nodes' traffic seems to come from"`
	PrivateAddress string     `json:"privateAddress"`
	SSH            *SSHOutput `json:"ssh,omitempty" doc:"Left out while there is no machine to sign in to"`
}

// CNIOutput names the pods' network.
type CNIOutput struct {
	Name      cluster.Plugin `json:"name" doc:"flannel, cilium or none"`
	Backend   string         `json:"backend" doc:"vxlan, wireguard-native for Flannel, or native for Cilium"`
	WireGuard bool           `json:"wireguard"`
}

// IngressOutput names the ingress controller that k3yard runs.
type IngressOutput struct {
	Controller    cluster.Controller `json:"controller" doc:"traefik, or none if k3yard runs none"`
	ProxyProtocol bool               `json:"proxyProtocol"`
	Addresses     []string           `json:"addresses" nullable:"false" doc:"What DNS should point at"`
}

// MirrorOutput is a registry whose images come from elsewhere.
type MirrorOutput struct {
	Registry  string   `json:"registry"`
	Endpoints []string `json:"endpoints" nullable:"false"`
}

// AddonState is how an add-on stands.
type AddonState string

// The states.
const (
	Pending   AddonState = "pending"
	Installed AddonState = "installed"
)

// AddonOutput is an add-on that is switched on.
type AddonOutput struct {
	Name    string     `json:"name"`
	Version string     `json:"version"`
	State   AddonState `json:"state" doc:"pending or installed"`
}

// NodeOutput is one node.
type NodeOutput struct {
	Name             string            `json:"name"`
	Pool             string            `json:"pool"`
	Role             cluster.Role      `json:"role"`
	Phase            cluster.NodePhase `json:"phase"`
	Host             string            `json:"host" doc:"The name of an existing host in its account"`
	Autoscaled       bool              `json:"autoscaled" doc:"The autoscaler made it, and may delete it at any time"`
	PublicAddresses  []string          `json:"publicAddresses" nullable:"false"`
	PrivateAddresses []string          `json:"privateAddresses" nullable:"false"`
	ServerType       string            `json:"serverType"`
	Location         string            `json:"location"`
	Zone             string            `json:"zone"`
	PodRanges        []string          `json:"podRanges" nullable:"false"`
	APIEndpoint      string            `json:"apiEndpoint" doc:"The URL through which a worker joins. A server uses its own"`
	SSH              *SSHOutput        `json:"ssh,omitempty" doc:"Left out while there is no machine to sign in to"`
}

// SSHOutput says how to sign in to a node, but not with what.
type SSHOutput struct {
	LoginOutput
	Become  bool         `json:"become" doc:"Whether the user needs sudo"`
	Bastion *LoginOutput `json:"bastion,omitempty"`
}

// LoginOutput is a user at an SSH server.
type LoginOutput struct {
	Address string `json:"address"`
	Port    int    `json:"port"`
	User    string `json:"user"`
}
