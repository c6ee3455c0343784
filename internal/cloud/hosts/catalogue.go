package hosts

import (
	"context"
	"errors"
	"fmt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

// Catalogue offers every host that is more than a bastion, as its last checks found it.
func (p *Provider) Catalogue(context.Context) (*cluster.Catalogue, error) {
	all, hostsErr := p.store.Hosts(p.account)
	clusters, clustersErr := p.store.Clusters()
	if err := errors.Join(hostsErr, clustersErr); err != nil {
		return nil, err
	}
	catalogue := &cluster.Catalogue{}
	for _, h := range all {
		if !h.BastionOnly {
			catalogue.Hosts = append(catalogue.Hosts, offer(h, clusters))
		}
	}
	return catalogue, nil
}

func offer(h *inventory.Host, clusters []*cluster.Cluster) cluster.HostOffer {
	facts := h.Report.Facts
	return cluster.HostOffer{
		Name: h.Name, Address: h.Address, Hostname: facts.Hostname, Arch: facts.Arch, Cores: facts.Cores, MemoryGB: facts.MemoryGB,
		CgroupV1: facts.CgroupV1, IPv4: facts.IPv4, IPv6: facts.IPv6, Holder: h.Holder(clusters), Unfit: unfit(h),
	}
}

func unfit(h *inventory.Host) string {
	switch h.State() {
	case inventory.StateUnchecked:
		return h.Name + " has not been checked yet. An admin has to check it in the account's list of hosts."
	case inventory.StateUnconfirmed:
		return "The host key of " + h.Name + " is not trusted yet. An admin has to confirm its fingerprint in the account's list of hosts."
	case inventory.StateKeyChanged:
		return h.Name + " presents another host key than the trusted one. An admin has to find out why, and can confirm the new key in the account's list of hosts."
	case inventory.StateNotCleaned:
		return h.Name + " is not cleaned: a cluster gave it up without uninstalling " + h.Unclean.Distribution.Title() + ". An admin has to clean it in the account's list of hosts."
	case inventory.StateFailed:
		failures := h.Report.Failures()
		text := fmt.Sprintf("%s failed the check %q. %s %s", h.Name, failures[0].Check, failures[0].Detail, failures[0].Fix)
		if len(failures) > 1 {
			text += fmt.Sprintf(" It also failed %s.", cluster.All(checkNames(failures[1:])))
		}
		return text
	}
	return ""
}

func checkNames(findings []inventory.Finding) []string {
	var names []string
	for _, f := range findings {
		names = append(names, fmt.Sprintf("%q", f.Check))
	}
	return names
}
