package checks

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

const (
	// APIAddress is where k3yard reaches the Kubernetes API, as seen from a server.
	APIAddress = "127.0.0.1:6443"

	etcdClientPort = 2379
	etcdPeerPort   = 2380
	kubeletPort    = 10250

	forwarding    check = "SSH forwarding"
	forwardingFix       = "Set \"AllowTcpForwarding yes\" in /etc/ssh/sshd_config, take out any DisableForwarding or PermitOpen, and reload sshd. " +
		"See that the key is not restricted in authorized_keys."
)

// outcome is what became of a connection that an SSH server was asked to open.
type outcome int

const (
	// open also covers a port at which nothing listens yet: its refusal has come back.
	open outcome = iota
	blocked
	prohibited
	// unknown says that the SSH connection itself broke.
	unknown
)

func outcomeOf(err error) outcome {
	refusal, answered := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil:
		return open
	case answered && refusal.Reason != ssh.ConnectionFailed:
		return prohibited
	case answered && strings.Contains(strings.ToLower(refusal.Message), "connection refused"):
		return open
	case answered || errors.Is(err, context.DeadlineExceeded):
		return blocked
	}
	return unknown
}

// Forwarding judges an attempt to reach APIAddress.
func Forwarding(err error) inventory.Finding {
	switch outcomeOf(err) {
	case open:
		return forwarding.passed("sshd forwards connections, which is how k3yard reaches the Kubernetes API.")
	case prohibited:
		return forwarding.failed(forwardingFix, "sshd does not forward connections, and k3yard reaches the Kubernetes API that way.")
	}
	return forwarding.failed("See that sshd allows forwarding, and that no firewall rule drops traffic on the loopback interface.",
		"sshd could not forward a connection to %s: %s.", APIAddress, cause(err))
}

func cause(err error) string {
	if refusal, answered := errors.AsType[*ssh.OpenChannelError](err); answered {
		return Printable(refusal.Message)
	} else if errors.Is(err, context.DeadlineExceeded) {
		return "no answer"
	}
	return clause(err)
}

// End is a node at one end of a path.
type End struct {
	Host         string
	Role         cluster.Role
	Address      netip.Addr
	Distribution cluster.Distribution
}

// Probe is one connection that a node has to be able to make, and how the attempt ended.
type Probe struct {
	From, To End
	Port     uint16
	Err      error
}

// Probes lists what has to be open between two nodes, in both directions.
func Probes(a, b End) []Probe { return append(oneWay(a, b), oneWay(b, a)...) }

func oneWay(from, to End) []Probe {
	var ports []uint16
	if to.Role == cluster.RoleControlPlane {
		if from.Role == cluster.RoleControlPlane {
			ports = append(ports, etcdClientPort, etcdPeerPort)
		}
		ports = slices.Compact(append(ports, cluster.APIPort, uint16(to.Distribution.JoinPort()))) //nolint:gosec // It is a port.
	}
	var probes []Probe
	for _, port := range append(ports, kubeletPort) {
		probes = append(probes, Probe{From: from, To: to, Port: port})
	}
	return probes
}

func pathTo(peer End) check { return check("Path to " + peer.Host) }

// PathNotTried stands for a peer that may be down, and about to be replaced by this very host.
func PathNotTried(peer End) inventory.Finding {
	return pathTo(peer).warned("Check "+peer.Host+".", "The path was not tried, because k3yard cannot sign in to %s or knows no node address of it.", peer.Host)
}

// Path judges the probes between a host and its peer.
func Path(peer End, probes []Probe) inventory.Finding {
	var faults []string
	for _, towardsPeer := range []bool{true, false} {
		var first Probe
		var ports []string
		for _, probe := range probes {
			if (probe.To == peer) == towardsPeer && outcomeOf(probe.Err) == blocked {
				if ports = append(ports, strconv.Itoa(int(probe.Port))); len(ports) == 1 {
					first = probe
				}
			}
		}
		if len(ports) > 0 {
			faults = append(faults, fmt.Sprintf("%s cannot reach %s at %s on TCP %s (%s).",
				first.From.Host, first.To.Host, first.To.Address, cluster.All(ports), cause(first.Err)))
		}
	}
	if len(faults) > 0 {
		needed := "TCP 6443, 2379, 2380 and 10250 and on UDP 8472"
		if peer.Distribution == cluster.RKE2 {
			needed = "TCP 6443, 9345, 2379, 2380 and 10250, on UDP 8472 (4789 with Flannel or Calico) and with Calico on TCP 5473"
		}
		return pathTo(peer).failed("Let the nodes reach each other on "+needed+", in their own firewalls and in any between them. "+
			"If they share another network, give each host its private address there.", "%s", strings.Join(faults, " "))
	}
	for _, probe := range probes {
		if outcomeOf(probe.Err) != open {
			return pathTo(peer).warned("On "+probe.From.Host+": "+forwardingFix, "The path from %s could not be tried: %s.", probe.From.Host, cause(probe.Err))
		}
	}
	return pathTo(peer).passed("The TCP ports that %s needs are open to and from %s at %s. UDP is not tried.", peer.Distribution.Title(), peer.Host, peer.Address)
}
