package release

import (
	"fmt"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Download is one file that a worker needs for kubeadm, with the address of its published SHA-256.
type Download struct{ Name, URL, Checksums string }

// KubeadmDownloads lists the files for an architecture, at their origins or on a mirror.
func KubeadmDownloads(mirror string, kubernetes cluster.Version, versions cluster.Components, arch string) []Download {
	folder := func(name, origin, version string) string {
		if mirror != "" {
			origin = mirror + "/" + name + "/releases"
		}
		return origin + "/" + version + "/"
	}
	onGitHub := func(name, repository, version string) string {
		return folder(name, "https://github.com/"+repository+"/releases/download", "v"+version)
	}
	beside := func(name, url, ending string) Download { return Download{name, url, url + ending} }
	programs := folder("kubernetes", "https://dl.k8s.io/release", string(kubernetes)) + "bin/linux/" + arch + "/"
	runc := onGitHub("runc", "opencontainers/runc", versions.Runc)
	return []Download{
		beside("kubeadm", programs+"kubeadm", ".sha256"),
		beside("kubelet", programs+"kubelet", ".sha256"),
		beside("containerd", onGitHub("containerd", "containerd/containerd", versions.Containerd)+fmt.Sprintf("containerd-%s-linux-%s.tar.gz", versions.Containerd, arch), ".sha256sum"),
		{"runc", runc + "runc." + arch, runc + "runc.sha256sum"},
		beside("crictl", onGitHub("cri-tools", "kubernetes-sigs/cri-tools", versions.Crictl)+fmt.Sprintf("crictl-v%s-linux-%s.tar.gz", versions.Crictl, arch), ".sha256"),
		beside("cni-plugins", onGitHub("cni-plugins", "containernetworking/plugins", versions.CNIPlugins)+fmt.Sprintf("cni-plugins-linux-%s-v%s.tgz", arch, versions.CNIPlugins), ".sha256"),
	}
}
