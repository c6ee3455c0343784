package node

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/netip"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// alone keeps a command from running beside its own earlier run, which outlives a k3yard that was killed.
	alone = "flock " + stateDir + "/lock "
	// lastOutput takes what such a command prints. Writing to a connection that has broken would kill it half-way.
	lastOutput = stateDir + "/last-output"

	rebootRequired = "reboot-required"
	seenFrom       = "seen-from "
)

// PrintInstalled is PrintVersion, but waits for an installation that is under way, and fails if one has left no unit.
func (d Distribution) PrintInstalled(role cluster.Role) Command {
	return Command{Script: `set -eu
` + alone + `cat ` + d.UnitDir + `/` + d.Unit(role) + `.service >/dev/null
` + d.PrintVersion().Script}
}

// Restart ends when the unit has come up again or exited. Pods keep running.
func (d Distribution) Restart(role cluster.Role) Command { return d.enableAnd("restart", role) }

// Stop stops the unit, and with it a server's etcd and API, until it is started again, whatever reboots come between.
func (d Distribution) Stop(role cluster.Role) Command {
	return Command{Script: `set -eu
systemctl disable ` + d.Unit(role) + `
` + d.halt(role) + `
sync`}
}

// StopAndKeepVoting stops a server's unit alone. Its etcd goes on voting only where that is a pod.
func (d Distribution) StopAndKeepVoting() (stop Command, possible bool) {
	return Command{Script: "systemctl stop " + d.ServerUnit}, d.KillAll != ""
}

// RotateCertificates has the node make new certificates, and starts it again whatever comes of that.
func (d Distribution) RotateCertificates(role cluster.Role) Command {
	return Command{Script: `status=0
systemctl stop ` + d.Unit(role) + `
` + alone + d.Binary + ` certificate rotate >` + lastOutput + ` 2>&1 || status=$?
systemctl daemon-reload
systemctl start ` + d.Unit(role) + ` >/dev/null 2>&1
cat ` + lastOutput + `
exit "$status"`}
}

// Reboot may end with the connection, and without a status.
func Reboot() Command { return Command{Script: "sync\nsystemctl reboot"} }

// CheckKubelet succeeds if the kubelet answers. Its Node stays Ready for most of a minute after it has stopped.
func CheckKubelet(n *cluster.Node) Command {
	script := `curl -fsS http://127.0.0.1:10248/healthz`
	if n.PrivateIP.Is6() {
		script += ` || curl -fsS "http://[::1]:10248/healthz"`
	}
	return Command{Script: script}
}

// LongLog prints that many lines of the unit's log.
func (d Distribution) LongLog(role cluster.Role, lines int) Command {
	return Command{Script: `journalctl -u ` + d.Unit(role) + ` -n ` + strconv.Itoa(lines) + ` --no-pager -o cat`}
}

// CheckUp prints what ParseCheckup reads. The certificates are public.
func (d Distribution) CheckUp(role cluster.Role) Command {
	files := []string{d.agentDir() + "/client-kubelet.crt", d.agentDir() + "/serving-kubelet.crt"}
	if role == cluster.RoleControlPlane {
		for _, name := range []string{"client-admin", "serving-kube-apiserver", "client-kube-apiserver", "etcd/client", "etcd/server-client", "etcd/peer-server-client"} {
			files = append(files, d.tlsDir()+"/"+name+".crt")
		}
	}
	return Command{Script: `set -eu
cat /proc/sys/kernel/random/boot_id
[ ! -e /run/reboot-required ] || echo ` + rebootRequired + `
echo "` + seenFrom + `${SSH_CONNECTION:-}"
for file in ` + strings.Join(files, " ") + `; do
	[ ! -f "$file" ] || cat "$file"
done`}
}

// ParseCheckup reads all of a checkup but its time.
func ParseCheckup(output string) (cluster.Checkup, error) {
	bootID, rest, _ := strings.Cut(output, "\n")
	if bootID == "" || len(bootID) > 64 {
		return cluster.Checkup{}, errors.New("the machine did not print its boot id")
	}
	checkup := cluster.Checkup{BootID: bootID, RebootRequired: strings.HasPrefix(rest, rebootRequired+"\n")}
	if _, connection, said := strings.Cut(rest, seenFrom); said {
		client, _, _ := strings.Cut(connection, " ")
		address, _ := netip.ParseAddr(client)
		checkup.SeenFrom = address.Unmap()
	}
	for block, more := pem.Decode([]byte(rest)); block != nil; block, more = pem.Decode(more) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err == nil && !certificate.IsCA && (checkup.CertificatesExpire.IsZero() || certificate.NotAfter.Before(checkup.CertificatesExpire)) {
			checkup.CertificatesExpire = certificate.NotAfter.UTC()
		}
	}
	return checkup, nil
}
