package inventory

import (
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const oneLevel = "k3yard goes through one bastion at most."

// bastionFault is for text that names no host.
func bastionFault(text string) fault {
	if strings.Contains(text, ",") {
		return "This names several bastions. " + oneLevel
	}
	return splitDestination(text).fault()
}

// findBastion goes by name, and then by address and port. Among hosts that share those, it prefers one that is reached directly.
func findBastion(of *Host, text string, hosts []*Host, direct func(*Host) bool) *Host {
	d := splitDestination(text)
	address, _ := readAddress(d.address)
	port, _ := readPort(d.port)
	if h := named(hosts, slug(d.address)); h != nil && !strings.Contains(d.address, ":") {
		// A host that is named after its address may be behind another port of that address.
		if h.Port == port || d.port == "" && (h != of || h.Address != address) {
			return h
		}
	}
	there := func(h *Host) bool { return address != "" && h.Address == address && h.Port == port }
	if h := first(hosts, func(h *Host) bool { return there(h) && direct(h) }); h != nil {
		return h
	}
	return first(hosts, there)
}

func chainFault(h, bastion *Host) fault {
	switch {
	case h == bastion:
		return "A host cannot be its own bastion."
	case bastion.Bastion != "":
		return fault(fmt.Sprintf("%s is itself behind a bastion. %s", cluster.Quote(bastion.Name), oneLevel))
	}
	return ""
}
