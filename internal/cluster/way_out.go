package cluster

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
)

// Export is the last time that an owner took the cluster's secrets.
type Export struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
	// Machines stands for those that the archive has the way to.
	Machines string `json:"machines"`
}

// Disclosed is a kind of secret that k3yard hands out and cannot take back.
type Disclosed string

// The kinds.
const (
	DisclosedKeys      Disclosed = "keys"
	DisclosedPasswords Disclosed = "passwords"
)

// Disclosure is the last time that one person got one kind.
type Disclosure struct {
	What   Disclosed `json:"what"`
	UserID string    `json:"userID"`
	At     time.Time `json:"at"`
}

// Disclose notes who has got a secret, for the day that they leave.
func (c *Cluster) Disclose(what Disclosed, userID string, at time.Time) {
	if userID != "" {
		c.Disclosures = slices.DeleteFunc(c.Disclosures, func(d Disclosure) bool { return d.What == what && d.UserID == userID })
		c.Disclosures = append(c.Disclosures, Disclosure{What: what, UserID: userID, At: at})
	}
}

// Detachment is what k3yard remembers of a cluster that runs on without it. It holds no secret.
type Detachment struct {
	ID          string       `json:"id"`
	Name        string       `json:"name"`
	Team        string       `json:"team"`
	Account     string       `json:"account"`
	TokenMarks  []string     `json:"tokenMarks,omitempty"`
	Disclosures []Disclosure `json:"disclosures,omitempty"`
}

// MachinesDigest changes with the way to any machine but the autoscaler's, which come and go.
func (c *Cluster) MachinesDigest() string {
	nodes := slices.DeleteFunc(slices.Clone(c.Nodes), func(n Node) bool { return n.Autoscaled })
	if c.NAT != nil {
		nodes = append(nodes, *c.NAT)
	}
	sum := sha256.New()
	for _, n := range nodes {
		fmt.Fprintln(sum, n.Name, n.MachineID, n.Reach(), n.PrivateIP, n.HostKeys, n.Reached(Started))
	}
	fmt.Fprintln(sum, c.Endpoint())
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

// Exported reports whether the last export leads to the machines as they are.
func (c *Cluster) Exported() bool { return c.Export != nil && c.Export.Machines == c.MachinesDigest() }

// DetachObstacle says why k3yard must not let go now, whether or not there is an export. It is empty if it may.
func (c *Cluster) DetachObstacle() string {
	name := c.Name()
	switch {
	case c.Deletion != nil:
		return name + " is being deleted."
	case c.Spec.Protected():
		return name + " is protected. Set protect to false in its spec first."
	case c.SettledGeneration == 0:
		return name + " has never been Ready. Wait for that, or delete it."
	case c.Restore != nil:
		return name + " is being restored. Let that end first."
	case len(c.Route) > 0 || slices.ContainsFunc(c.Nodes, func(n Node) bool { return !n.Autoscaled && n.Release != "" && n.Release.Compare(c.Version) < 0 }):
		return name + " is being upgraded. Let that end first."
	case c.NAT != nil && (c.NAT.Discarded || !c.NAT.Reached(Installed)):
		return "The NAT machine of " + name + " is being replaced. Let that end first."
	}
	if i := slices.IndexFunc(c.Nodes, Node.halfChanged); i >= 0 {
		return "k3yard is adding, removing, restarting or repairing " + c.Nodes[i].Name + ". Let that end first."
	}
	if !c.Paused && (c.Busy || c.SettledGeneration != c.Generation) {
		return "k3yard is at work on " + name + ". Let that end, or cancel it."
	}
	return ""
}

// halfChanged is true of a node that would be left cordoned, half installed or half out of etcd.
func (n Node) halfChanged() bool {
	return n.Leaving() || n.Rejoining || n.Visit != nil && n.Visit.Stage != Booked || !n.Autoscaled && !n.Reached(Joined) ||
		n.Ailment != nil && n.Ailment.Reset && n.Ailment.ResetAt.IsZero()
}
