package node

import (
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Distribution is how one kind of Kubernetes lies on a machine. Its methods are the commands that differ between kinds.
type Distribution struct {
	Name cluster.Distribution
	// Binary prints the release, takes snapshots and rotates certificates.
	Binary             string
	ConfigDir, DataDir string
	// UnitDir is where the installer puts the units. Their drop-ins are in systemd's usual place.
	UnitDir               string
	ServerUnit, AgentUnit string
	// KillAll ends a server's etcd and API, if those are pods that outlive its unit.
	KillAll string

	// embedsFlannel says that the configuration names the interface of the pods' tunnel.
	embedsFlannel bool
	install       installScripts
	// server adds the keys that only this distribution's servers have, and returns their further files.
	server func(config *nodeConfig, spec *cluster.Spec, founding bool) ([]File, error)
	// uninstall is the lines of Uninstall that run the distribution's own scripts, and leftovers are patterns for what to remove after them.
	uninstall string
	leftovers []string
	// rivals are patterns for what, on a host, installing would overwrite or clash with.
	rivals []string
}

// Of describes a distribution. An empty name stands for k3s.
func Of(name cluster.Distribution) Distribution {
	switch name {
	case cluster.RKE2:
		return RKE2
	case cluster.Kubeadm:
		return Kubeadm
	default:
		return K3s
	}
}

// Unit is the systemd unit that runs a node of that role.
func (d Distribution) Unit(role cluster.Role) string {
	if role == cluster.RoleControlPlane {
		return d.ServerUnit
	}
	return d.AgentUnit
}

// ConfigFile is read first, and then the files in the folder of its name with .d added.
func (d Distribution) ConfigFile() string { return d.ConfigDir + "/config.yaml" }

func (d Distribution) unitFile(role cluster.Role) string {
	return d.UnitDir + "/" + d.Unit(role) + ".service"
}

// exposeUnit copies the unit out of a /usr/local that is mounted apart, as on SUSE. systemd reads its units before it mounts that.
func (d Distribution) exposeUnit(role cluster.Role) string {
	if d.UnitDir == unitDir {
		return ""
	}
	return `if grep -qs ' /usr/local ' /proc/mounts; then cp -f ` + d.unitFile(role) + ` ` + unitDir + `/` + d.Unit(role) + ".service; fi\n"
}

func (d Distribution) registriesPath() string { return d.ConfigDir + "/registries.yaml" }
func (d Distribution) agentDir() string       { return d.DataDir + "/agent" }
func (d Distribution) serverDir() string      { return d.DataDir + "/server" }
func (d Distribution) tlsDir() string         { return d.serverDir() + "/tls" }
func (d Distribution) snapshotDir() string    { return d.serverDir() + "/db/snapshots" }

// adapt turns a script that names k3s's folders and its agent's unit into one for this distribution.
func (d Distribution) adapt(script string) string {
	return strings.ReplaceAll(script, string(cluster.K3s), string(d.Name))
}

// halt is the lines that leave nothing of a server's control plane running. A worker keeps its pods.
func (d Distribution) halt(role cluster.Role) string {
	stop := "systemctl stop " + d.Unit(role)
	if d.KillAll == "" || role != cluster.RoleControlPlane {
		return stop
	}
	return stop + "\n" + alone + d.KillAll + " >/dev/null 2>&1"
}
