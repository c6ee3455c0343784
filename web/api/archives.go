package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/storage"
)

// Archive is what is left of a deleted cluster that had snapshots in S3.
type Archive struct {
	ID        string          `json:"id" doc:"The id that the cluster had"`
	Spec      cluster.Spec    `json:"spec" doc:"The cluster's last spec, held to its last release"`
	Release   cluster.Version `json:"release"`
	Snapshots []Snapshot      `json:"snapshots" nullable:"false" doc:"Newest first"`
	DeletedBy string          `json:"deletedBy"`
	DeletedAt time.Time       `json:"deletedAt"`
}

// Rebuild asks for a new cluster with the state of a deleted one.
type Rebuild struct {
	Snapshot string          `json:"snapshot,omitempty" doc:"Left out, the newest that was not taken before a restore"`
	Spec     json.RawMessage `json:"spec,omitempty" doc:"A whole cluster spec. Left out, the archive's"`
}

// ArchiveID is the parameter of a route to one archive.
type ArchiveID struct {
	ID string `path:"id"`
}

type deleteArchiveRequest struct {
	ArchiveID
	Confirm bool   `query:"confirm" doc:"Without this, the answer is 409"`
	Objects string `query:"objects" enum:"delete,keep" default:"delete" doc:"What happens to the snapshots in the bucket"`
}

type rebuildRequest struct {
	ArchiveID
	DryRun bool `query:"dryRun" doc:"Only say what would be created, and at what price"`
	Body   *Rebuild
}

func (h *handlers) routeArchives() {
	op := func(id, method, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: "/archives" + path, Summary: summary}
	}
	route(h, op("list-archives", http.MethodGet, "", "List the deleted clusters that left snapshots, newest first"),
		func(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Archive]], error) {
			all, err := h.service.Archives(ctx, actor)
			return paginate(all, in, func(a *storage.Archive) string { return cursorByAge(a.DeletedAt, a.ID) }, toArchive), err
		})
	route(h, op("get-archive", http.MethodGet, "/{id}", "Read an archive"), func(ctx context.Context, actor service.Actor, in *ArchiveID) (*reply[Archive], error) {
		a, err := h.service.Archive(ctx, actor, in.ID)
		if err != nil {
			return nil, err
		}
		return &reply[Archive]{Body: toArchive(a)}, nil
	})
	route(h, op("reveal-archive-token", http.MethodPost, "/{id}/snapshot-token", "Reveal the token that opens an archive's snapshots"),
		func(ctx context.Context, actor service.Actor, in *ArchiveID) (*reply[SnapshotToken], error) {
			token, err := h.service.ArchiveToken(ctx, actor, in.ID)
			return &reply[SnapshotToken]{Body: SnapshotToken{token}}, err
		})
	route(h, op("delete-archive", http.MethodDelete, "/{id}", "Delete an archive, its snapshots and its token"),
		func(ctx context.Context, actor service.Actor, in *deleteArchiveRequest) (*struct{}, error) {
			return nil, h.service.DeleteArchive(ctx, actor, in.ID, service.ArchiveDeletion{Confirmed: in.Confirm, KeepObjects: in.Objects == "keep"})
		})

	const path = "/archives/{id}/rebuild"
	route(h, huma.Operation{
		OperationID: "rebuild-archive", Method: http.MethodPost, Path: path, Summary: "Rebuild a deleted cluster from one of its snapshots",
		DefaultStatus: http.StatusAccepted, MaxBodyBytes: cluster.MaxSpecBytes,
	}, h.rebuild)
	h.api.OpenAPI().Paths[path].Post.Responses["202"].Content = map[string]*huma.MediaType{"application/json": h.described(reflect.TypeFor[Cluster]())}
	h.describeDryRun(path, reflect.TypeFor[DryRun]())
}

func (h *handlers) rebuild(ctx context.Context, actor service.Actor, in *rebuildRequest) (*applyReply, error) {
	body := cmp.Or(in.Body, &Rebuild{})
	request := service.RebuildRequest{Snapshot: body.Snapshot}
	if len(body.Spec) > 0 {
		doc, err := cluster.Parse(body.Spec)
		if err != nil {
			return nil, err
		}
		request.Spec = &doc
	}
	if in.DryRun {
		p, err := h.service.PreviewRebuild(ctx, actor, in.ID, request)
		return &applyReply{Status: http.StatusOK, Body: toDryRun(p.Preview)}, cmp.Or(err, p.Problems.Err())
	}
	c, err := h.service.Rebuild(ctx, actor, in.ID, request)
	if err != nil {
		return nil, err
	}
	return &applyReply{Status: http.StatusAccepted, ETag: entityTag(c), Body: toCluster(c)}, nil
}

func toArchive(a *storage.Archive) Archive {
	archive := Archive{ID: a.ID, Spec: a.SuggestedSpec(), Release: a.Release, Snapshots: []Snapshot{}, DeletedBy: a.DeletedBy, DeletedAt: a.DeletedAt}
	for _, snapshot := range a.Snapshots {
		archive.Snapshots = append(archive.Snapshots, toSnapshot(snapshot))
	}
	return archive
}
