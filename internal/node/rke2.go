package node

import (
	_ "embed"

	"github.com/k3yard/k3yard/internal/cluster"
)

const rke2DataDir = "/var/lib/rancher/rke2"

var (
	//go:embed scripts/rke2/install.sh
	installRKE2Script string
	//go:embed scripts/rke2/install-mirrored.sh
	installMirroredRKE2Script string
	//go:embed scripts/rke2/install-uploaded.sh
	installUploadedRKE2Script string
)

// RKE2 supervises a kubelet, which runs etcd and the API server as static pods. k3yard always installs its tarball.
var RKE2 = Distribution{
	Name: cluster.RKE2, Binary: "/usr/local/bin/rke2", ConfigDir: "/etc/rancher/rke2", DataDir: rke2DataDir,
	UnitDir: "/usr/local/lib/systemd/system", ServerUnit: "rke2-server", AgentUnit: "rke2-agent",
	KillAll: "/usr/local/bin/rke2-killall.sh",
	install: installScripts{plain: installRKE2Script, mirrored: installMirroredRKE2Script, uploaded: installUploadedRKE2Script},
	server:  rke2Server,
	// Its uninstaller deletes these folders whole.
	rivals: []string{"/etc/cni/net.d/*", "/opt/cni/bin/*"},
	// On SUSE the uninstaller would guess another root. The data's folder may be a mount point.
	uninstall: `	export INSTALL_RKE2_ROOT=/usr/local
	run /usr/local/bin/rke2-uninstall.sh
	rm -rf ` + rke2DataDir + `/*
	rmdir ` + rke2DataDir + ` 2>/dev/null || true`,
	leftovers: []string{"/usr/local/bin/rke2-*.sh", "/usr/local/lib/systemd/system/rke2-*.env", "/usr/local/share/rke2"},
}

// rke2Server has no key for founding, which a server does if it names no peer, nor for encrypting Secrets, which it always does.
func rke2Server(config *nodeConfig, spec *cluster.Spec, _ bool) ([]File, error) {
	config.Ingress = string(cluster.NoController)
	config.Disable = []string{"rke2-ingress-nginx"} // Releases before v1.30.3 do not know the key above.
	// The servers have to agree on this for good, so it cannot wait until there is an ingress.
	config.EnableServiceLB = spec.RunsServiceLB()
	values, packaged := pluginValuesFor(spec)
	if !packaged {
		config.CNI = cluster.NoPlugin
		return nil, nil
	}
	config.CNI = spec.Plugin()
	file, err := chartConfigFile("rke2-"+string(config.CNI), values)
	return []File{file}, err
}
