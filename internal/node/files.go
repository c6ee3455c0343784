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
	passwordFile    = "/etc/rancher/node/password" //nolint:gosec // It is a path.
	privateLinkPath = stateDir + "/private-link.sh"
)

//go:embed scripts/private-link.sh
var privateLinkScript string

//go:embed scripts/flannel-interface.sh
var flannelInterfaceScript string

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

type nodeConfig struct {
	NodeName       string   `yaml:"node-name,omitempty"`
	NodeIP         string   `yaml:"node-ip,omitempty"`
	NodeExternalIP string   `yaml:"node-external-ip,omitempty"`
	NodeLabels     []string `yaml:"node-label,omitempty"`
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

	// Only RKE2 knows these.
	CNI             cluster.Plugin `yaml:"cni,omitempty"`
	Ingress         string         `yaml:"ingress-controller,omitempty"`
	EnableServiceLB bool           `yaml:"enable-servicelb,omitempty"`
}

// Files renders everything that the distribution needs on a node. It joins through the given private
// address, which only the founder, a restore's seed and a server that has etcd's data can
// go without. The configuration comes last, so that it is never found without the rest.
func Files(c *cluster.Cluster, n *cluster.Node, secrets *pki.Secrets, join netip.Addr, values cluster.SecretValues) ([]File, error) {
	d := Of(c.Spec.Distribution())
	if d.Name == cluster.Kubeadm {
		return kubeadmFiles(c, n, values)
	}
	founding := !join.IsValid() && !c.Founded && c.Founder == n.Name
	hasData := n.Role == cluster.RoleControlPlane && (n.Reached(cluster.Started) || c.Restore.Underway() && c.Restore.Seed == n.Name)
	if !join.IsValid() && !founding && !hasData && !c.Spec.External() {
		return nil, errors.New("only the recorded founder of a new cluster may initialise it")
	}
	if err := requirePasswords(c.Spec.Registries, values); err != nil {
		return nil, err
	}
	registries, err := d.registryFiles(c.Spec.Registries, values)
	if err != nil {
		return nil, err
	}
	files, scripts := d.linkFiles(c, n)
	files = append(files, registries...)
	if n.Host != "" {
		files = append(files, File{Path: passwordFile, Content: line(secrets.NodePassword(n.Host, n.Name))})
	}
	config := agentConfig(c, n, secrets)
	if n.Role == cluster.RoleControlPlane {
		config.makeServer(c, n, secrets)
		own, err := d.server(&config, &c.Spec, founding)
		if err != nil {
			return nil, err
		}
		files = append(append(files, own...), textFile(stateDir+"/member-guard.sh", d.adapt(memberGuardScript)))
		scripts = append(scripts, stateDir+"/member-guard.sh")
	}
	files = append(files, d.dropIn(n.Role, scripts...))
	if group, ok := c.Spec.GroupOf(n); ok {
		settings, err := settingsFile(&c.Spec, group)
		if err != nil {
			return nil, err
		}
		files = append(files, settings)
	}
	switch {
	case founding:
		// Servers that join download the authorities, and must not be given them.
		files = append(files, d.authority("server-ca", secrets.ServerCA)...)
		files = append(files, d.authority("client-ca", secrets.ClientCA)...)
		files = append(files, d.authority("request-header-ca", secrets.RequestHeaderCA)...)
	case join.IsValid():
		config.Server = joinURL(c, join)
	case c.Spec.External():
		if err := config.joinExternal(c, n, values); err != nil {
			return nil, err
		}
	}
	document, err := marshal(config)
	return append(files, File{Path: d.ConfigFile(), Content: document}), err
}

func joinURL(c *cluster.Cluster, join netip.Addr) string {
	return "https://" + net.JoinHostPort(join.String(), strconv.Itoa(c.JoinPort(join)))
}

// dropIn has the scripts run before each start of the unit.
func (d Distribution) dropIn(role cluster.Role, scripts ...string) File {
	unit := "[Service]\n"
	for _, script := range scripts {
		unit += "ExecStartPre=/bin/sh " + script + "\n"
	}
	return textFile(unitDir+"/"+d.Unit(role)+".service.d/k3yard.conf", unit)
}

// linkFiles set the interface that has the node's address up, where that is a second one, and keep
// an embedded Flannel on it. k3s ignores that while Flannel is off.
func (d Distribution) linkFiles(c *cluster.Cluster, n *cluster.Node) (files []File, scripts []string) {
	const hostLinkPath = stateDir + "/host-link.sh"
	switch can := c.Spec.Can(); {
	case can.Routes:
		return []File{
			{Path: stateDir + "/private-link", Content: fmt.Appendln(nil, n.PrivateIP, n.PrivateMAC, c.Spec.Network.Range, c.Spec.Network.Gateway(), can.MTU)},
			textFile(privateLinkPath, d.privateLinkScript()),
		}, []string{privateLinkPath}
	case d.embedsFlannel:
		return []File{{Path: stateDir + "/node-address", Content: line(n.PrivateIP.String())}, textFile(hostLinkPath, hostLinkScript)}, []string{hostLinkPath}
	}
	return nil, nil
}

func (d Distribution) privateLinkScript() string {
	if d.embedsFlannel {
		return privateLinkScript + flannelInterfaceScript
	}
	return d.adapt(privateLinkScript)
}

func (d Distribution) authority(name string, ca pki.Pair) []File {
	return []File{{Path: d.tlsDir() + "/" + name + ".key", Content: ca.Key}, {Path: d.tlsDir() + "/" + name + ".crt", Content: ca.Cert}}
}

// groupConfig is what a group's nodes share. It leaves labels out: k3s would put them back
// at each start, whatever the spec says by then. Taints must be there before the first pod is.
func groupConfig(spec *cluster.Spec, group cluster.Group, secrets *pki.Secrets) nodeConfig {
	config := nodeConfig{Token: secrets.AgentToken()}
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

func agentConfig(c *cluster.Cluster, n *cluster.Node, secrets *pki.Secrets) nodeConfig {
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

func (config *nodeConfig) makeServer(c *cluster.Cluster, n *cluster.Node, secrets *pki.Secrets) {
	config.Token = secrets.ServerToken()
	config.AgentToken = secrets.AgentPassword
	config.AdvertiseAddress = n.PrivateIP.String()
	config.ClusterCIDR = c.Spec.Network.Pods
	config.ServiceCIDR = c.Spec.Network.Services
	config.DisableCloudController = c.Spec.Addons.CloudController.On()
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
}
