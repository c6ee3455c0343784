//go:build linux

package lab

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

const (
	publicMTU  = 1500
	privateMTU = 1450
)

// Public addresses come from ranges that are reserved for documentation.
var (
	publicRange   = netip.MustParsePrefix("198.51.100.0/24")
	publicGateway = netip.MustParseAddr("172.31.1.1")
	// serviceIP has the cloud API and the mirror, and is where k3yard and kubectl connect from.
	serviceIP = netip.MustParseAddr("203.0.113.1")
)

// network is routed like Hetzner's: each interface has a /32 and a gateway.
// The public side is one router, and each private network another, so that two
// of them can use the same range.
type network struct {
	record   *record
	internet namespace

	mu      sync.Mutex
	private map[int64]*privateRouter
	routes  []hetzner.Route
}

type privateRouter struct {
	namespace namespace
	users     int
	ports     map[netip.Addr]string       // of the machines that are on
	gateways  map[netip.Prefix]netip.Addr // of the cloud's routes that are in force
}

func newNetwork(r *record) (*network, error) {
	internet, err := makeRouter(r, "internet")
	if err != nil {
		return nil, err
	}
	n := &network{record: r, internet: internet, private: map[int64]*privateRouter{}}
	return n, internet.ip("address add %s/32 dev lo", serviceIP)
}

// join returns a private network's router. Each join needs a leave.
func (n *network) join(id int64) (namespace, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.private[id] == nil {
		router, err := makeRouter(n.record, fmt.Sprint("network", id))
		if err != nil {
			return "", err
		}
		n.private[id] = &privateRouter{namespace: router, ports: map[netip.Addr]string{}}
	}
	n.private[id].users++
	return n.private[id].namespace, nil
}

func (n *network) leave(id int64) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	router := n.private[id]
	if router.users--; router.users > 0 {
		return nil
	}
	delete(n.private, id)
	return router.namespace.remove()
}

// cable is a veth pair between a machine and a router.
type cable struct {
	router  namespace
	port    string // the router's end
	device  string // the machine's end
	mac     string
	mtu     int // of the router's end
	address netip.Addr
	gateway netip.Addr
	source  netip.Addr // of the router's own packets
	routes  []netip.Prefix
}

func portOf(machineID int64) string { return fmt.Sprint("m", machineID) }

// everywhere is the default route's destination.
var everywhere = netip.MustParsePrefix("0.0.0.0/0")

// publicCable's default route ends at the public router, which has none.
func (n *network) publicCable(m compute.Machine) cable {
	octets := m.PublicIP.As4()
	return cable{
		router: n.internet, port: portOf(m.ID), device: "eth0", mtu: publicMTU,
		mac:     fmt.Sprintf("96:00:%02x:%02x:%02x:%02x", octets[0], octets[1], octets[2], octets[3]),
		address: m.PublicIP, gateway: publicGateway, source: serviceIP,
		routes: []netip.Prefix{everywhere},
	}
}

func privateCable(router namespace, machineID int64, slot int, link compute.Link) cable {
	gateway := link.Range.Addr().Next()
	return cable{
		router: router, port: portOf(machineID), device: fmt.Sprintf("enp%ds0", 7+slot), mtu: privateMTU,
		mac: link.MAC, address: link.IP, gateway: gateway, source: gateway,
		routes: []netip.Prefix{link.Range},
	}
}

// plug leaves the machine's end at Ethernet's MTU, which is too large for a private network.
func (c cable) plug(machine namespace) error {
	err := c.router.ip(`link add %[1]s mtu %[2]d type veth peer name %[3]s address %[4]s mtu %[9]d netns %[5]s
		address add %[6]s/32 dev %[1]s
		link set %[1]s up
		route add %[7]s/32 dev %[1]s src %[8]s`, c.port, c.mtu, c.device, c.mac, machine, c.gateway, c.address, c.source, publicMTU)
	if err != nil {
		return err
	}
	script := fmt.Sprintf(`address add %[2]s/32 dev %[1]s
		link set %[1]s up
		route add %[3]s/32 dev %[1]s`, c.device, c.address, c.gateway)
	for _, route := range c.routes {
		script += fmt.Sprintf("\nroute add %s via %s dev %s", route, c.gateway, c.device)
	}
	return machine.ip("%s", script)
}

// siteRange6 holds the IPv6 twins of the site's addresses.
var siteRange6 = netip.MustParsePrefix("fd00:20::/64")

func twinOf(private netip.Addr) netip.Addr {
	octets := siteRange6.Addr().As16()
	octets[15] = private.As4()[3]
	return netip.AddrFrom16(octets)
}

// addIPv6 routes a private cable's twin addresses as plug does the others.
func (c cable) addIPv6(machine namespace) error {
	address, gateway := twinOf(c.address), twinOf(c.gateway)
	return errors.Join(
		c.router.set("ipv6/conf/all/forwarding", "1"),
		c.router.set("ipv6/conf/"+c.port+"/accept_dad", "0"),
		c.router.set("ipv6/conf/"+c.port+"/disable_ipv6", "0"),
		c.router.ip("address add %[2]s/128 dev %[1]s\nroute add %[3]s/128 dev %[1]s", c.port, gateway, address),
		machine.set("ipv6/conf/"+c.device+"/accept_dad", "0"),
		machine.set("ipv6/conf/"+c.device+"/disable_ipv6", "0"),
		machine.set("ipv6/conf/default/disable_ipv6", "0"), // for the pods' bridge
		machine.ip(`address add %[2]s/128 dev %[1]s
			route add %[3]s/128 dev %[1]s
			route add ::/0 via %[3]s dev %[1]s`, c.device, address, gateway))
}

// unplug frees the address at once; a deleted namespace lets go of it only later.
func (c cable) unplug() error { return c.router.ip("link delete %s", c.port) }
