package node

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Command is a shell script and its standard input. Each is safe to run again.
type Command struct {
	Script string
	Input  []byte
}

const (
	hostKey     = "/etc/ssh/ssh_host_ed25519_key"
	nextHostKey = "/etc/ssh/k3yard_next_host_key"
	logLines    = 25
	// pingHeaders is what IPv4 and ICMP add to a ping's payload.
	pingHeaders = 28
)

// MakeHostKey has the machine make its next host key, once, and prints the public half.
func MakeHostKey() Command {
	return Command{Script: `set -eu
if [ ! -s ` + nextHostKey + `.pub ]; then
	rm -f ` + nextHostKey + `
	ssh-keygen -q -t ed25519 -N '' -C '' -f ` + nextHostKey + ` </dev/null
	sync
fi
cat ` + nextHostKey + `.pub`}
}

// SwitchHostKey makes the SSH server present the next host key. Open connections last.
func SwitchHostKey() Command {
	return Command{Script: `set -eu
install -m 600 ` + nextHostKey + ` ` + hostKey + `.new
install -m 644 ` + nextHostKey + `.pub ` + hostKey + `.pub
sync
mv -f ` + hostKey + `.new ` + hostKey + `
sync
systemctl restart ssh`}
}

// AwaitCloudInit ends when cloud-init has. It fails if cloud-init did, except
// for status 2, which only reports warnings.
func AwaitCloudInit() Command {
	return Command{Script: `cloud-init status --wait >/dev/null || [ $? -eq 2 ]`}
}

// CloudInitLog prints the end of cloud-init's output.
func CloudInitLog() Command {
	return Command{Script: `tail -n ` + strconv.Itoa(logLines) + ` /var/log/cloud-init-output.log`}
}

// CheckInstallerFailed succeeds if the installer has failed at least once.
func CheckInstallerFailed() Command { return Command{Script: `[ -f ` + stateDir + `/failed ]`} }

// InstallAgain runs the installer if it has not succeeded yet.
func InstallAgain() Command {
	return Command{Script: `[ -f ` + stateDir + `/installed ] || sh ` + stateDir + `/install.sh 2>&1`}
}

// PrintVersion prints what ParseVersion reads.
func (d Distribution) PrintVersion() Command { return Command{Script: d.Binary + ` --version`} }

// ParseVersion finds the release in the output of PrintVersion.
func ParseVersion(output string) cluster.Version {
	for _, word := range strings.Fields(output) {
		if version, ok := cluster.ParseVersion(word); ok {
			return version
		}
	}
	return ""
}

// ListInterfaces prints what FindInterface reads.
func ListInterfaces() Command { return Command{Script: `ip -j addr show`} }

// Interface is a machine's side of its private network.
type Interface struct {
	// Name is empty if the machine has no such interface.
	Name       string
	HasAddress bool
}

// FindInterface looks for the address that the cloud assigned, and failing that
// for its hardware address. Names and MTUs are no guide.
func FindInterface(output string, address netip.Addr, mac string) (Interface, error) {
	type assigned struct{ Local string }
	var links []struct {
		Name      string     `json:"ifname"`
		MAC       string     `json:"address"`
		Addresses []assigned `json:"addr_info"`
	}
	if err := json.Unmarshal([]byte(output), &links); err != nil {
		return Interface{}, fmt.Errorf("read the machine's interfaces: %w", err)
	}
	var found Interface
	for _, link := range links {
		if slices.Contains(link.Addresses, assigned{address.String()}) {
			return Interface{Name: link.Name, HasAddress: true}, nil
		}
		if mac != "" && strings.EqualFold(link.MAC, mac) {
			found.Name = link.Name
		}
	}
	return found, nil
}

// RaiseInterface brings an interface up and asks for its address, with whichever
// DHCP client the image has.
func RaiseInterface(name string) Command {
	return Command{Input: []byte(name + "\n"), Script: `set -eu
read -r name
ip link set dev "$name" up
dhcpcd -4 "$name" || dhclient "$name" || networkctl reconfigure "$name"`}
}

// Write puts the file in place whole, or not at all. New folders under /etc are open to
// all, since k3s keeps a kubeconfig there that the spec may give to other users.
func (f File) Write() Command { return f.writeFor("") }

// writeFor hands the file to one of the images' users before it is in place, if one is named.
func (f File) writeFor(user string) Command {
	handOver := ""
	if user != "" {
		handOver = "chown " + user + ": \"$path.k3yard\"\n"
	}
	if f.Withdrawn {
		return withdraw(f.Path)
	}
	return Command{Input: slices.Concat([]byte(f.Path+"\n"+strconv.Itoa(len(f.Content))+"\n"), f.Content), Script: `set -eu
umask 077
read -r path
read -r size
case $path in
/etc/*) (umask 022 && mkdir -p "${path%/*}") ;;
*) mkdir -p "${path%/*}" ;;
esac
cat >"$path.k3yard"
[ "$(wc -c <"$path.k3yard")" -eq "$size" ]
` + handOver + `mv -f "$path.k3yard" "$path"`}
}

// CheckPath sends a peer the largest packet that the private network should
// carry. An image without ping passes unchecked.
func CheckPath(peer netip.Addr, mtu int) Command {
	return Command{Input: fmt.Appendf(nil, "%s %d\n", peer, mtu-pingHeaders), Script: `set -eu
read -r peer size
command -v ping >/dev/null || exit 0
ping -c 1 -W 3 -M do -s "$size" "$peer"`}
}

// Start enables the unit, and ends when it has come up or exited.
func (d Distribution) Start(role cluster.Role) Command { return d.enableAnd("start", role) }

func (d Distribution) enableAnd(verb string, role cluster.Role) Command {
	return Command{Script: `set -eu
` + d.exposeUnit(role) + `systemctl daemon-reload
systemctl enable ` + d.Unit(role) + `
sync
systemctl ` + verb + ` ` + d.Unit(role)}
}

// ServiceLog prints the end of the unit's log.
func (d Distribution) ServiceLog(role cluster.Role) Command { return d.LongLog(role, logLines) }

// LastWords picks the line of the unit's log that says why it stopped. systemd's own
// lines, which follow it, do not.
func LastWords(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	for _, line := range slices.Backward(lines) {
		if _, message, fatal := strings.Cut(line, "level=fatal msg="); fatal {
			if quoted, err := strconv.QuotedPrefix(message); err == nil {
				message, _ = strconv.Unquote(quoted)
			}
			return message
		}
	}
	return lines[len(lines)-1]
}
