package cluster

import (
	"net/netip"
	"slices"
	"time"
)

// APIPort is where k3s listens.
const APIPort = 6443

// Cluster is the stored record of one cluster: what was asked for, what k3yard
// has done about it, and how things stand. It holds no secret.
type Cluster struct {
	// ID is the value of the label that marks the cluster's cloud resources.
	ID         string    `json:"id"`
	Spec       Spec      `json:"spec"`
	Generation int64     `json:"generation"`
	CreatedBy  string    `json:"createdBy"`
	CreatedAt  time.Time `json:"createdAt"`
	// OwnerID is the person or team token whose cluster this is. It is empty once it has passed to the team.
	OwnerID string `json:"ownerID,omitempty"`
	// TokenID is the API token that made it, if one did.
	TokenID string `json:"tokenID,omitempty"`
	// KeyOwners gives, for each of the spec's SSH keys, the id of whoever added it.
	KeyOwners map[string]string `json:"keyOwners,omitempty"`
	Expiry    Expiry            `json:"expiry,omitzero"`
	// Version is the release that every node runs, or is being brought to.
	Version Version `json:"version"`
	// Route holds the releases that an upgrade has still to go through after Version.
	Route []Version `json:"route,omitempty"`
	// PatchSoughtAt is when the channel was last asked for a patch release.
	PatchSoughtAt time.Time `json:"patchSoughtAt,omitzero"`

	// Unreviewed marks a record from a backup, which may be behind the cluster. Nothing is done or decided by it.
	Unreviewed bool `json:"unreviewed,omitempty"`
	// Paused makes the engine only observe.
	Paused bool `json:"paused,omitempty"`
	// PausedByOwner says that an owner or an admin asked for the pause. Only theirs holds the expiry.
	PausedByOwner bool      `json:"pausedByOwner,omitempty"`
	Deletion      *Deletion `json:"deletion,omitempty"`
	// Retries counts the times that a person asked to try again. Each lifts every block.
	Retries int `json:"retries,omitempty"`

	// Founder is the only node that is ever told to initialise the cluster.
	Founder string `json:"founder,omitempty"`
	// Founded is set once the founder has come up. Only then may others join.
	Founded bool `json:"founded,omitempty"`
	// Home is where the first server stood. Load balancers for Services go there.
	Home string `json:"home,omitempty"`
	// NetworkID and Zone are those of the private network, where the provider makes one.
	NetworkID string `json:"networkID,omitempty"`
	Zone      string `json:"zone,omitempty"`
	// SettledGeneration is the last generation that was seen Ready.
	SettledGeneration int64 `json:"settledGeneration,omitempty"`
	// Busy is set from the start of an operation until nothing is left to do.
	Busy bool `json:"busy,omitempty"`

	Snapshots []Snapshot `json:"snapshots,omitempty"`
	// SnapshotSerial numbers the snapshots.
	SnapshotSerial int `json:"snapshotSerial,omitempty"`
	// Safeguard is the id of the snapshot that the change under way waits for.
	Safeguard string   `json:"safeguard,omitempty"`
	Restore   *Restore `json:"restore,omitempty"`
	// Uninstalls names the add-ons that an edit switched off, until their charts are gone.
	Uninstalls []string `json:"uninstalls,omitempty"`

	Nodes []Node `json:"nodes,omitempty"`
	// NAT is the machine behind which private nodes stand.
	NAT *Node `json:"nat,omitempty"`
	// NATRoute is the gateway of the default route that k3yard has added to the network, or is about to.
	NATRoute netip.Addr `json:"natRoute,omitzero"`
	// Balancers are the API's, and Ingress holds those that the cloud controller has made for the ingress.
	Balancers []Balancer `json:"balancers,omitempty"`
	Ingress   []Balancer `json:"ingress,omitempty"`
	// Secrets are the revisions of those that the spec names.
	Secrets SecretRevisions `json:"secrets,omitempty"`
	// RetiredNames are those of former nodes. Only a host gets one again, once its old Node is gone.
	RetiredNames []string `json:"retiredNames,omitempty"`
	// ServiceUIDs identify the load balancers that the cloud controller made.
	ServiceUIDs []string `json:"serviceUIDs,omitempty"`
	// AddressIDs are the public addresses that were ordered with the machines.
	AddressIDs []string `json:"addressIDs,omitempty"`
	// Grants are the direct kubeconfigs that have been issued.
	Grants []Grant `json:"grants,omitempty"`
	// TokenMarks stand for the cloud tokens that were last seen inside the cluster.
	TokenMarks  []string     `json:"tokenMarks,omitempty"`
	Export      *Export      `json:"export,omitempty"`
	Disclosures []Disclosure `json:"disclosures,omitempty"`

	RancherServer RancherServer     `json:"rancherServer,omitzero"`
	Registration  *Registration     `json:"registration,omitempty"`
	LeftInRancher []RancherLeftover `json:"leftInRancher,omitempty"`

	Status Status `json:"status"`
}

// VolumeChoice says what happens to a cluster's volumes when it is deleted.
type VolumeChoice string

// The choices.
const (
	KeepVolumes   VolumeChoice = "keep"
	DeleteVolumes VolumeChoice = "delete"
)

// Deletion is a person's request to delete the cluster.
type Deletion struct {
	Volumes VolumeChoice `json:"volumes"`
	By      string       `json:"by"`
	// Expired says that the cluster's lifetime is over, so that a member can no longer halt this.
	Expired bool `json:"expired,omitempty"`
	// Recounted is set once the project was listed afresh with every machine
	// gone, so that nothing inside the cluster can still add to it.
	Recounted bool `json:"recounted,omitempty"`
	// Leaving is empty until k3yard has tried to take the Nodes out of an external control plane.
	Leaving Leaving `json:"leaving,omitempty"`
}

// Leaving is how workers left an external control plane.
type Leaving string

// The ways.
const (
	LeftCleanly Leaving = "removed"
	LeftBehind  Leaving = "left-behind"
)

// Grant records one direct kubeconfig.
type Grant struct {
	ID string `json:"id"`
	// User is the name in the certificate.
	User string `json:"user"`
	// UserID and TokenID say whose it is, and HolderName what they were called.
	UserID     string    `json:"userID,omitempty"`
	TokenID    string    `json:"tokenID,omitempty"`
	HolderName string    `json:"holderName,omitempty"`
	Issued     time.Time `json:"issued"`
	Expires    time.Time `json:"expires"`
}

// Name is the cluster's name.
func (c *Cluster) Name() string { return c.Spec.Name }

// Node finds a node, or the NAT machine, by name. It returns nil if there is none.
func (c *Cluster) Node(name string) *Node {
	if c.NAT != nil && c.NAT.Name == name {
		return c.NAT
	}
	if i := slices.IndexFunc(c.Nodes, func(n Node) bool { return n.Name == name }); i >= 0 {
		return &c.Nodes[i]
	}
	return nil
}

// Forget drops a node whose machine is gone.
func (c *Cluster) Forget(name string) {
	same := func(other string) bool { return other == name }
	// The autoscaler's names are random and without end, and the cloud controller removes their Nodes.
	if n := c.Node(name); n == nil || !n.Autoscaled {
		c.RetiredNames = append(c.RetiredNames, name)
	}
	c.Nodes = slices.DeleteFunc(c.Nodes, func(n Node) bool { return same(n.Name) })
	if c.NAT != nil && same(c.NAT.Name) {
		c.NAT = nil
	}
	// A host can come back under its name, and must then inherit nothing.
	if c.Restore != nil {
		c.Restore.Abandoned, c.Restore.Stopped = slices.DeleteFunc(c.Restore.Abandoned, same), slices.DeleteFunc(c.Restore.Stopped, same)
	}
	if !c.Founded && same(c.Founder) {
		c.Founder = ""
	}
}

// MayStart holds the rules that guard etcd: only the founder starts in a cluster that is
// not founded, nobody during a restore, and servers join one at a time while none restarts.
func (c *Cluster) MayStart(n *Node) bool {
	if !c.Founded {
		return n.Name == c.Founder
	}
	return !c.Restore.Underway() && (n.Role == RoleWorker || !slices.ContainsFunc(c.Servers(), func(other Node) bool {
		return other.Name != n.Name && (other.Milestone == Configured || other.Visit.Begun())
	}))
}

// Members lists the nodes of a pool that are not on their way out.
func (c *Cluster) Members(pool string) []Node {
	var members []Node
	for _, node := range c.Nodes {
		if node.Pool == pool && !node.Leaving() {
			members = append(members, node)
		}
	}
	return members
}

// Servers lists the control-plane nodes whose machines are not being deleted.
func (c *Cluster) Servers() []Node {
	var servers []Node
	for i := range c.Nodes {
		if c.Nodes[i].isServer() {
			servers = append(servers, c.Nodes[i])
		}
	}
	return servers
}

func (n *Node) isServer() bool {
	return n.Role == RoleControlPlane && !n.Discarded
}

// RunningServers lists the control-plane nodes on which k3s has come up, those that stay first.
func (c *Cluster) RunningServers() []Node {
	var staying, leaving []Node
	for _, n := range c.Servers() {
		switch {
		case !n.Reached(Started):
		case n.Leaving() || n.Gone:
			leaving = append(leaving, n)
		default:
			staying = append(staying, n)
		}
	}
	return append(staying, leaving...)
}

// Target is the release that the cluster will run once any upgrade has ended.
func (c *Cluster) Target() Version {
	if len(c.Route) > 0 {
		return c.Route[len(c.Route)-1]
	}
	return c.Version
}

// Replaceable reports whether a node's machine can be thrown away at once, without a
// drain: it must hold no data, and must not be an etcd member that others count on.
func (c *Cluster) Replaceable(n *Node) bool {
	switch {
	case c.Deletion != nil || n.Discarded || n.MachineID == "" || n.Autoscaled:
		return false
	case n.Role == RoleWorker:
		return !n.Reached(Joined)
	}
	return !n.HasRun() || !c.Founded
}

// AddGrant records a kubeconfig. Past a hundred for one person, those that
// expire first are dropped: the binding lasts until the latest does.
func (c *Cluster) AddGrant(grant Grant) {
	const keptEach = 100
	c.Grants = append(c.Grants, grant)
	own := slices.DeleteFunc(slices.Clone(c.Grants), func(g Grant) bool { return g.User != grant.User })
	if len(own) > keptEach {
		first := slices.MinFunc(own, func(a, b Grant) int { return a.Expires.Compare(b.Expires) })
		c.Grants = slices.DeleteFunc(c.Grants, func(g Grant) bool { return g.ID == first.ID })
	}
}

// Grantees lists the people who hold a direct kubeconfig that has not expired.
func (c *Cluster) Grantees(now time.Time) []string {
	var users []string
	for _, grant := range c.Grants {
		if grant.Expires.After(now) {
			users = append(users, grant.User)
		}
	}
	slices.Sort(users)
	return slices.Compact(users)
}

// Farewell is what remains to be said of a deleted cluster.
type Farewell struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Team      string     `json:"team"`
	Account   string     `json:"account"`
	DeletedBy string     `json:"deletedBy"`
	DeletedAt time.Time  `json:"deletedAt"`
	Left      []Leftover `json:"left,omitempty"`
	// Detached says that it was not deleted, and runs on without k3yard.
	Detached bool `json:"detached,omitempty"`
}

// Leftover is a resource that deleting leaves in place, on purpose.
type Leftover struct {
	Resource string `json:"resource"`
	Name     string `json:"name"`
	Reason   string `json:"reason"`
}
