package plan

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// liftMarks drops every decision that was waiting in the backup. Each may have been carried out or taken back since.
func (r *reviewer) liftMarks() {
	dropped := func(was bool, what string) {
		if was {
			r.note(StaleMark, Differs, "The backup was made during %s. That is dropped; ask for it again if it is still wanted.", what)
		}
	}
	dropped(r.Deletion != nil, "the cluster's deletion")
	dropped(r.Restore != nil, "the restore of a snapshot")
	dropped(len(r.Route) > 0, "the upgrade to "+string(r.Target()))
	dropped(len(r.Uninstalls) > 0, "the removal of "+cluster.All(r.Uninstalls))
	r.Deletion, r.Restore, r.Route, r.Uninstalls, r.Safeguard = nil, nil, nil, nil, ""
	for _, n := range r.members() {
		if _, exists := r.machine(n); exists {
			dropped(doomed(n), "the removal of "+r.ShortName(n.Name))
			dropped(n.Visit != nil, "work on "+r.ShortName(n.Name))
		}
		n.Departure, n.Discarded, n.Succeeded, n.Visit, n.Ailment = nil, false, false, nil, nil
		if n.Rejoining {
			// It would be wiped, and may hold the only good data by now.
			n.Rejoining = false
			n.Advance(cluster.Started)
		}
		// Keys may have been added or removed since, so every machine is given the spec's again.
		n.KeysDigest = ""
	}
	r.followSnapshots()
	r.restartLifetime()
}

// followSnapshots forgets what was to be taken or deleted, and keeps later snapshots' numbers from being used again.
func (r *reviewer) followSnapshots() {
	r.Snapshots = slices.DeleteFunc(r.Snapshots, func(snapshot cluster.Snapshot) bool { return !snapshot.Taken() || snapshot.Doomed })
	for _, snapshot := range r.Kube.Snapshots {
		rest, own := strings.CutPrefix(snapshot.File, snapshotPrefix)
		if parts := strings.Split(rest, "-"); own && len(parts) > 1 {
			serial, _ := strconv.Atoi(parts[1])
			r.SnapshotSerial = max(r.SnapshotSerial, serial)
		}
	}
}

// restartLifetime always needs a person, since nothing shows whether the cluster has been extended or protected since.
func (r *reviewer) restartLifetime() {
	was := r.Expires()
	if was.IsZero() {
		return
	}
	end := slices.MaxFunc([]time.Time{was, r.Now.Add(r.Spec.Lifetime())}, time.Time.Compare)
	r.ExpireAt(end)
	r.note(Lifetime, NeedsPause, "It was to expire on %s, and may have been extended or protected since. Its lifetime of %s begins again, and it is not deleted while it is paused.",
		was.Format("2006-01-02 15:04 MST"), r.Spec.ExpiresAfter)
}

// followVersion takes the newest release that a node runs for the cluster's.
func (r *reviewer) followVersion() {
	if !r.Kube.Known || len(r.Nodes) == 0 {
		return
	}
	r.Version = NewestRelease(r.Cluster)
	if r.Version != r.restored.Version {
		r.note(VersionChanged, Differs, "It runs %s, and the backup says %s. The running release is kept.", r.Version, r.restored.Version)
	}
	if r.Version != r.restored.Target() {
		r.Spec.Kubernetes.Version = string(r.Version)
	}
	if behind := r.shortNames(func(n *cluster.Node) bool { return !n.Gone && n.Release.Compare(r.Version) < 0 }); len(behind) > 0 {
		r.note(VersionChanged, NeedsPause, "Once the cluster is resumed, k3yard upgrades %s to %s.", subjects(behind), r.Version)
	}
}
