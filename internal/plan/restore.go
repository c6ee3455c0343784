package plan

import (
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// restoredSettings is no digest, so a node that has it is restarted.
const restoredSettings = "restored"

// AskToRestore starts a restore, in place of any that is under way. Without a snapshot it
// makes the seed, with the data that it has, the only member of etcd.
func AskToRestore(c *cluster.Cluster, asked cluster.Restore, now time.Time) error {
	if err := checkRestore(c, asked); err != nil {
		return err
	}
	restore := &cluster.Restore{Stage: cluster.Saving, Snapshot: asked.Snapshot, Seed: asked.Seed}
	if earlier := c.Restore; earlier.Underway() {
		restore.Committed = earlier.Committed
		reprieveAbandoned(c)
	}
	c.Restore, c.Safeguard = restore, ""
	for _, name := range asked.Abandoned {
		abandon(c, c.Node(name))
	}
	Resume(c, now)
	Begin(c, cluster.Updating, now)
	return nil
}

func checkRestore(c *cluster.Cluster, asked cluster.Restore) error {
	kept := func(name string) bool {
		n := c.Node(name)
		return n != nil && isServer(n) && !n.Discarded && !n.Gone && !slices.Contains(asked.Abandoned, name)
	}
	snapshot := asked.Snapshot
	switch {
	case c.Deletion != nil:
		return errDeleting
	case c.Spec.External():
		return errNotOurs
	case !c.Founded:
		return refusef("The control plane has not come up yet, so there is nothing to restore.")
	case slices.ContainsFunc(asked.Abandoned, func(name string) bool { n := c.Node(name); return n == nil || !isServer(n) }):
		return refusef("Only the cluster's own servers can be given up.")
	case (snapshot.ID == "" || asked.Seed != "") && !kept(asked.Seed):
		return refusef("Name a server that answers, to recover from.")
	case snapshot.ID == "":
		return nil
	case !snapshot.Usable():
		return refusef("Snapshot %s has no copy that could be restored.", snapshot.ID)
	case !snapshot.Stored() && (!kept(snapshot.Node) || asked.Seed != "" && asked.Seed != snapshot.Node):
		return refusef("The only copy of snapshot %s is on %s, which the restore would have to start from.", snapshot.ID, c.ShortName(snapshot.Node))
	}
	return nil
}

// abandon has a server's successor ordered. The machine stays until the seed is up.
func abandon(c *cluster.Cluster, n *cluster.Node) {
	if !slices.Contains(c.Restore.Abandoned, n.Name) && !n.Discarded {
		c.Restore.Abandoned = append(c.Restore.Abandoned, n.Name)
		if at(n, cluster.Queued) {
			n.Departure.Stage = cluster.Yielding
		} else if !departing(n) {
			n.Departure = &cluster.Departure{Cause: cluster.Abandoned, Stage: cluster.Yielding}
		}
	}
}

func reprieveAbandoned(c *cluster.Cluster) {
	for i := range c.Nodes {
		if n := &c.Nodes[i]; n.Departure != nil && n.Departure.Cause == cluster.Abandoned && !n.Discarded {
			n.Departure, n.Succeeded = nil, false
		}
	}
}

// WithdrawRestore takes back a restore that has stopped no server yet.
func WithdrawRestore(c *cluster.Cluster) error {
	switch {
	case c.Restore == nil:
		return refusef("No restore is under way.")
	case c.Restore.Committed:
		return refusef("The control plane has been stopped, so a restore has to be finished. You can start another in its place.")
	}
	reprieveAbandoned(c)
	c.Restore, c.Safeguard = nil, ""
	return nil
}

// Rebuild makes a new record come up from a snapshot of a former cluster, whose secrets it must have.
func Rebuild(c *cluster.Cluster, snapshot cluster.Snapshot, formerNodes []string) {
	c.Founded, c.RetiredNames, snapshot.Node = true, formerNodes, ""
	c.Restore = &cluster.Restore{Stage: cluster.Fetching, Snapshot: snapshot, Committed: true}
}

func (s situation) advanceRestore() {
	restore := s.Restore
	if !restore.Underway() {
		if restore != nil && s.complete(cluster.RoleControlPlane, cluster.Started) {
			s.Restore = nil
		}
		return
	}
	for _, n := range s.nodes(func(n *cluster.Node) bool { return isServer(n) && n.Gone }) {
		abandon(s.Cluster, n)
		n.Discarded = lent(n) // Its host may be the only one that the spec lets take its place.
	}
	if restore.Stage == cluster.Saving && s.saved() {
		restore.Stage = cluster.Fetching
	}
	if restore.Stage != cluster.Saving && s.seed() == nil && restore.Snapshot.ID != "" {
		restore.Stage, restore.Seed = cluster.Fetching, s.chooseSeed()
	}
	if restore.Stage == cluster.Fetching && restore.Snapshot.ID == "" && s.seed() != nil {
		Fetched(s.Cluster)
	}
	if restore.Stage == cluster.Stopping && len(s.stillRunning()) == 0 {
		restore.Stage = cluster.Resetting
	}
}

// saved reports whether the present state has been saved, or cannot be.
func (s situation) saved() bool {
	if s.Kube.Err != nil || !s.some(func(n *cluster.Node) bool { return isVoter(n) && !n.Gone }) {
		return true
	}
	if !s.Kube.Known {
		return false
	}
	s.safeguard(cluster.BeforeRestore)
	return s.safeguarded() || s.Snapshot(s.Safeguard).Failure != "" || s.Cloud.Known && len(s.snapshotServers()) == 0
}

// kept is true of a server that takes part in the restore.
func (s situation) kept(n *cluster.Node) bool {
	return isServer(n) && !n.Discarded && !slices.Contains(s.Restore.Abandoned, n.Name)
}

func (s situation) seed() *cluster.Node {
	if n := s.Node(s.Restore.Seed); n != nil && s.kept(n) {
		return n
	}
	return nil
}

// chooseSeed prefers the server that has the file, and then one that has been running.
func (s situation) chooseSeed() string {
	snapshot := s.Restore.Snapshot
	if holder := s.Node(snapshot.Node); holder != nil && s.kept(holder) {
		return holder.Name
	}
	fit := s.nodes(func(n *cluster.Node) bool {
		_, unprepared := s.preparationStep(n)
		return s.kept(n) && !n.Leaving() && n.Reached(cluster.Installed) && !unprepared && s.running(n) && s.shielded(n)
	})
	if len(fit) == 0 || !snapshot.Stored() {
		return ""
	}
	return slices.MaxFunc(fit, func(a, b *cluster.Node) int { return 2*a.Release.Compare(b.Release) + firstIf(b.HasRun(), a.HasRun()) }).Name
}

func (s situation) stillRunning() []*cluster.Node {
	return s.nodes(func(n *cluster.Node) bool {
		return s.kept(n) && n.HasRun() && !slices.Contains(s.Restore.Stopped, n.Name)
	})
}

// restoreSteps destroy nothing before the seed is up: the other servers keep their data until then.
func (s situation) restoreSteps() []Step {
	restore, seed := s.Restore, s.seed()
	var steps []Step
	switch {
	case restore.Stage == cluster.Saving && !s.Kube.Known:
		steps = append(steps, step(AwaitKubernetes, ""))
	case restore.Stage == cluster.Saving:
		return s.takeSteps()
	case seed == nil && !restore.Snapshot.Stored():
		steps = append(steps, step(ReportSeedLost, ""))
	case seed == nil:
		steps = append(steps, step(AwaitSeed, ""))
	case restore.Stage == cluster.Fetching:
		steps = append(steps, s.nodeStep(FetchSnapshot, seed))
	case restore.Stage == cluster.Stopping:
		for _, n := range s.stillRunning() {
			steps = append(steps, s.nodeStep(StopServer, n))
		}
	case restore.Stage == cluster.Reviving:
		steps = append(steps, s.nodeStep(Revive, seed))
	case s.balancersAddressed():
		steps = append(steps, s.nodeStep(ResetEtcd, seed))
	}
	for i := range steps {
		steps[i].ID, steps[i].Snapshot = restore.Snapshot.ID, restore.Snapshot
	}
	return steps
}

// Fetched records that the seed has what it needs. From here on the restore cannot be withdrawn.
func Fetched(c *cluster.Cluster) {
	c.Restore.Stage, c.Restore.Stopped, c.Restore.Committed = cluster.Stopping, nil, true
}

// Revived records that the seed is up. The other servers are to join it as if new, and the
// workers to restart, since what they know is ahead of what the API now holds.
func Revived(c *cluster.Cluster) {
	restore := c.Restore
	for _, n := range survey(c, &Observation{}).nodes(anyKind) {
		n.Visit, n.Ailment = nil, nil
		if at(n, cluster.Draining, cluster.Parting) {
			n.Departure.Stage = cluster.Yielding
		}
		switch {
		case n.Name == restore.Seed:
			n.Milestone, n.Rejoining = cluster.Started, false
		case slices.Contains(restore.Abandoned, n.Name):
			n.Discarded = true
		case isServer(n) && n.HasRun():
			n.Milestone, n.Rejoining = cluster.Installed, true
		case n.Gone && !departing(n) && len(n.LocalVolumes) == 0:
			// Repair would leave it to a person, since so much has failed together.
			n.Departure = &cluster.Departure{Cause: cluster.Abandoned, Stage: cluster.Yielding}
		case n.Reached(cluster.Started) && !n.Leaving():
			n.Setup.Settings, n.Visit = restoredSettings, &cluster.Visit{Stage: cluster.Cleared, Release: n.Release}
		}
	}
	trimServers(c)
	c.Uninstalls = nil // What was agreed to did not cover the data that has come back.
	restore.Stage, c.Safeguard = cluster.Rejoining, ""
}

// trimServers gives up the successors that an earlier attempt ordered for servers that have since come back.
func trimServers(c *cluster.Cluster) {
	spare := survey(c, &Observation{}).nodes(func(n *cluster.Node) bool { return isServer(n) && !n.Leaving() && n.Name != c.Restore.Seed })
	slices.SortStableFunc(spare, func(a, b *cluster.Node) int { return firstIf(a.JoinedAt.IsZero(), b.JoinedAt.IsZero()) })
	for _, n := range spare[:max(0, len(c.Members(cluster.ControlPool))-c.Spec.ControlPlane.Size())] {
		n.Departure, n.Discarded = &cluster.Departure{Cause: cluster.Surplus, Stage: cluster.Yielding}, !n.HasRun()
	}
}
