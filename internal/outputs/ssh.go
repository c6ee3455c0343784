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

// hasMachine is false while the node's addresses may be someone else's.
func hasMachine(n *cluster.Node) bool { return !n.Gone && !n.Discarded }

func asImageUser(c *cluster.Cluster, address string) *SSHOutput {
	user := c.Spec.Can().User
	return &SSHOutput{LoginOutput: LoginOutput{Address: address, Port: cluster.SSHPort, User: user}, Become: user != cluster.RootUser}
}

// direct is the way to an ordered machine's public address, if it has one.
func direct(c *cluster.Cluster, n *cluster.Node) *SSHOutput {
	if n == nil || !hasMachine(n) || !n.PublicIP.IsValid() {
		return nil
	}
	return asImageUser(c, n.PublicIP.String())
}

// throughNAT is nil while there is no NAT machine: a private address alone would lead into the reader's own network.
func throughNAT(c *cluster.Cluster, n *cluster.Node) *SSHOutput {
	bastion := direct(c, c.NAT)
	if bastion == nil || !hasMachine(n) || !n.PrivateIP.IsValid() {
		return nil
	}
	ssh := asImageUser(c, n.PrivateIP.String())
	ssh.Bastion = &bastion.LoginOutput
	return ssh
}

func access(c *cluster.Cluster, n *cluster.Node, hosts []*inventory.Host) *SSHOutput {
	switch {
	case n.OnWindows():
		return nil
	case c.Spec.Network.NAT.On():
		return throughNAT(c, n)
	case n.Host == "":
		return direct(c, n)
	case n.Reach() == "" || !hasMachine(n):
		return nil
	}
	host := named(hosts, n.Host)
	if host == nil {
		return nil
	}
	ssh := &SSHOutput{LoginOutput: login(host), Become: host.User != cluster.RootUser}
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
