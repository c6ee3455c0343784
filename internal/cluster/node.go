package cluster

import (
	"net/netip"
	"slices"
	"time"
)

// Milestone is the last thing that k3yard has finished doing to a node.
type Milestone string

// The milestones, in order.
const (
	// Planned: the name and first host key are stored; a machine may or may not exist.
	Planned Milestone = "planned"
	// Secured: the machine answers with a host key that never was in its user data. On Windows, it has restarted with the Containers feature.
	Secured Milestone = "secured"
	// Installed: k3s is there and the private interface is up.
	Installed Milestone = "installed"
	// Configured: the machine may hold cluster secrets, and k3s may have run.
	Configured Milestone = "configured"
	// Started: k3s has come up.
	Started Milestone = "started"
	// Joined: Kubernetes has shown the node Ready.
	Joined Milestone = "joined"
)

var milestones = []Milestone{Planned, Secured, Installed, Configured, Started, Joined}

// NodePhase is a node's state as people see it.
type NodePhase string

// The node phases.
const (
	NodePending    NodePhase = "Pending"
	NodeBooting    NodePhase = "Booting"
	NodeInstalling NodePhase = "Installing"
	NodeJoining    NodePhase = "Joining"
	NodeReady      NodePhase = "Ready"
	NodeNotReady   NodePhase = "NotReady"
	NodeUnknown    NodePhase = "Unknown"
	NodeMissing    NodePhase = "Missing"
	NodeBlocked    NodePhase = "Blocked"
	NodeDraining   NodePhase = "Draining"
	NodeUpdating   NodePhase = "Updating"
	NodeDeleting   NodePhase = "Deleting"
)

// Choice is a server type in a location.
type Choice struct {
	ServerType string `json:"serverType"`
	Location   string `json:"location"`
}

// Node is the record of one machine. It is stored before the machine is ordered.
type Node struct {
	Name string `json:"name"`
	Pool string `json:"pool"`
	Role Role   `json:"role"`
	// Wanted is the first choice. Choice is what was ordered, and equal to it until then.
	Wanted Choice `json:"wanted"`
	Choice
	// FellBack says that the first choice could not be had.
	FellBack bool   `json:"fellBack,omitempty"`
	Image    string `json:"image"`
	// DiskGB is zero where the type fixes it.
	DiskGB int `json:"diskGB,omitempty"`
	// PlacementGroup is empty if the project had none to spare.
	PlacementGroup string `json:"placementGroup,omitempty"`

	// Autoscaled says that the autoscaler made the machine, and may delete it at any time.
	Autoscaled bool `json:"autoscaled,omitempty"`

	// Host names the machine if it is lent from an inventory, and Address is how people reach it.
	Host    string `json:"host,omitempty"`
	Address string `json:"address,omitempty"`
	Arch    Arch   `json:"arch,omitempty"`
	// BehindBastion says that people may have no direct way to Address.
	BehindBastion bool `json:"behindBastion,omitempty"`

	MachineID  string     `json:"machineID,omitempty"`
	PublicIP   netip.Addr `json:"publicIP,omitzero"`
	PrivateIP  netip.Addr `json:"privateIP,omitzero"`
	PrivateMAC string     `json:"privateMAC,omitempty"`
	// SecondIP is the private address of the other family, in a dual-stack cluster.
	SecondIP netip.Addr `json:"secondIP,omitzero"`
	// PodRanges are where its pods take their addresses from, one for each family.
	PodRanges []string `json:"podRanges,omitempty"`
	// HostKeys are the keys that the machine may present: two while it changes over. A host's are in its inventory.
	HostKeys []string `json:"hostKeys"`

	// KeysDigest stands for the SSH keys that the machine has been given.
	KeysDigest string `json:"keysDigest,omitempty"`

	// Provided stands for the packages, modules and services that it has been given, and RanBefore for the commands that it has run ahead of k3s.
	Provided  string `json:"provided,omitempty"`
	RanBefore string `json:"ranBefore,omitempty"`
	// OwesAfter says that the commands that follow k3s's first start have still to succeed.
	OwesAfter bool `json:"owesAfter,omitempty"`

	Milestone Milestone `json:"milestone"`
	JoinedAt  time.Time `json:"joinedAt,omitzero"`
	// Rejoining marks a server whose etcd data a restore has outdated. It is wiped, and joins as if new.
	Rejoining bool `json:"rejoining,omitempty"`
	// Release and Setup are what k3s there was last given.
	Release Version `json:"release,omitempty"`
	Setup   Setup   `json:"setup,omitzero"`
	// RestartedAt is when a visit last restarted k3s.
	RestartedAt time.Time `json:"restartedAt,omitzero"`
	// RebootBookedAt keeps unasked reboots to one try in each window.
	RebootBookedAt time.Time `json:"rebootBookedAt,omitzero"`

	Visit     *Visit     `json:"visit,omitempty"`
	Departure *Departure `json:"departure,omitempty"`
	// Discarded marks a node whose machine is to go now.
	Discarded bool `json:"discarded,omitempty"`
	// Gone says that a look-up by id has shown the machine no longer to exist.
	Gone bool `json:"gone,omitempty"`
	// Succeeded says that a successor has taken the place of this leaving node.
	Succeeded bool `json:"succeeded,omitempty"`
	// Replaces counts the machines in a row before this one that failed.
	Replaces int `json:"replaces,omitempty"`

	// Anchor is the location of the cloud volumes that its pods use. A successor takes it over.
	Anchor string `json:"anchor,omitempty"`
	// LocalVolumes names the claims whose data is on the machine's disk, as namespace/name.
	LocalVolumes []string `json:"localVolumes,omitempty"`
	Cordoned     bool     `json:"cordoned,omitempty"`
	Checkup      Checkup  `json:"checkup,omitzero"`
	Ailment      *Ailment `json:"ailment,omitempty"`

	Phase NodePhase `json:"phase"`
	// Version is what the node's kubelet last reported.
	Version string `json:"version,omitempty"`
}

// Reach is the name or address by which people reach the machine. It is empty until that is known.
func (n *Node) Reach() string {
	if n.Address == "" && n.PublicIP.IsValid() {
		return n.PublicIP.String()
	}
	return n.Address
}

// Reached reports whether the node is at or past a milestone.
func (n *Node) Reached(m Milestone) bool { return n.Milestone.Rank() >= m.Rank() }

// Advance moves the node on to a milestone, and never back.
func (n *Node) Advance(m Milestone) {
	if !n.Reached(m) {
		n.Milestone = m
	}
}

// Rank is the milestone's place in the order, from zero.
func (m Milestone) Rank() int { return max(0, slices.Index(milestones, m)) }
