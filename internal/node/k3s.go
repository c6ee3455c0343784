package node

import (
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
)

const (
	configFile   = "/etc/rancher/k3s/config.yaml"
	passwordFile = "/etc/rancher/node/password" //nolint:gosec // It is a path.
	tlsDir       = serverDir + "/tls"
	// PrivateMTU is the largest packet that a Hetzner network carries.
	PrivateMTU = 1450
)

//go:embed scripts/private-link.sh
var privateLinkScript string

//go:embed scripts/host-link.sh
var hostLinkScript string

//go:embed scripts/member-guard.sh
var memberGuardScript string

// File is a file on a machine. Only root can read it.
type File struct {
	Path    string
	Content []byte
}

type k3sConfig struct {
	NodeName       string   `yaml:"node-name"`
	NodeIP         string   `yaml:"node-ip"`
	NodeExternalIP string   `yaml:"node-external-ip,omitempty"`
	NodeTaints     []string `yaml:"node-taint,omitempty"`
	KubeletArgs    []string `yaml:"kubelet-arg,omitempty"`
	Token          string   `yaml:"token"`
	Server         string   `yaml:"server,omitempty"`

	ClusterInit            bool     `yaml:"cluster-init,omitempty"`
	AgentToken             string   `yaml:"agent-token,omitempty"`
	AdvertiseAddress       string   `yaml:"advertise-address,omitempty"`
	TLSSANs                []string `yaml:"tls-san,omitempty"`
	ClusterCIDR            string   `yaml:"cluster-cidr,omitempty"`
	ServiceCIDR            string   `yaml:"service-cidr,omitempty"`
	SecretsEncryption      bool     `yaml:"secrets-encryption,omitempty"`
	Disable                []string `yaml:"disable,omitempty"`
	DisableCloudController bool     `yaml:"disable-cloud-controller,omitempty"`
}

// Files renders everything that k3s needs on a node. It joins through the given private
// address, which only the founder, a restore's seed and a server that has etcd's data can
// go without. The configuration comes last, so that k3s never finds it without the rest.
func Files(c *cluster.Cluster, n *cluster.Node, secrets *pki.Secrets, join netip.Addr) ([]File, error) {
	founding := !join.IsValid() && !c.Founded && c.Founder == n.Name
	hasData := n.Role == cluster.RoleControlPlane && (n.Reached(cluster.Started) || c.Restore.Underway() && c.Restore.Seed == n.Name)
	if !join.IsValid() && !founding && !hasData {
		return nil, errors.New("only the recorded founder of a new cluster may initialise it")
	}
	files, linkScript := linkFiles(c, n)
	if n.Host != "" {
		files = append(files, File{passwordFile, line(secrets.NodePassword(n.Host, n.Name))})
	}
	unit := "[Service]\nExecStartPre=/bin/sh " + linkScript + "\n"
	config := agentConfig(c, n, secrets)
	if n.Role == cluster.RoleControlPlane {
		config.makeServer(c, n, secrets)
		files = append(files, File{stateDir + "/member-guard.sh", []byte(memberGuardScript)})
		unit += "ExecStartPre=/bin/sh " + stateDir + "/member-guard.sh\n"
	}
	files = append(files, File{"/etc/systemd/system/" + Unit(n.Role) + ".service.d/k3yard.conf", []byte(unit)})
	if group, ok := c.Spec.GroupOf(n); ok {
		settings, err := settingsFile(&c.Spec, group)
		if err != nil {
			return nil, err
		}
		files = append(files, settings)
	}
	if founding {
		// Servers that join download the authorities, and must not be given them.
		config.ClusterInit = true
		files = append(files, authority("server-ca", secrets.ServerCA)...)
		files = append(files, authority("client-ca", secrets.ClientCA)...)
		files = append(files, authority("request-header-ca", secrets.RequestHeaderCA)...)
	} else if join.IsValid() {
		config.Server = "https://" + net.JoinHostPort(join.String(), strconv.Itoa(c.JoinPort(join)))
	}
	document, err := marshal(config)
	return append(files, File{configFile, document}), err
}

// linkFiles keep flannel on the interface that has the node's address. Only in a network that k3yard made do they also set it up.
func linkFiles(c *cluster.Cluster, n *cluster.Node) (files []File, script string) {
	if !c.Spec.Can().Network {
		script = stateDir + "/host-link.sh"
		return []File{{stateDir + "/node-address", line(n.PrivateIP.String())}, {script, []byte(hostLinkScript)}}, script
	}
	// A Hetzner network routes through the first address of its range.
	gateway := c.Spec.Network.Subnet().Addr().Next()
	script = stateDir + "/private-link.sh"
	return []File{
		{stateDir + "/private-link", fmt.Appendln(nil, n.PrivateIP, n.PrivateMAC, c.Spec.Network.Range, gateway, PrivateMTU)},
		{script, []byte(privateLinkScript)},
	}, script
}

func authority(name string, ca pki.Pair) []File {
	return []File{{tlsDir + "/" + name + ".key", ca.Key}, {tlsDir + "/" + name + ".crt", ca.Cert}}
}

// agentConfig leaves labels out: k3s would put them back at each start, whatever
// the spec says by then. Taints must be there before the first pod is.
func agentConfig(c *cluster.Cluster, n *cluster.Node, secrets *pki.Secrets) k3sConfig {
	config := k3sConfig{NodeName: n.Name, NodeIP: n.PrivateIP.String(), Token: secrets.AgentToken()}
	if c.Spec.Addons.CloudController.On() {
		config.KubeletArgs = []string{"cloud-provider=external", "provider-id=hcloud://" + n.MachineID}
	} else if c.Spec.Can().Network {
		config.NodeExternalIP = n.PublicIP.String()
	}
	if n.SecondIP.IsValid() {
		config.NodeIP += "," + n.SecondIP.String()
	}
	if group, ok := c.Spec.GroupOf(n); ok {
		for _, taint := range c.Spec.TaintsOf(group) {
			config.NodeTaints = append(config.NodeTaints, taint.String())
		}
	}
	return config
}

func (config *k3sConfig) makeServer(c *cluster.Cluster, n *cluster.Node, secrets *pki.Secrets) {
	config.Token = secrets.ServerToken()
	config.AgentToken = secrets.AgentPassword
	config.AdvertiseAddress = n.PrivateIP.String()
	config.ClusterCIDR = c.Spec.Network.Pods
	config.ServiceCIDR = c.Spec.Network.Services
	config.SecretsEncryption = true
	for _, address := range append([]netip.Addr{n.PublicIP, n.PrivateIP, n.SecondIP}, c.BalancerAddresses()...) {
		if address.IsValid() {
			config.TLSSANs = append(config.TLSSANs, address.String())
		}
	}
	ownName, _ := c.Spec.Network.API()
	for _, name := range []string{n.Address, ownName} {
		if name != "" && !slices.Contains(config.TLSSANs, name) {
			config.TLSSANs = append(config.TLSSANs, name)
		}
	}
	// Traefik's Service would order a load balancer that no price has shown.
	config.Disable = []string{"traefik"}
	if c.Spec.Addons.CloudController.On() {
		config.DisableCloudController = true
		config.Disable = append(config.Disable, "servicelb")
	}
	if c.Spec.Addons.CSI.On() {
		// Both would claim to be the default storage class.
		config.Disable = append(config.Disable, "local-storage")
	}
}

// Unit is the systemd unit that runs k3s for a role.
func Unit(role cluster.Role) string {
	if role == cluster.RoleControlPlane {
		return "k3s"
	}
	return "k3s-agent"
}
