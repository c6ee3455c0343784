package release

import (
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// file is a part as a release publishes it.
type file struct {
	part Part
	name string
	// listedIn names the files that may hold its SHA-256.
	listedIn []string
}

func filesOf(version cluster.Version, arch cluster.Arch, plugin cluster.Plugin) []file {
	name := ArchName(arch)
	sums := []string{"sha256sum-" + name + ".txt"}
	if version.Distribution() == cluster.RKE2 {
		files := []file{{Binary, "rke2.linux-" + name + ".tar.gz", sums}}
		for i, archive := range RKE2Images(arch, plugin) {
			files = append(files, file{[]Part{Images, PluginImages}[i], archive, sums})
		}
		return files
	}
	images := "k3s-airgap-images-" + name
	return []file{
		{Binary, strings.TrimSuffix("k3s-"+name, "-amd64"), sums},
		// Some releases list the images' sums in a file of their own.
		{Images, images + ".tar.zst", append(sums, images+".sha256sum")},
	}
}

// RKE2Images names the air-gap archives that a node needs: that of the core, and that of the plugin if RKE2 installs it.
func RKE2Images(arch cluster.Arch, plugin cluster.Plugin) []string {
	archive := func(of string) string { return "rke2-images-" + of + ".linux-" + ArchName(arch) + ".tar.zst" }
	if slices.Contains([]cluster.Plugin{cluster.Canal, cluster.Flannel, cluster.Calico}, plugin) {
		return []string{archive("core"), archive(string(plugin))}
	}
	return []string{archive("core")}
}
