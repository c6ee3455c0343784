package node

import (
	_ "embed"

	"github.com/k3yard/k3yard/internal/cluster"
)

var (
	//go:embed scripts/install.sh
	installK3sScript string
	//go:embed scripts/install-mirrored.sh
	installMirroredK3sScript string
	//go:embed scripts/install-uploaded.sh
	installUploadedK3sScript string
)

// K3s is one process, which holds etcd, the API server and Flannel.
var K3s = Distribution{
	Name: cluster.K3s, Binary: "/usr/local/bin/k3s", ConfigDir: "/etc/rancher/k3s", DataDir: "/var/lib/rancher/k3s",
	UnitDir: unitDir, ServerUnit: "k3s", AgentUnit: "k3s-agent",
	embedsFlannel: true,
	install:       installScripts{plain: installK3sScript, mirrored: installMirroredK3sScript, uploaded: installUploadedK3sScript},
	server:        k3sServer,
	uninstall:     "\trun /usr/local/bin/k3s-uninstall.sh\n\trun /usr/local/bin/k3s-agent-uninstall.sh",
	leftovers:     []string{"/var/lib/rancher/k3s/agent/images/k3s-airgap-images-*"},
}

func k3sServer(config *nodeConfig, spec *cluster.Spec, founding bool) ([]File, error) {
	config.ClusterInit, config.SecretsEncryption = founding, true
	// Traefik's Service would order a load balancer that no price has shown.
	config.Disable = []string{"traefik"}
	if spec.Addons.CloudController.On() {
		config.Disable = append(config.Disable, "servicelb")
	}
	if spec.Addons.CSI.On() {
		// Both would claim to be the default storage class.
		config.Disable = append(config.Disable, "local-storage")
	}
	return nil, nil
}
