package api

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// Snapshot is one etcd snapshot.
type Snapshot struct {
	ID       string               `json:"id"`
	Kind     cluster.SnapshotKind `json:"kind" enum:"scheduled,manual,safety,k3s" doc:"k3s stands for one that the server took by itself, also on RKE2"`
	Note     string               `json:"note,omitempty"`
	TakenAt  time.Time            `json:"takenAt,omitzero" doc:"Absent until it has been taken"`
	Size     int64                `json:"size,omitempty" doc:"In bytes"`
	SHA256   string               `json:"sha256,omitempty"`
	Release  cluster.Version      `json:"release,omitempty" doc:"Only this minor or a later one can restore it"`
	Node     string               `json:"node,omitempty" doc:"The server that holds a copy"`
	File     string               `json:"file,omitempty"`
	Storage  string               `json:"storage,omitempty" doc:"The storage that holds a copy"`
	Key      string               `json:"key,omitempty" doc:"The copy's key, below the storage's folder. Absent until it is stored"`
	Usable   bool                 `json:"usable" doc:"A copy exists that a restore could use"`
	Deleting bool                 `json:"deleting,omitempty"`
	Failure  string               `json:"failure,omitempty" doc:"Why it could not be taken, stored or deleted. It is tried again"`
	FailedAt time.Time            `json:"failedAt,omitzero"`
}

// SnapshotToken opens a cluster's snapshots.
type SnapshotToken struct {
	Token string `json:"token" doc:"The server token. It amounts to cluster-admin"`
}

type snapshotsRequest struct {
	Named
	Paging
}

type snapshotRequest struct {
	Named
	ID string `path:"id"`
}

func (h *handlers) routeSnapshots() {
	op := func(id, method, path, summary string, status int) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: "/clusters/{name}" + path, Summary: summary, DefaultStatus: status}
	}
	route(h, op("list-snapshots", http.MethodGet, "/snapshots", "List a cluster's snapshots, newest first", http.StatusOK),
		func(ctx context.Context, actor service.Actor, in *snapshotsRequest) (*reply[Page[Snapshot]], error) {
			snapshots, err := h.service.Snapshots(ctx, actor, in.Name)
			return paginate(snapshots, &in.Paging, func(s cluster.Snapshot) string { return cursorByAge(s.TakenAt, s.ID) }, toSnapshot), err
		})
	route(h, op("take-snapshot", http.MethodPost, "/snapshots", "Take a snapshot", http.StatusAccepted),
		func(ctx context.Context, actor service.Actor, in *Named) (*reply[Snapshot], error) {
			snapshot, err := h.service.TakeSnapshot(ctx, actor, in.Name)
			return &reply[Snapshot]{Body: toSnapshot(snapshot)}, err
		})
	route(h, op("delete-snapshot", http.MethodDelete, "/snapshots/{id}", "Delete every copy of a snapshot", http.StatusAccepted),
		func(ctx context.Context, actor service.Actor, in *snapshotRequest) (*struct{}, error) {
			return nil, h.service.DeleteSnapshot(ctx, actor, in.Name, in.ID)
		})
	route(h, op("reveal-snapshot-token", http.MethodPost, "/snapshot-token", "Reveal the token that opens a cluster's snapshots", http.StatusOK),
		func(ctx context.Context, actor service.Actor, in *Named) (*reply[SnapshotToken], error) {
			token, err := h.service.SnapshotToken(ctx, actor, in.Name)
			return &reply[SnapshotToken]{Body: SnapshotToken{token}}, err
		})
}

// cursorByAge rises along a list that is sorted newest first, and then by id. The zero time comes before all.
func cursorByAge(t time.Time, id string) string {
	var age int64
	if !t.IsZero() {
		age = math.MaxInt64 - t.UnixNano()
	}
	return fmt.Sprintf("%019d-%s", age, id)
}

func toSnapshot(s cluster.Snapshot) Snapshot {
	return Snapshot{
		ID: s.ID, Kind: s.Kind, Note: s.Note, TakenAt: s.TakenAt, Size: s.Size, SHA256: s.SHA256, Release: s.Release,
		Node: s.Node, File: s.File, Storage: s.Storage, Key: s.Key, Usable: s.Usable(), Deleting: s.Doomed, Failure: s.Failure, FailedAt: s.FailedAt,
	}
}
