package views

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

// Host is a machine of an account, without its secret.
type Host struct {
	inventory.Host
	// Cluster and Node are empty where the person may not know them.
	Cluster, Node      string
	Reserved, Checking bool
}

// HostsURL is the address of an account's list of hosts.
func HostsURL(account string) string { return "/accounts/" + account + "/hosts" }

// HostURL is the address of a host's page.
func HostURL(account, host string) string { return HostsURL(account) + "/" + host }

func (h Host) url() string { return HostURL(h.Account, h.Name) }

type hostStatus struct {
	look look
	word string
}

var hostStatuses = map[inventory.State]hostStatus{
	inventory.StateUnchecked:   {lookIdle, "Not checked"},
	inventory.StateUnconfirmed: {look{"warn", iconLock}, "Key to confirm"},
	inventory.StateKeyChanged:  {look{"bad", iconLock}, "Key changed"},
	inventory.StateFailed:      {lookBad, "Check failed"},
	inventory.StateFree:        {lookGood, "Free"},
	inventory.StateInUse:       {look{"busy", iconCluster}, "In use"},
	inventory.StateNotCleaned:  {lookWarn, "Not cleaned"},
	inventory.StateBastion:     {look{"idle", iconBalancer}, "Bastion"},
}

func (h Host) status() hostStatus {
	switch state := h.State(); {
	case h.Checking:
		return hostStatus{lookBusy, "Checking"}
	case h.Reserved && state == inventory.StateFree:
		return hostStatus{look{"busy", iconCluster}, "Reserved"}
	default:
		return hostStatuses[state]
	}
}

// remark names the checks that did not pass.
func (h Host) remark() string {
	if h.Presented != "" {
		return ""
	}
	var failed, warned []string
	for _, f := range h.Report.Findings {
		switch f.Verdict {
		case inventory.Failed:
			failed = append(failed, f.Check)
		case inventory.Warned:
			warned = append(warned, f.Check)
		case inventory.Passed:
		}
	}
	switch {
	case len(failed) > 0:
		return "Failed: " + strings.Join(failed, ", ")
	case len(warned) > 0:
		return "Warning: " + strings.Join(warned, ", ")
	}
	return ""
}

func (h Host) login() string { return h.User + "@" + either(h.Port == 22, h.Address, h.Endpoint()) }

func (h Host) way() string {
	return "by " + string(h.SignIn) + either(h.Bastion == "", "", ", through "+h.Bastion)
}

func (h Host) cores() string {
	return either(h.Report.Facts.Cores == 0, "–", fmt.Sprint(h.Report.Facts.Cores))
}

func (h Host) memory() string {
	return either(h.Report.Facts.MemoryGB == 0, "–", fmt.Sprintf("%.1f GB", h.Report.Facts.MemoryGB))
}

func (h Host) privateAddresses() string { return joinAddresses(h.Private...) }

func joinAddresses(addresses ...netip.Addr) string {
	var texts []string
	for _, address := range addresses {
		if address.IsValid() {
			texts = append(texts, address.String())
		}
	}
	return strings.Join(texts, ", ")
}

// keyCommand prints, on the host, the fingerprint of its key of the kind that it presented.
func (h Host) keyCommand() string { return "ssh-keygen -lf " + inventory.KeyFile(h.Presented) }

var verdictOrder = []inventory.Verdict{inventory.Failed, inventory.Warned, inventory.Passed}

// findings puts first what needs doing.
func (h Host) findings() []inventory.Finding {
	return slices.SortedStableFunc(slices.Values(h.Report.Findings), func(a, b inventory.Finding) int {
		return cmp.Compare(slices.Index(verdictOrder, a.Verdict), slices.Index(verdictOrder, b.Verdict))
	})
}

var verdictStatuses = map[inventory.Verdict]hostStatus{
	inventory.Passed: {lookGood, "Passed"},
	inventory.Warned: {lookWarn, "Warning"},
	inventory.Failed: {lookBad, "Failed"},
}

// HostTable is an account's hosts, and what of them is asked for.
type HostTable struct {
	Account Account
	Hosts   []Host
	Filter  Filter
}

func (t HostTable) where(wanted func(Host) bool) []Host {
	return slices.DeleteFunc(slices.Clone(t.Hosts), func(h Host) bool { return !wanted(h) })
}

func (t HostTable) in(state inventory.State) []Host {
	return t.where(func(h Host) bool { return h.State() == state })
}

func (t HostTable) page() listPage[Host] {
	return pageOf(t.Hosts, HostsURL(t.Account.Name), t.Filter, func(h Host) bool {
		return t.Filter.finds(h.Name, h.login(), h.Bastion, h.status().word, h.Cluster)
	})
}

func (t HostTable) checking() int { return len(t.where(func(h Host) bool { return h.Checking })) }

func (t HostTable) summary() string {
	free := t.where(func(h Host) bool { return h.State() == inventory.StateFree && !h.Reserved })
	return fmt.Sprintf("%s · %d free · %d in use", cluster.Count(len(t.Hosts), "host"), len(free), len(t.in(inventory.StateInUse)))
}

func (t HostTable) keyCommands() []string {
	var commands []string
	for _, h := range t.in(inventory.StateUnconfirmed) {
		commands = append(commands, h.keyCommand())
	}
	slices.Sort(commands)
	return slices.Compact(commands)
}
