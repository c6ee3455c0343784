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
	configFile      = "/etc/rancher/k3s/config.yaml"
	passwordFile    = "/etc/rancher/node/password" //nolint:gosec // It is a path.
	tlsDir          = serverDir + "/tls"
	privateLinkPath = stateDir + "/private-link.sh"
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
	// Withdrawn says that k3yard's file of this path is to go. Anyone else's stays.
	Withdrawn bool
}

func textFile(path, content string) File { return File{Path: path, Content: []byte(content)} }

type k3sConfig struct {
	NodeName       string   `yaml:"node-name,omitempty"`
	NodeIP         string   `yaml:"node-ip,omitempty"`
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
func Files(c *cluster.Cluster, n *cluster.Node, secrets *pki.Secrets, join netip.Addr, values cluster.SecretValues) ([]File, error) {
	founding := !join.IsValid() && !c.Founded && c.Founder == n.Name
	hasData := n.Role == cluster.RoleControlPlane && (n.Reached(cluster.Started) || c.Restore.Underway() && c.Restore.Seed == n.Name)
	if !join.IsValid() && !founding && !hasData {
		return nil, errors.New("only the recorded founder of a new cluster may initialise it")
	}
	if err := requirePasswords(c.Spec.Registries, values); err != nil {
		return nil, err
	}
	registries, err := registryFiles(c.Spec.Registries, values)
	if err != nil {
		return nil, err
	}
	files, linkScript := linkFiles(c, n)
	files = append(files, registries...)
	if n.Host != "" {
		files = append(files, File{Path: passwordFile, Content: line(secrets.NodePassword(n.Host, n.Name))})
	}
	scripts := []string{linkScript}
	config := agentConfig(c, n, secrets)
	if n.Role == cluster.RoleControlPlane {
		config.makeServer(c, n, secrets)
		files = append(files, textFile(stateDir+"/member-guard.sh", memberGuardScript))
		scripts = append(scripts, stateDir+"/member-guard.sh")
	}
	files = append(files, dropIn(n.Role, scripts...))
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
		config.Server = joinURL(c, join)
	}
	document, err := marshal(config)
	return append(files, File{Path: configFile, Content: document}), err
}

func joinURL(c *cluster.Cluster, join netip.Addr) string {
	return "https://" + net.JoinHostPort(join.String(), strconv.Itoa(c.JoinPort(join)))
}

// dropIn has the scripts run before each start of k3s.
func dropIn(role cluster.Role, scripts ...string) File {
	unit := "[Service]\n"
	for _, script := range scripts {
		unit += "ExecStartPre=/bin/sh " + script + "\n"
	}
	return textFile(unitDir+"/"+Unit(role)+".service.d/k3yard.conf", unit)
}

// linkFiles keep flannel on the interface that has the node's address; k3s ignores that while flannel is off.
// Only where that is a second interface do they also set it up.
func linkFiles(c *cluster.Cluster, n *cluster.Node) (files []File, script string) {
	if !c.Spec.Can().Routes {
		script = stateDir + "/host-link.sh"
		return []File{{Path: stateDir + "/node-address", Content: line(n.PrivateIP.String())}, {Path: script, Content: []byte(hostLinkScript)}}, script
	}
	script = privateLinkPath
	return []File{
		{Path: stateDir + "/private-link", Content: fmt.Appendln(nil, n.PrivateIP, n.PrivateMAC, c.Spec.Network.Range, c.Spec.Network.Gateway(), c.Spec.Can().MTU)},
		{Path: script, Content: []byte(privateLinkScript)},
	}, script
}

func authority(name string, ca pki.Pair) []File {
	return []File{{Path: tlsDir + "/" + name + ".key", Content: ca.Key}, {Path: tlsDir + "/" + name + ".crt", Content: ca.Cert}}
}

// groupConfig is what a group's nodes share. It leaves labels out: k3s would put them back
// at each start, whatever the spec says by then. Taints must be there before the first pod is.
func groupConfig(spec *cluster.Spec, group cluster.Group, secrets *pki.Secrets) k3sConfig {
	config := k3sConfig{Token: secrets.AgentToken()}
	if spec.Addons.CloudController.On() {
		config.KubeletArgs = []string{"cloud-provider=external"}
	}
	// A node may outlast its pool.
	if group.Machines != nil {
		for _, taint := range spec.TaintsOf(group) {
			config.NodeTaints = append(config.NodeTaints, taint.String())
		}
	}
	return config
}

func agentConfig(c *cluster.Cluster, n *cluster.Node, secrets *pki.Secrets) k3sConfig {
	group, _ := c.Spec.GroupOf(n)
	config := groupConfig(&c.Spec, group, secrets)
	config.NodeName, config.NodeIP = n.Name, n.PrivateIP.String()
	if c.Spec.Addons.CloudController.On() {
		config.KubeletArgs = append(config.KubeletArgs, "provider-id=hcloud://"+n.MachineID)
	} else if c.Spec.Can().Network && n.PublicIP.IsValid() {
		config.NodeExternalIP = n.PublicIP.String()
	}
	if n.SecondIP.IsValid() {
		config.NodeIP += "," + n.SecondIP.String()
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
