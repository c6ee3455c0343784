package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// snapshotPrefix starts the name of each file that k3yard asks for.
	snapshotPrefix = "k3yard-"
	// retrySnapshotAfter spaces the attempts of work that nobody waits for.
	retrySnapshotAfter = 5 * time.Minute
	safetyKept         = 5
	mostManual         = 50
	mostByK3s          = 100
)

// SnapshotName is what k3s is asked to call a snapshot. It adds the node's name and the time.
func SnapshotName(snapshot cluster.Snapshot) string { return snapshotPrefix + snapshot.ID }

// SnapshotKey is where a snapshot goes in a storage's folder.
func SnapshotKey(c *cluster.Cluster, snapshot cluster.Snapshot) string {
	return c.Name() + "-" + c.ID + "/" + snapshot.File
}

func request(c *cluster.Cluster, kind cluster.SnapshotKind, note string) string {
	c.SnapshotSerial++
	id := fmt.Sprintf("%s-%d", kind, c.SnapshotSerial)
	c.Snapshots = append(c.Snapshots, cluster.Snapshot{ID: id, Kind: kind, Note: note})
	return id
}

// AskForSnapshot has a snapshot taken that stays until a person deletes it.
func AskForSnapshot(c *cluster.Cluster, note string) (id string, err error) {
	manual := slices.DeleteFunc(slices.Clone(c.Snapshots), func(s cluster.Snapshot) bool { return s.Kind != cluster.Manual || s.Doomed })
	switch err := requireWorkable(c); {
	case err != nil:
		return "", err
	case c.Spec.External():
		return "", errNotOurs
	case !c.Founded:
		return "", refusef("The control plane has not come up yet, so there is nothing to save.")
	case len(manual) >= mostManual:
		return "", refusef("The cluster has %d snapshots that people asked for, which is the most. Delete some first.", mostManual)
	}
	return request(c, cluster.Manual, note), nil
}

// DropSnapshot has every copy of a snapshot deleted.
func DropSnapshot(c *cluster.Cluster, id string) error {
	switch snapshot := c.Snapshot(id); {
	case snapshot == nil:
		return refusef("There is no snapshot %s.", cluster.Quote(id))
	case c.Deletion != nil:
		return errDeleting
	case snapshot.Kind == cluster.ByK3s:
		return refusef("%s took this snapshot, and prunes it by itself.", c.Spec.Distribution().Title())
	case inUse(c, id):
		return refusef("The work under way needs this snapshot.")
	default:
		snapshot.Doomed, snapshot.Failure, snapshot.FailedAt = true, "", time.Time{}
		return nil
	}
}

func inUse(c *cluster.Cluster, id string) bool {
	return id == c.Safeguard || c.Restore != nil && c.Restore.Snapshot.ID == id
}

// absorbSnapshots forgets the copies that went with their servers, and lists those that k3s took.
func (s situation) absorbSnapshots() {
	if s.Kube.Known && s.Restore == nil {
		s.mirrorSnapshotsByK3s()
	}
	for i := range s.Snapshots {
		if holder := s.Node(s.Snapshots[i].Node); holder == nil || holder.Discarded || holder.Gone {
			s.Snapshots[i].Node = ""
		}
	}
	s.Snapshots = slices.DeleteFunc(s.Snapshots, func(snapshot cluster.Snapshot) bool {
		unwanted := snapshot.Doomed || snapshot.Kind == cluster.Safety && snapshot.ID != s.Safeguard ||
			snapshot.Kind == cluster.Scheduled && s.Spec.Backups.Interval() == 0
		return snapshot.Node == "" && !snapshot.Stored() && (snapshot.Taken() || unwanted)
	})
}

func (s situation) mirrorSnapshotsByK3s() {
	listed := slices.DeleteFunc(slices.Clone(s.Kube.Snapshots), func(file cluster.Snapshot) bool {
		return strings.HasPrefix(file.File, snapshotPrefix) || path.Base(file.File) != file.File || strings.ContainsAny(file.File, "\r\n")
	})
	slices.SortStableFunc(listed, newestFirst)
	listed = listed[:min(len(listed), mostByK3s)]
	s.Snapshots = slices.DeleteFunc(s.Snapshots, func(snapshot cluster.Snapshot) bool {
		return snapshot.Kind == cluster.ByK3s && !slices.ContainsFunc(listed, func(file cluster.Snapshot) bool { return file.File == snapshot.File })
	})
	for _, file := range listed {
		if s.Snapshot(file.File) == nil {
			file.ID, file.Kind, file.Release = file.File, cluster.ByK3s, NewestRelease(s.Cluster)
			s.Snapshots = append(s.Snapshots, file)
		}
	}
}

func newestFirst(a, b cluster.Snapshot) int { return b.TakenAt.Compare(a.TakenAt) }

// usable lists the snapshots that a restore could use, newest first.
func usable(c *cluster.Cluster, match func(cluster.Snapshot) bool) []cluster.Snapshot {
	found := slices.DeleteFunc(slices.Clone(c.Snapshots), func(snapshot cluster.Snapshot) bool { return !snapshot.Usable() || !match(snapshot) })
	slices.Reverse(found)
	slices.SortStableFunc(found, newestFirst)
	return found
}

// SoleCopies names the snapshots that people asked for and that would go with a server.
func SoleCopies(c *cluster.Cluster, server string) []string {
	var ids []string
	for _, snapshot := range usable(c, ofKind(cluster.Manual)) {
		if snapshot.Node == server && !snapshot.Stored() {
			ids = append(ids, snapshot.ID)
		}
	}
	return ids
}

// uploading reports whether a server holds a snapshot that is on its way to S3.
func (s situation) uploading(server *cluster.Node) bool {
	return s.Spec.Backups.Storage != "" && slices.ContainsFunc(s.Snapshots, func(snapshot cluster.Snapshot) bool {
		return snapshot.Usable() && snapshot.Node == server.Name && snapshot.Kind != cluster.ByK3s && !snapshot.Stored() && snapshot.Failure == ""
	})
}

func ofKind(kind cluster.SnapshotKind) func(cluster.Snapshot) bool {
	return func(snapshot cluster.Snapshot) bool { return snapshot.Kind == kind }
}

func (s situation) safeguarded() bool {
	snapshot := s.Snapshot(s.Safeguard)
	return s.Spec.External() || snapshot != nil && snapshot.Usable()
}

// keepSafeguard asks for the snapshot that the next change waits for, and lets go of it after the change.
func (s situation) keepSafeguard() {
	switch {
	case s.Spec.External():
	case s.membershipChanging():
		s.safeguard("before a change of the control plane")
	case s.readyForNextRelease():
		s.safeguard("before " + string(s.Route[0]))
	case s.sighted():
		s.Safeguard = ""
	}
}

func (s situation) safeguard(note string) {
	if s.Snapshot(s.Safeguard) == nil {
		s.Safeguard = request(s.Cluster, cluster.Safety, note)
	}
}

func (s situation) scheduleSnapshot() {
	interval := s.Spec.Backups.Interval()
	waiting := slices.ContainsFunc(s.Snapshots, func(snapshot cluster.Snapshot) bool { return snapshot.Kind == cluster.Scheduled && !snapshot.Taken() })
	if interval == 0 || s.Spec.External() || s.SettledGeneration == 0 || !s.Kube.Known || waiting {
		return
	}
	if taken := usable(s.Cluster, ofKind(cluster.Scheduled)); len(taken) == 0 || s.Now.Sub(taken[0].TakenAt) >= interval {
		request(s.Cluster, cluster.Scheduled, "")
	}
}

// prune counts the copies in S3 apart, so that a failing bucket never costs the last ones there.
func (s situation) prune(kind cluster.SnapshotKind, kept int) {
	stored := 0
	for i, snapshot := range usable(s.Cluster, ofKind(kind)) {
		if snapshot.Stored() {
			stored++
		}
		if i >= kept && (!snapshot.Stored() || stored > kept) && !inUse(s.Cluster, snapshot.ID) {
			s.Snapshot(snapshot.ID).Doomed = true
		}
	}
}

// snapshotSteps does one thing of each kind at a time, for the newest snapshot that needs it.
func (s situation) snapshotSteps() []Step {
	steps := s.takeSteps()
	for _, snapshot := range slices.Backward(s.Snapshots) {
		next := Step{Key: Key{Subject: snapshot.ID}, Snapshot: snapshot}
		switch {
		case !snapshot.Taken() || s.Now.Sub(snapshot.FailedAt) < retrySnapshotAfter:
			continue
		case snapshot.Doomed:
			next.Action = DeleteSnapshot
		case s.Spec.Backups.Storage != "" && !snapshot.Stored() && snapshot.Kind != cluster.ByK3s:
			next.Action = StoreSnapshot
		default:
			continue
		}
		if holder := s.Node(snapshot.Node); holder != nil {
			next.Node = *holder
		}
		if !slices.ContainsFunc(steps, func(other Step) bool { return other.Action == next.Action }) {
			steps = append(steps, next)
		}
	}
	return steps
}

// takeSteps puts the safeguard first, since k3s takes one snapshot at a time.
func (s situation) takeSteps() []Step {
	waiting := slices.DeleteFunc(slices.Clone(s.Snapshots), func(snapshot cluster.Snapshot) bool {
		return snapshot.Taken() || snapshot.ID != s.Safeguard && s.Now.Sub(snapshot.FailedAt) < retrySnapshotAfter
	})
	servers := s.snapshotServers()
	if len(waiting) == 0 || len(servers) == 0 {
		return nil
	}
	snapshot := slices.MinFunc(waiting, func(a, b cluster.Snapshot) int { return firstIf(a.ID == s.Safeguard, b.ID == s.Safeguard) })
	take := Step{Key: Key{Action: TakeSnapshot, Subject: snapshot.ID}, Snapshot: snapshot, Servers: servers}
	if snapshot.ID == s.Safeguard {
		take.Action = Safeguard
	}
	return []Step{take}
}

// snapshotServers lists the servers to try, first the healthy ones that stay.
func (s situation) snapshotServers() []cluster.Node {
	var servers []cluster.Node
	for _, n := range s.nodes(isVoter) {
		if s.Kube.Known && s.running(n) && !n.Visit.Begun() {
			servers = append(servers, *n)
		}
	}
	slices.SortStableFunc(servers, func(a, b cluster.Node) int {
		return 2*firstIf(s.healthy(&a), s.healthy(&b)) + firstIf(!departing(&a), !departing(&b))
	})
	return servers
}
