package outputs

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

const (
	root    = "root"
	sshPort = 22
)

// access is nil unless the node has a machine: before and after, the address may be someone else's.
func access(n *cluster.Node, hosts []*inventory.Host) *SSHOutput {
	if n.Reach() == "" || n.Gone || n.Discarded {
		return nil
	}
	if n.Host == "" {
		return &SSHOutput{LoginOutput: LoginOutput{Address: n.Reach(), Port: sshPort, User: root}}
	}
	host := named(hosts, n.Host)
	if host == nil {
		return nil
	}
	ssh := &SSHOutput{LoginOutput: login(host), Become: host.User != root}
	if bastion := named(hosts, host.Bastion); bastion != nil {
		ssh.Bastion = new(login(bastion))
	}
	return ssh
}

func named(hosts []*inventory.Host, name string) *inventory.Host {
	if i := slices.IndexFunc(hosts, func(h *inventory.Host) bool { return h.Name == name }); i >= 0 {
		return hosts[i]
	}
	return nil
}

func login(h *inventory.Host) LoginOutput {
	return LoginOutput{Address: h.Address, Port: h.Port, User: h.User}
}

// String has the form user@address:port.
func (l LoginOutput) String() string {
	return l.User + "@" + net.JoinHostPort(l.Address, strconv.Itoa(l.Port))
}

// jumpArguments make ssh go through a bastion. Ansible splits them as a shell would.
func jumpArguments(bastion LoginOutput) string {
	// ssh hands ProxyJump's user to a shell unquoted, which would change a name such as DOMAIN\name.
	if strings.ContainsAny(bastion.User, `\$`) {
		return "-o " + shellQuote(fmt.Sprintf("ProxyCommand=ssh -l %s -p %d -W '[%%h]:%%p' %s", shellQuote(bastion.User), bastion.Port, shellQuote(bastion.Address)))
	}
	return "-o " + shellQuote("ProxyJump="+bastion.String())
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
