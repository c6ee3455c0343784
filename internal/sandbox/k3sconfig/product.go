package k3sconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Product is k3s, or RKE2, which is built on it. The zero value is k3s.
type Product string

// The products, by the names of their programs.
const (
	K3s  Product = "k3s"
	RKE2 Product = "rke2"
)

func (p Product) String() string { return string(cmp.Or(p, K3s)) }

// Path is where the product has the file that k3s has at name.
func (p Product) Path(name string) string {
	return strings.Replace(name, "rancher/k3s", "rancher/"+p.String(), 1)
}

// View shows the product's files under k3s's paths, which are those that this package reads. It hides k3s's own.
func (p Product) View(root fs.FS) fs.FS { return view{p, root} }

type view struct {
	product Product
	root    fs.FS
}

func (v view) Open(name string) (fs.File, error) { return v.root.Open(v.product.Path(name)) }

// SupervisorPort is where a server lets nodes join.
func (p Product) SupervisorPort() uint16 {
	if p == RKE2 {
		return 9345
	}
	return 6443
}

// droppedByRKE2 are the keys of k3s that RKE2's commands leave out.
var droppedByRKE2 = strings.Fields(`https-listen-port supervisor-port apiserver-port apiserver-bind-address advertise-port
	cluster-init flannel-backend flannel-iface flannel-conf flannel-cni-conf flannel-ipv6-masq flannel-external-ip vpn-auth vpn-auth-file
	kube-controller-arg kube-cloud-controller-arg kine-tls default-local-storage-path disable-network-policy docker
	image-service-endpoint rootless prefer-bundled-bin disable-helm-controller disable-apiserver-lb`)

var rke2Keys = func() map[string]key {
	byName := keysByName(map[key]string{
		{text, ""}: `runtime-image kubelet-path cloud-provider-name cloud-provider-config profile audit-policy-file
			pod-security-admission-config-file`,
		{boolean, ""}:     `node-name-from-cloud-provider-metadata`,
		{list, ""}:        `control-plane-resource-requests control-plane-resource-limits control-plane-probe-configuration`,
		{boolean, Server}: `enable-servicelb prime`,
		{list, Server}:    `cni ingress-controller`,
	})
	for pod := range strings.FieldsSeq("kube-apiserver kube-scheduler kube-controller-manager kube-proxy etcd cloud-controller-manager") {
		byName[pod+"-image"], byName[pod+"-extra-mount"], byName[pod+"-extra-env"] = key{text, ""}, key{list, ""}, key{list, ""}
	}
	for name, k := range keys {
		if !slices.Contains(droppedByRKE2, name) {
			byName[name] = k
		}
	}
	return byName
}()

func (p Product) keys() map[string]key {
	if p == RKE2 {
		return rke2Keys
	}
	return keys
}

// applyRKE2 sets what RKE2 fixes before it hands over to k3s, and puts its components under k3s's names.
func (c *Config) applyRKE2() error {
	s := c.settings
	plugins, ingress := s.split("cni", "canal"), s.split("ingress-controller", "traefik")
	if len(plugins) != 1 || !slices.Contains([]string{"none", "canal", "calico", "flannel"}, plugins[0]) {
		return fmt.Errorf("invalid or not simulated value %s for --cni flag", strings.Join(plugins, ","))
	}
	if len(ingress) != 1 || !slices.Contains([]string{"none", "traefik", "ingress-nginx"}, ingress[0]) {
		return fmt.Errorf("invalid value %s for --ingress-controller flag", strings.Join(ingress, ","))
	}
	if s.text("cloud-provider-name", "") != "" && len(c.NodeExternalIPs) > 0 {
		return errors.New("can't set node-external-ip while using cloud provider")
	}
	disabled := []string{"local-storage"}
	for _, component := range []struct {
		name string
		off  bool
	}{
		{"traefik", ingress[0] == "none"},
		{"servicelb", !s.flag("enable-servicelb") || slices.Contains(c.Disable, "servicelb")},
		{"metrics-server", slices.Contains(c.Disable, "rke2-metrics-server")},
		{"coredns", slices.Contains(c.Disable, "rke2-coredns")},
	} {
		if component.off {
			disabled = append(disabled, component.name)
		}
	}
	c.Disable, c.ClusterInit = disabled, true
	critical := &c.Critical
	critical.CNI, critical.FlannelBackend, critical.DisableServiceLB = plugins[0], "none", slices.Contains(disabled, "servicelb")
	critical.SecretsEncryption, critical.DisableNetworkPolicy = true, true
	return nil
}
