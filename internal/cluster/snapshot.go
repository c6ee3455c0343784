package cluster

import (
	"slices"
	"time"
)

// SnapshotKind is why a snapshot was taken.
type SnapshotKind string

// The kinds.
const (
	Scheduled SnapshotKind = "scheduled"
	// Manual snapshots stay until a person deletes them.
	Manual SnapshotKind = "manual"
	// Safety snapshots come before a change of the control plane, an upgrade or a restore.
	Safety SnapshotKind = "safety"
	// ByK3s are those that k3s took and prunes on its own. k3yard only lists them.
	ByK3s SnapshotKind = "k3s"
)

// Snapshot is one etcd snapshot. It is stored before it is taken.
type Snapshot struct {
	ID   string       `json:"id"`
	Kind SnapshotKind `json:"kind"`
	// Note says who asked for it, or what it came before.
	Note string `json:"note,omitempty"`
	// TakenAt is zero until the file exists.
	TakenAt time.Time `json:"takenAt,omitzero"`
	File    string    `json:"file,omitempty"`
	Size    int64     `json:"size,omitempty"`
	// SHA256 is empty for a snapshot that k3s took.
	SHA256 string `json:"sha256,omitempty"`
	// Release is the newest that a server ran. Only this minor or a later one can restore it.
	Release Version `json:"release,omitempty"`
	// Node is the server that holds the file. It is empty once that server is gone.
	Node string `json:"node,omitempty"`
	// Storage and Key say where the copy in S3 is, once it is there.
	Storage string `json:"storage,omitempty"`
	Key     string `json:"key,omitempty"`
	// Doomed marks a snapshot whose copies are being deleted.
	Doomed bool `json:"doomed,omitempty"`
	// Failure is why it could not be taken, stored or deleted at FailedAt. It is tried again.
	Failure  string    `json:"failure,omitempty"`
	FailedAt time.Time `json:"failedAt,omitzero"`
}

// Taken reports whether the snapshot has been made.
func (s Snapshot) Taken() bool { return !s.TakenAt.IsZero() }

// Stored reports whether a copy is in S3.
func (s Snapshot) Stored() bool { return s.Key != "" }

// Usable reports whether a copy exists that a restore could use.
func (s Snapshot) Usable() bool { return s.Taken() && !s.Doomed && (s.Node != "" || s.Stored()) }

// Snapshot finds a snapshot by id. It returns nil if there is none.
func (c *Cluster) Snapshot(id string) *Snapshot {
	if i := slices.IndexFunc(c.Snapshots, func(s Snapshot) bool { return s.ID == id }); i >= 0 {
		return &c.Snapshots[i]
	}
	return nil
}

// RestoreStage is how far a restore has come.
type RestoreStage string

// The stages, in order.
const (
	// Saving takes a snapshot of the present state, if the API answers.
	Saving RestoreStage = "saving"
	// Fetching finds the seed and puts the file there. Until its end, the restore can be withdrawn.
	Fetching RestoreStage = "fetching"
	// Stopping stops k3s on every server that is kept.
	Stopping RestoreStage = "stopping"
	// Resetting makes the seed the only member of etcd.
	Resetting RestoreStage = "resetting"
	// Reviving starts the seed.
	Reviving RestoreStage = "reviving"
	// Rejoining brings the other nodes back.
	Rejoining RestoreStage = "rejoining"
)

// Restore is the checkpoint of a restore, or of a recovery from lost quorum.
type Restore struct {
	Stage RestoreStage `json:"stage"`
	// Snapshot has no ID if the seed's own data is kept.
	Snapshot Snapshot `json:"snapshot,omitzero"`
	// Seed is the server that becomes etcd's first member. Empty lets the planner choose.
	Seed string `json:"seed,omitempty"`
	// Abandoned are the servers that do not answer. A person has confirmed that they are
	// deleted, which happens once the seed is up.
	Abandoned []string `json:"abandoned,omitempty"`
	// Committed says that servers may have been stopped, so that only a restore brings the API back.
	Committed bool `json:"committed,omitempty"`
	// Stopped are the servers on which k3s has been stopped.
	Stopped []string `json:"stopped,omitempty"`
}

// Underway reports whether the control plane is, or is about to be, stopped for the restore.
func (r *Restore) Underway() bool { return r != nil && r.Stage != Rejoining }
