package checks

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/node"
)

const (
	shell      check = "Shell"
	hostName   check = "Host name"
	kubernetes check = "No other Kubernetes"
)

// Observation is one run of Script.
type Observation struct {
	Output string
	Err    error
	// Asked and Answered are when it began and ended, by k3yard's clock.
	Asked, Answered time.Time
	// ArrivedAt is the host's own address at which k3yard's connection came in.
	ArrivedAt netip.Addr
}

// Result is what an observation says of a host.
type Result struct {
	Findings []inventory.Finding
	Facts    inventory.Facts
	// Bare says that the host was seen to have no Kubernetes.
	Bare bool
}

// Examine judges all that can be seen from inside one host.
func Examine(h *inventory.Host, seen Observation) Result {
	const shellFix = "See that the user has an ordinary shell, that its start-up files end, and that sshd forces no command on it."
	s := parseSurvey(seen.Output)
	switch {
	case seen.Err != nil:
		return Result{Findings: []inventory.Finding{shell.failed(shellFix, "The checks could not be run: %s.", cause(seen.Err))}}
	case !strings.HasPrefix(s.end, "complete"):
		return Result{Findings: []inventory.Finding{shell.failed(shellFix, "The checks did not run to their end.")}}
	case s.uid != "0":
		return Result{Findings: []inventory.Finding{shell.failed("Edit the host and give root, or a user whom sudo makes root.", "Commands do not run as root, but as user %q.", Printable(s.uid))}}
	}
	facts := inventory.Facts{Hostname: Printable(s.hostname), System: system(s.osRelease)}
	facts.Cores, _ = strconv.Atoi(s.cores)
	network := parseNetwork(s)
	findings := []inventory.Finding{
		judgeSystemd(s), judgeArchitecture(s, &facts), judgeCgroups(s, &facts), judgeMemory(s, &facts), judgeDisk(s, &facts),
		judgeClock(s, seen), judgePorts(s, h), judgeTools(s), network.judgeAddress(h, seen.ArrivedAt, &facts), network.judgeRoute(), judgeTraces(s, h),
	}
	findings = append(findings, cautions(s)...)
	return Result{Findings: findings, Facts: facts, Bare: s.traces == ""}
}

func system(osRelease string) string {
	for line := range strings.Lines(osRelease) {
		if value, ok := strings.CutPrefix(line, "PRETTY_NAME="); ok {
			return Printable(strings.Trim(strings.TrimSpace(value), `"'`))
		}
	}
	return ""
}

func judgeTraces(s *survey, h *inventory.Host) inventory.Finding {
	owner, _, _ := strings.Cut(s.owner, "\n")
	first, _, _ := strings.Cut(s.traces, "\n")
	product, path, _ := strings.Cut(Printable(first), " ")
	switch {
	case h.Lease != nil && owner == h.Lease.ID && s.witness != "":
		return kubernetes.warned("Replace the node, or take the host out of its cluster.", "The %s of the node %s was uninstalled by hand.", h.Lease.Distribution.Title(), h.Lease.Node)
	case h.Unclean != nil && owner == h.Unclean.ID && s.witness != "":
		return kubernetes.failed("Clean the host, which removes k3yard's own files and no "+h.Unclean.Distribution.Title()+".",
			"The %s of the node %s was uninstalled by hand.", h.Unclean.Distribution.Title(), h.Unclean.Node)
	case s.traces == "":
		return kubernetes.passed("It has no trace of k3s or of another Kubernetes.")
	case h.Lease != nil && owner == h.Lease.ID:
		return kubernetes.passed("It has the %s that k3yard installed for the node %s.", h.Lease.Distribution.Title(), h.Lease.Node)
	case h.Unclean != nil && owner == h.Unclean.ID:
		return kubernetes.failed("Clean the host, which uninstalls that "+h.Unclean.Distribution.Title()+".",
			"It still has the %s of the node %s, which its cluster gave up.", h.Unclean.Distribution.Title(), h.Unclean.Node)
	case owner != "":
		installed := cluster.K3s
		if strings.Contains(s.traces, "\n"+cluster.RKE2.Title()+" ") { // The owner's file counts as a trace of k3s, which comes first.
			installed = cluster.RKE2
		}
		return kubernetes.failed("Release it from the cluster that has it. If there is none any more, "+removal(installed.Title())+" there, and remove /var/lib/k3yard.",
			installed.Reword("It has a k3s that was installed under another name, account or k3yard: %s exists."), path)
	}
	return kubernetes.failed("k3yard never overwrites an installation. If you no longer need it, "+removal(product)+", and see that "+path+" is gone.",
		"It has %s, or data of it: %s exists.", product, path)
}

// cautions are findings that only some hosts have.
func cautions(s *survey) []inventory.Finding {
	const ranges = ", for the cluster's pod range and its service range."
	var findings []inventory.Finding
	if strings.Contains(s.firewall, "firewalld") {
		findings = append(findings, check("Firewall").warned(`Run "firewall-cmd --permanent --zone=trusted --add-source=RANGE" and "firewall-cmd --reload"`+ranges,
			"firewalld is running, and drops the pods' traffic unless it is told not to."))
	} else if strings.Contains(s.firewall, "ufw") {
		findings = append(findings, check("Firewall").warned(`Run "ufw allow from RANGE"`+ranges, "ufw is on, and drops the pods' traffic unless it is told not to."))
	}
	if s.kept != "" {
		findings = append(findings, check("Kept volumes").warned("Move or delete them before another team gets this host: whoever administers its next cluster can read them.",
			"It has the local volumes of a deleted cluster, in %s.", node.KeptVolumesDir))
	}
	return findings
}

func removal(product string) string {
	switch product {
	case "k3s":
		return "run k3s-uninstall.sh or k3s-agent-uninstall.sh"
	case "RKE2":
		return "run rke2-uninstall.sh"
	case "kubeadm":
		return `run "kubeadm reset"`
	case "k0s":
		return `run "k0s stop" and "k0s reset"`
	case "MicroK8s":
		return `run "snap remove microk8s"`
	}
	return "uninstall it"
}

// HostName compares the name that a host's node would get with those of the account's other hosts.
func HostName(h *inventory.Host, all []*inventory.Host) inventory.Finding {
	own := nodeName(h)
	i := slices.IndexFunc(all, func(other *inventory.Host) bool {
		return other.Name != h.Name && !other.BastionOnly && other.Report.Facts.Hostname != "" && nodeName(other) == own
	})
	switch {
	case i >= 0:
		return hostName.warned("Rename one with \"hostnamectl set-hostname\", or give one a nodeName in the cluster's spec.",
			"%s has the same host name, %s, and two nodes of one cluster cannot.", all[i].Name, own)
	case !strings.EqualFold(own, h.Report.Facts.Hostname):
		return hostName.passed("Its host name, %q, does not suit a node, so its node is named %s.", h.Report.Facts.Hostname, own)
	}
	return hostName.passed("No other host of the account is named %s.", own)
}

func nodeName(h *inventory.Host) string {
	return cluster.HostOffer{Name: h.Name, Hostname: h.Report.Facts.Hostname}.NodeName(cluster.Host{})
}
