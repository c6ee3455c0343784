package importer

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	anyIPv4, anyIPv6 = "0.0.0.0/0", "::/0"
	// nobody is an address that is reserved for documentation. It stands in for a list that must not be empty.
	nobody     = "192.0.2.1/32"
	mostRanges = 100
)

// convertAccess decides who reaches SSH and the API.
func (c *converter) convertAccess() {
	c.convertSSH()
	public := c.file.get("networking.public_network")
	ipv4, ipv6 := public.get("ipv4"), public.get("ipv6")
	private := !c.flag(ipv4, true)
	switch hasIPv6 := c.flag(ipv6, true); {
	case private:
		c.warn(ipv4, "The nodes have no public address, IPv6 included. k3yard adds a NAT machine, which has one and is billed, to lead them out and itself in.")
	case !hasIPv6:
		c.warn(ipv6, "The nodes get public IPv6 addresses, which the file switches off: k3yard gives both families or neither. Its firewall covers both.")
	}
	if e := public.get("use_local_firewall"); c.flag(e, false) {
		c.warn(e, "k3yard uses Hetzner's firewall, and none on the nodes. Whatever is in the private network reaches every port.")
	}
	public.leave("k3yard uses Hetzner's firewall, which needs no list of addresses.", "hetzner_ips_query_server_url")
	c.convertAPI(private)
	if e := c.file.get("api_server_hostname"); c.applyText(e, func(s *cluster.Spec, name string) { s.Network.APIAddress = name }) {
		c.warn(e, "This name leads to the running cluster, and the new one's direct kubeconfigs will use it. Point it at the new one when you move, or choose another.")
	}
}

func (c *converter) convertSSH() {
	e := c.file.get("networking.allowed_networks.ssh")
	allowed := c.allowList(e, "SSH")
	c.apply(e, func(s *cluster.Spec) { s.Network.Allow.SSH = allowed })
	if !cluster.Open(allowed) && !slices.Contains(allowed, nobody) {
		c.warn(e, "k3yard builds the cluster over SSH, so its own address has to be in this list. Add it if it is not.")
	}
	ssh := c.file.get("networking.ssh")
	if port := ssh.get("port"); c.number(port, cluster.SSHPort) != cluster.SSHPort {
		c.warn(port, "SSH listens on port %d, for the same sources: k3yard has no other port for it.", cluster.SSHPort)
	}
	ssh.reason = "k3yard signs in with a key that it makes for the cluster."
	ssh.leave("To sign in with a key of your own, put its public half into sshKeys.", "public_key_path", "existing_ssh_key_name")
	ssh.leave("k3yard reaches nodes by their public addresses, or through its NAT machine.", "use_private_ip")
	c.file.leave("k3yard always checks host keys.", "verify_host_key")
}

func (c *converter) convertAPI(private bool) {
	e, switchAt := c.file.get("networking.allowed_networks.api"), c.file.get("create_load_balancer_for_the_kubernetes_api")
	allowed, several := c.allowList(e, "The API"), c.spec.ControlPlane.Size() > 1
	balanced := c.flag(switchAt, several && c.release < firstV2)
	switch {
	case balanced && !several:
		c.warn(switchAt, "hetzner-k3s made no load balancer for a single master. The spec has one, as the file asks, and it is billed.")
	case balanced && c.release < firstV2 && !private:
		c.warn(e, "The servers' own addresses answer the API's allowed sources too. With hetzner-k3s %s, only the load balancer did.", c.release)
	}
	switch {
	case balanced && !cluster.Open(allowed):
		c.warn(e, "The API's load balancer is private. That of hetzner-k3s answered everyone despite this list, since Hetzner's firewalls do not cover load balancers.")
	case private && !balanced:
		c.warn(e, "Nobody reaches the API directly, since the servers have no public address. Kubeconfigs go through k3yard's gateway.")
		allowed = []string{}
	}
	if several && !balanced && c.autoscales() {
		c.warn(switchAt.or(c.masters.get("instance_count")), "The API gets a load balancer, which is billed and which the file does not ask for: autoscaled machines join through it.")
		balanced = true
	}
	c.apply(e, func(s *cluster.Spec) {
		if s.Network.Allow.API = allowed; several || balanced {
			s.Network.APIBalancers.Enabled = &balanced
		}
		if private {
			s.Network.NAT.Enabled = &private
		}
	})
}

// allowList opens to everyone only where the file has no list, never where its list cannot be read.
func (c *converter) allowList(e *entry, what string) []string {
	if !e.present() && !e.obscured {
		c.warn(e, "%s is open to everyone, as it was: the file has no list of networks for it.", what)
		return []string{anyIPv4}
	}
	allowed := c.ranges(e)
	if !slices.ContainsFunc(allowed, func(text string) bool { return !strings.Contains(text, ":") }) {
		c.warn(e, "%s has no IPv4 range to let in, so the spec has %s, which is nobody. Replace that before you create the cluster.", what, nobody)
		return append([]string{nobody}, allowed[:min(len(allowed), mostRanges-1)]...)
	}
	return allowed
}

func (c *converter) ranges(e *entry) []string {
	var ranges []string
	c.eachWord(e, func(item *entry, word string) {
		prefix, ok := c.parseRange(item, word)
		switch {
		case !ok || slices.Contains(ranges, prefix):
		case len(ranges) == mostRanges:
			c.warn(item, "Left out: a list has up to %d ranges.", mostRanges)
		default:
			ranges = append(ranges, prefix)
		}
	})
	return ranges
}

func (c *converter) parseRange(from *entry, text string) (string, bool) {
	prefix, err := netip.ParsePrefix(text)
	if address, notBare := netip.ParseAddr(text); notBare == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil || prefix.Addr().Is4In6() {
		c.warn(from, "Left out: this is not an address range such as 10.0.0.0/16.")
		return "", false
	}
	if prefix != prefix.Masked() {
		c.warn(from, "%s is read as its whole range, %s.", prefix, prefix.Masked())
	}
	return prefix.Masked().String(), true
}
