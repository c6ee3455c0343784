package node

import (
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/release"
)

// installScripts install a release from its source, from a mirror with its images, and from what k3yard has sent.
type installScripts struct{ plain, mirrored, uploaded string }

// Supply is how a release gets onto a machine.
type Supply struct {
	// Mirror is empty for the release's origin.
	Mirror string
	// Upload says that k3yard sends the files, with Receive.
	Upload bool
	// Plugin chooses among RKE2's air-gap images.
	Plugin cluster.Plugin
	// Components are kubeadm's.
	Components cluster.Components
}

// NoImages is what installing prints if the mirror has no air-gap images.
const NoImages = "The mirror has no air-gap images"

// script also takes a mirror's images for a host, which may reach no registry.
func (s Supply) script(d Distribution, n *cluster.Node) File {
	switch {
	case s.Upload:
		return textFile(stateDir+"/install-uploaded.sh", d.install.uploaded)
	case n.Host != "" && s.Mirror != "" && d.install.mirrored != "":
		return textFile(stateDir+"/install-mirrored.sh", d.install.mirrored)
	}
	return textFile(stateDir+"/install.sh", d.install.plain)
}

// Files are the scripts that install a release, and what they read.
func (s Supply) Files(n *cluster.Node, version cluster.Version) []File {
	d := Of(version.Distribution())
	if d.Name == cluster.Kubeadm {
		return s.kubeadmSupply(version)
	}
	source, plain := release.Locate(d.Name, s.Mirror), Supply{}.script(d, n)
	files := []File{
		{Path: stateDir + "/installer-url", Content: line(source.Installer)},
		{Path: stateDir + "/artifact-url", Content: line(source.Artifacts)},
		{Path: stateDir + "/version", Content: line(string(version))},
		{Path: stateDir + "/role", Content: line(subcommand(n.Role))},
		plain,
	}
	if script := s.script(d, n); script.Path != plain.Path {
		files = append(files, File{Path: stateDir + "/release-url", Content: line(source.Release(version))}, File{Path: stateDir + "/arch", Content: line(release.ArchName(n.Arch))}, script)
		if d.Name == cluster.RKE2 {
			files = append(files, File{Path: stateDir + "/image-archives", Content: line(strings.Join(release.RKE2Images(n.Arch, s.Plugin), "\n"))})
		}
	}
	return files
}

// Install puts the release of Files in place, and leaves what runs as it is. k3s's installer disables
// the unit. A reboot must not find it so on a node that has run, nor enabled on one that has no configuration.
func (s Supply) Install(n *cluster.Node, version cluster.Version) Command {
	d, enable := Of(version.Distribution()), ""
	if n.HasRun() {
		enable = `systemctl enable ` + d.Unit(n.Role) + " >/dev/null 2>&1\n"
	}
	return Command{Script: `status=0
` + alone + `sh ` + s.script(d, n).Path + ` >` + lastOutput + ` 2>&1 || status=$?
systemctl daemon-reload
` + enable + `cat ` + lastOutput + `
exit "$status"`}
}

// Receive stores the file that follows its input, if all of it arrives.
func Receive(file release.Artifact) Command {
	return Command{Input: line(string(file.Part) + " " + file.SHA256), Script: `set -eu
umask 077
read -r part wanted
file=` + stateDir + `/upload/$part
mkdir -p "${file%/*}"
cat >"$file.part"
set -- $(sha256sum "$file.part")
if [ "$1" != "$wanted" ]; then
	rm -f "$file.part"
	echo "what arrived does not have the published SHA-256" >&2
	exit 1
fi
mv -f "$file.part" "$file"`}
}

func subcommand(role cluster.Role) string {
	if role == cluster.RoleControlPlane {
		return "server"
	}
	return "agent"
}
