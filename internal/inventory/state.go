package inventory

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// State is a host in one word.
type State string

// The states.
const (
	StateUnchecked State = "unchecked"
	// StateUnconfirmed waits for a person to confirm the first key.
	StateUnconfirmed State = "unconfirmed"
	// StateKeyChanged says that the host showed another key than the one that was given or confirmed.
	StateKeyChanged State = "key-changed"
	StateFailed     State = "failed"
	StateFree       State = "free"
	StateInUse      State = "in-use"
	StateNotCleaned State = "not-cleaned"
	StateBastion    State = "bastion"
)

// State puts a key that is not trusted first, since nothing else can go on until a person has seen to it.
func (h *Host) State() State {
	switch {
	case h.Presented != "" && (h.HostKey != "" || h.Fingerprint != ""):
		return StateKeyChanged
	case h.Presented != "":
		return StateUnconfirmed
	case h.Lease != nil:
		return StateInUse
	case h.Unclean != nil:
		return StateNotCleaned
	case len(h.Report.Failures()) > 0:
		return StateFailed
	case h.Report.At.IsZero() || h.HostKey == "":
		return StateUnchecked
	case h.BastionOnly:
		return StateBastion
	}
	return StateFree
}

// SameSettings reports whether a check of the one would be a check of the other, their secrets apart.
func (h *Host) SameSettings(other *Host) bool {
	return h.Address == other.Address && h.Port == other.Port && h.User == other.User && slices.Equal(h.Private, other.Private) &&
		h.Bastion == other.Bastion && h.BastionOnly == other.BastionOnly && h.HostKey == other.HostKey && h.Fingerprint == other.Fingerprint
}

// NamedBy reports whether a cluster's spec names the host.
func (h *Host) NamedBy(c *cluster.Cluster) bool {
	if c.Spec.Account != h.Account {
		return false
	}
	_, named := c.Spec.GroupNaming(h.Name)
	return named
}

// NodeIn finds the cluster's node that is, or is to be, on the host.
func (h *Host) NodeIn(c *cluster.Cluster) *cluster.Node {
	i := slices.IndexFunc(c.Nodes, func(n cluster.Node) bool { return n.Host == h.Name })
	if i < 0 || c.Spec.Account != h.Account {
		return nil
	}
	return &c.Nodes[i]
}

// Holder is the id of the cluster that has the host, or else of the first that names it, or else
// of the first that has picked it. Of two that want the same hosts, the older so gets them all.
func (h *Host) Holder(clusters []*cluster.Cluster) string {
	if h.Lease != nil {
		return h.Lease.ClusterID
	}
	picked := func(c *cluster.Cluster) bool { n := h.NodeIn(c); return n != nil && !n.Gone }
	for _, wants := range []func(*cluster.Cluster) bool{h.NamedBy, picked} {
		var oldest *cluster.Cluster
		for _, c := range clusters {
			if wants(c) && (oldest == nil || c.CreatedAt.Before(oldest.CreatedAt)) {
				oldest = c
			}
		}
		if oldest != nil {
			return oldest.ID
		}
	}
	return ""
}
