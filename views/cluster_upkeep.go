package views

import (
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// NodeURL is the address of a node's page, or of something below it.
func NodeURL(clusterName, node string, below ...string) string {
	return ClusterURL(clusterName, slices.Concat([]string{"nodes", node}, below)...)
}

// RenewalURL is where a cluster's certificates are renewed.
func RenewalURL(name string) string { return ClusterURL(name, "certificates", "renew") }

// remedy is where a warning can be seen to. It has no path if the reader has nowhere to go.
func (c Cluster) remedy(topic cluster.Topic) link {
	switch {
	case topic == cluster.AboutBackups:
		return link{"See the backups", ClusterURL(c.Name(), "backups")}
	case topic == cluster.AboutRepair, topic == cluster.AboutReboots, topic == cluster.AboutAccess, topic == cluster.AboutImages:
		return link{"See the nodes", ClusterURL(c.Name(), "nodes")}
	case topic == cluster.AboutAddons:
		return link{"See the add-ons", ClusterURL(c.Name(), "addons")}
	case !c.MayChange:
		return link{}
	}
	return map[cluster.Topic]link{
		cluster.AboutCertificates: {"Renew now", RenewalURL(c.Name())},
		cluster.AboutRetirement:   {"Edit the spec", ClusterURL(c.Name(), "edit")},
		cluster.AboutRecovery:     {"Recover", ClusterURL(c.Name(), "recover")},
	}[topic]
}

// offer is the way out that a block names, if it does.
func (c Cluster) offer(block cluster.Block) link {
	if block.Offer == cluster.ForgetHost && c.allows(block.Node, cluster.ForgetNode) {
		return link{"Forget the host", NodeURL(c.Name(), block.Node, string(cluster.ForgetNode))}
	}
	if block.Offer == cluster.RenewToken && c.Spec.External() {
		return link{"Replace the token", SecretsURL(c.Spec.Team, string(c.Spec.ControlPlane.External.TokenSecret))}
	}
	return map[cluster.Remedy]link{
		cluster.ForceDrain:     {"Force the drain", NodeURL(c.Name(), block.Node, string(cluster.ForceNode))},
		cluster.ConfirmVolumes: {"Give up the volumes", NodeURL(c.Name(), block.Node, string(cluster.ConfirmNodeVolumes))},
		cluster.Recover:        {"Recover", ClusterURL(c.Name(), "recover")},
	}[block.Offer]
}

func (c Cluster) unmended() int {
	return len(slices.DeleteFunc(slices.Clone(c.Status.Drift), func(d cluster.Drift) bool { return !d.MendedAt.IsZero() }))
}

// upgraded counts the nodes whose kubelet reports the release under way.
func (c Cluster) upgraded() int {
	count := 0
	for _, node := range c.Nodes {
		if node.Release == c.Version && cluster.Version(node.Version).Kubernetes() == c.Version.Kubernetes() {
			count++
		}
	}
	return count
}

// activity says what is being done to a node, if anything is.
func activity(node cluster.Node) string {
	switch {
	case node.Discarded:
		return either(node.Host == "", "Its machine is being deleted", "Its host is being released")
	case node.Departure != nil:
		return departureText(node.Departure)
	case node.Visit != nil:
		return visitText(node.Visit)
	case node.Rejoining:
		return "Joining again after a restore"
	case node.Ailment != nil && node.Ailment.Reset && node.Host != "":
		return either(node.Ailment.ResetAt.IsZero(), "Its host is about to be rebooted", "Its host was rebooted "+ago(node.Ailment.ResetAt))
	case node.Ailment != nil && node.Ailment.Reset:
		return either(node.Ailment.ResetAt.IsZero(), "Its machine is about to be reset", "Its machine was reset "+ago(node.Ailment.ResetAt))
	}
	return ""
}

func departureText(d *cluster.Departure) string {
	return map[cluster.Cause]string{
		cluster.Surplus:   "Being removed",
		cluster.Outdated:  "Being replaced after an edit",
		cluster.Asked:     "Being replaced on request",
		cluster.Broken:    "Being replaced by repair",
		cluster.Abandoned: "Being replaced after a restore",
	}[d.Cause] + ": " + map[cluster.DepartureStage]string{
		cluster.Queued:   "waiting for its turn",
		cluster.Yielding: "waiting for the other nodes",
		cluster.Draining: either(d.Force, "deleting its pods", "evicting its pods"),
		cluster.Parting:  "leaving the cluster",
	}[d.Stage]
}

func visitText(v *cluster.Visit) string {
	work := "Update"
	switch {
	case v.DrainOnly:
		work = "Drain"
	case v.Reboot:
		work = "Reboot"
	case v.Rotate:
		work = "Renewal"
	}
	if v.Failed {
		return work + either(v.Stage == cluster.Emptying, ": pods are left", ": failed")
	}
	return work + ": " + map[cluster.VisitStage]string{
		cluster.Booked:   "waiting for its turn",
		cluster.Emptying: either(v.Force, "deleting its pods", "evicting its pods"),
		cluster.Cleared:  "about to begin",
		cluster.Working:  either(v.Reboot, "restarting the machine", "restarting "+v.Release.Distribution().Title()),
		cluster.Checking: "waiting until it is healthy",
	}[v.Stage]
}

func date(t time.Time) string { return t.UTC().Format("2 Jan 2006") }
