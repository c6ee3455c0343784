package importer

import (
	"cmp"
	"net/netip"

	"github.com/k3yard/k3yard/internal/cluster"
)

func (c *converter) convertRanges() {
	network := c.file.get("networking")
	private := network.get("private_network")
	if e := private.get("enabled"); !c.flag(e, true) {
		c.warn(e, "The cluster gets a private network, over which its nodes talk: k3yard builds none without.")
	}
	// Until its turn, each range waits where it is in the way of no other.
	c.spec.Network.Pods, c.spec.Network.Services = "198.18.0.0/16", "198.19.0.0/16"
	c.convertRange(private.get("subnet"), "node", func(s *cluster.Spec) *string { return &s.Network.Range }, "10.0.0.0/16")
	c.convertRange(network.get("cluster_cidr"), "pod", func(s *cluster.Spec) *string { return &s.Network.Pods }, "10.244.0.0/16", "100.64.0.0/16")
	c.convertRange(network.get("service_cidr"), "service", func(s *cluster.Spec) *string { return &s.Network.Services }, "10.43.0.0/16", "100.65.0.0/16")

	if e := private.get("existing_network_name"); c.applyText(e, func(s *cluster.Spec, name string) { s.Network.Existing = name }) {
		c.warn(e, "The new cluster joins this network too, where the running one reaches every port of its nodes. network.range has to be the network's whole range.")
	}
	c.applyText(network.get("cluster_domain"), func(s *cluster.Spec, domain string) { s.Network.Domain = domain })
	e, dns := network.get("cluster_dns"), dnsAddress(c.spec.Network.Services)
	if written := c.text(e); written != "" && written != dns {
		c.warn(e, "The cluster's DNS is at %s, which follows from the service range.", dns)
	}
}

// convertRange takes the file's range, or else the first of the others that fits. The first of those is the file's default.
func (c *converter) convertRange(e *entry, title string, field func(*cluster.Spec) *string, others ...string) {
	wanted := c.text(e)
	if wanted != "" {
		wanted, _ = c.parseRange(e, wanted)
	}
	refusal := c.try(func(s *cluster.Spec) { *field(s) = cmp.Or(wanted, others[0]) })
	if refusal == "" {
		return
	}
	for _, other := range others {
		if c.try(func(s *cluster.Spec) { *field(s) = other }) == "" {
			break
		}
	}
	c.warn(e, "The %s range is %s, since %s does not fit. %s", title, *field(new(c.spec.WithDefaults())), cmp.Or(wanted, others[0]), refusal)
}

// dnsAddress is the tenth of the range, as k3s chooses it.
func dnsAddress(services string) string {
	address := netip.MustParsePrefix(services).Addr()
	for range 10 {
		address = address.Next()
	}
	return address.String()
}
