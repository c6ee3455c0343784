package cluster

import (
	"maps"
	"slices"
)

const (
	leastWindowsCores    = 2
	leastWindowsMemoryGB = 4
	// mostWindowsCABytes leaves room for the rest of the configuration, all of which travels as one argument of a script.
	mostWindowsCABytes = 4 << 10
)

// windowsSettings are the keys that mean something to RKE2 on Windows, and need no file there.
var windowsSettings = []string{"alsologtostderr", "debug", "disable-default-registry-endpoint", "enable-pprof", "kube-proxy-arg", "kubelet-arg", "pause-image", "v", "vmodule"}

func (s *Spec) validateSystems(ps *Problems) {
	served := false
	for _, group := range s.Groups() {
		switch path := group.Path + ".os"; {
		case group.OS == "":
			ps.refuse(WindowsImageNamed(group.Image), group.Path+".image", "A Windows image needs a pool with os: windows.")
		case !group.OnWindows():
			ps.Addf(path, "Use %s or %s, not %s.", Linux, Windows, Quote(string(group.OS)))
		case group.Role != RoleWorker:
			ps.Addf(path, "Kubernetes has no control plane for Windows. Only a pool can run it.")
		case !s.Can().Windows:
			ps.Addf(path, "k3yard has Windows workers only on %s, and not on %s.", Azure.Can().Title, s.Can().Title)
		case s.Kubernetes.Distribution == K3s:
			ps.Addf(path, "k3s does not run on Windows. Set kubernetes.distribution to %s.", RKE2)
		case s.Kubernetes.Distribution != RKE2:
			ps.Addf(path, "k3yard joins Windows workers only to %s.", RKE2)
		default:
			s.validateWindowsPool(ps, group)
			served = true
		}
	}
	if served {
		s.validateBesideWindows(ps)
	}
}

func (s *Spec) validateWindowsPool(ps *Problems, group Group) {
	if group.Image != "" && !WindowsImageNamed(group.Image) {
		ps.Addf(group.Path+".image", "%s is no Windows image. Use %s.", Quote(group.Image), WindowsImage)
	}
	if size := s.DiskOf(group); size < windowsDiskGB && size >= s.Can().LeastDiskGB {
		ps.Addf(group.Path+".diskGB", "The Windows image needs at least %d GB, not %d.", windowsDiskGB, size)
	}
	const linuxOnly = "Packages and commands are for Linux. On Windows, use a HostProcess DaemonSet among addons.manifests."
	own := group.Preparation
	ps.refuse(len(own.Packages) > 0, group.Path+".setup.packages", linuxOnly)
	ps.refuse(len(own.Before) > 0, group.Path+".setup.before", linuxOnly)
	ps.refuse(len(own.After) > 0, group.Path+".setup.after", linuxOnly)
	for _, key := range slices.Sorted(maps.Keys(s.SettingsOf(group))) {
		if _, known := settingKeys[key]; known && !slices.Contains(windowsSettings, key) {
			ps.Addf(group.Path+".settings", "%s is for Linux, and would reach this pool. Set it only for the control plane and the Linux pools.", key)
		}
	}
}

// validateBesideWindows is for what the whole cluster has to have, or go without.
func (s *Spec) validateBesideWindows(ps *Problems) {
	if plugin := s.Plugin(); plugin != Flannel && plugin != Calico && !s.External() {
		ps.Addf(pluginPath, "Windows workers need %s or %s, not %s. A cluster keeps the plugin that it was founded with.", Flannel, Calico, Quote(string(plugin)))
	}
	ps.refuse(s.Registries.Shared(), embeddedPath, "k3yard does not set up the sharing of images with Windows workers.")
	size := 0
	for i, mirror := range s.Registries.Mirrors {
		if size += len(mirror.CA); size > mostWindowsCABytes {
			ps.Addf(item("registries.mirrors", i)+".ca", "Windows workers can be given %d bytes of certificates for all mirrors together. Keep only the root certificates.", mostWindowsCABytes)
			return
		}
	}
}

// checkWindowsTypes leaves unknown types to checkTypes.
func (g Group) checkWindowsTypes(ps *Problems, c *Catalogue) {
	for i, name := range g.ServerTypes {
		t, known := c.ServerType(name)
		switch path := item(g.Path+".serverTypes", i); {
		case !known || !g.OnWindows():
		case t.Arch != ArchX86:
			ps.Addf(path, "%s has an Arm processor, and RKE2 runs on Windows only with x86.", name)
		case t.Cores < leastWindowsCores || t.MemoryGB < leastWindowsMemoryGB:
			ps.Addf(path, "%s has %s and %g GB of memory, and a Windows worker needs %d and %d GB.", name, Count(t.Cores, "vCPU"), t.MemoryGB, leastWindowsCores, leastWindowsMemoryGB)
		}
	}
}
