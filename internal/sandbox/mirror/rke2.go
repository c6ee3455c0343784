package mirror

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// RKE2Config says what a mirror serves of RKE2. Its channels are DefaultChannels, with RKE2's first builds.
type RKE2Config struct {
	// Installer is the text of install.sh.
	Installer string
	// Tarball returns a release for the arch "amd64" or "arm64".
	Tarball func(version, arch string) []byte
	// Windows returns a release for Windows. It is optional.
	Windows func(version string) []byte
	// Images returns the air-gap images of a part of a release: core, or a network plugin.
	Images func(part, version, arch string) []byte
}

// NewRKE2 serves /rke2/... as New serves /k3s/....
func NewRKE2(cfg RKE2Config) http.Handler {
	m := &mirror{Config: Config{Channels: DefaultChannels(), Installer: cfg.Installer}, firstBuild: "+rke2r1"}
	for i, channel := range m.Channels {
		m.Channels[i].Latest = strings.Replace(channel.Latest, "+k3s1", m.firstBuild, 1)
	}
	return m.routes("rke2", func(w http.ResponseWriter, r *http.Request) {
		var content []byte
		if version := r.PathValue("version"); m.released(version) {
			if content = cfg.files(version, "amd64")[r.PathValue("file")]; content == nil {
				content = cfg.files(version, "arm64")[r.PathValue("file")]
			}
		}
		serve(w, r, "application/octet-stream", content)
	})
}

func (cfg RKE2Config) files(version, arch string) map[string][]byte {
	files := map[string][]byte{"rke2.linux-" + arch + ".tar.gz": cfg.Tarball(version, arch)}
	for _, part := range []string{"core", "canal", "calico", "flannel"} {
		files["rke2-images-"+part+".linux-"+arch+".tar.zst"] = cfg.Images(part, version, arch)
	}
	if cfg.Windows != nil && arch == "amd64" {
		files["rke2.windows-amd64.tar.gz"] = cfg.Windows(version)
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	files["sha256sum-"+arch+".txt"] = sums
	return files
}
