package api

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// DeletionPreview is what deleting a cluster would do.
type DeletionPreview struct {
	Protected    bool               `json:"protected" doc:"The deletion is refused until protect is false"`
	Goes         []DoomedResource   `json:"goes" nullable:"false" doc:"Without the volumes, and the addresses that go with their machines. An existing host is released"`
	Volumes      []CloudVolume      `json:"volumes" nullable:"false" doc:"?volumes= decides what becomes of these"`
	LocalVolumes []HostVolume       `json:"localVolumes" nullable:"false" doc:"And of these, on existing hosts"`
	Stays        []cluster.Leftover `json:"stays" nullable:"false" doc:"Left in place whatever is chosen"`
	Unknown      bool               `json:"unknown" doc:"The project or Kubernetes could not be read, so the lists may be short"`
	DeletionWarnings
}

// DeletionWarnings says what a deletion does to other clusters.
type DeletionWarnings struct {
	Warnings []string `json:"warnings" nullable:"false" doc:"What it does to other clusters, such as those that its Rancher manages"`
}

// DoomedResource goes with its cluster.
type DoomedResource struct {
	Resource string `json:"resource"`
	Name     string `json:"name"`
	Address  string `json:"address,omitempty" doc:"That of an existing host"`
}

// CloudVolume is a volume that a cluster has made for itself.
type CloudVolume struct {
	Name   string `json:"name"`
	SizeGB int    `json:"sizeGB"`
}

// HostVolume is a claim whose data is on an existing host's disk.
type HostVolume struct {
	Name string `json:"name"`
	Node string `json:"node"`
	Host string `json:"host"`
}

// DeletedCluster is the record of a deletion, with what it left in place.
type DeletedCluster cluster.Farewell

type deleteRequest struct {
	Named
	Rehearsal
	Volumes string `query:"volumes" doc:"keep or delete; required if the cluster has volumes. On existing hosts, local volumes count"`
	ID      string `query:"id" doc:"The cluster's id as it was seen. A newer cluster of the same name then answers 412"`
}

func (h *handlers) routeDeletion() {
	const path = "/clusters/{name}"
	route(h, huma.Operation{OperationID: "preview-deletion", Method: http.MethodGet, Path: path + "/deletion", Summary: "Say what deleting a cluster would do"},
		func(ctx context.Context, actor service.Actor, in *Named) (*reply[DeletionPreview], error) {
			preview, err := h.previewDeletion(ctx, actor, in.Name)
			return &reply[DeletionPreview]{Body: preview}, err
		})
	route(h, huma.Operation{
		OperationID: "delete-cluster", Method: http.MethodDelete, Path: path, Summary: "Delete a cluster", DefaultStatus: http.StatusAccepted,
	}, h.deleteCluster)
	responses := h.api.OpenAPI().Paths[path].Delete.Responses
	responses["202"].Content = map[string]*huma.MediaType{"application/json": h.described(reflect.TypeFor[DeletionWarnings]())}
	responses["200"] = &huma.Response{
		Description: "A dry run", Content: map[string]*huma.MediaType{"application/json": h.described(reflect.TypeFor[DeletionPreview]())},
	}
	route(h, huma.Operation{
		OperationID: "list-deleted-clusters", Method: http.MethodGet, Path: "/deleted-clusters", Summary: "List the recently deleted clusters and what they left, newest first",
	}, h.listDeletedClusters)
}

func (h *handlers) deleteCluster(ctx context.Context, actor service.Actor, in *deleteRequest) (*workReply, error) {
	if err := h.requireSameCluster(ctx, actor, in.Name, in.ID); err != nil {
		return nil, err
	}
	if in.DryRun {
		preview, err := h.previewDeletion(ctx, actor, in.Name)
		return &workReply{Status: http.StatusOK, Body: preview}, err
	}
	// Asked first, since the cluster may be gone a moment after.
	warnings, err := h.service.DeletionWarnings(ctx, actor, in.Name)
	if err == nil {
		err = h.service.DeleteCluster(ctx, actor, in.Name, cluster.VolumeChoice(in.Volumes))
	}
	return &workReply{Status: http.StatusAccepted, Body: DeletionWarnings{Warnings: append([]string{}, warnings...)}}, err
}

func (h *handlers) requireSameCluster(ctx context.Context, actor service.Actor, name, id string) error {
	if id == "" {
		return nil
	}
	c, err := h.service.Cluster(ctx, actor, name)
	if err == nil && c.ID != id {
		return &service.Error{Kind: service.PreconditionFailed, Message: "This is another cluster than the one with that id. Check what goes, and ask again."}
	}
	return err
}

func (h *handlers) previewDeletion(ctx context.Context, actor service.Actor, name string) (DeletionPreview, error) {
	p, err := h.service.PreviewDeletion(ctx, actor, name)
	if err != nil {
		return DeletionPreview{}, err
	}
	c, err := h.service.Cluster(ctx, actor, name)
	if err != nil {
		return DeletionPreview{}, err
	}
	preview := DeletionPreview{
		Protected: c.Spec.Protected(), Unknown: p.Unknown, Stays: append([]cluster.Leftover{}, p.Stays...), LocalVolumes: []HostVolume{},
		Goes: converted(p.Goes, func(r cloud.Resource) DoomedResource {
			return DoomedResource{Resource: string(r.Kind), Name: cmp.Or(r.Host, r.Name), Address: r.Address}
		}),
		Volumes:          converted(p.Volumes, func(r cloud.Resource) CloudVolume { return CloudVolume{Name: r.Name, SizeGB: r.SizeGB} }),
		DeletionWarnings: DeletionWarnings{Warnings: append([]string{}, p.Warnings...)},
	}
	for _, n := range p.OnHosts {
		for _, claim := range n.LocalVolumes {
			preview.LocalVolumes = append(preview.LocalVolumes, HostVolume{Name: claim, Node: n.Name, Host: n.Host})
		}
	}
	return preview, nil
}

func (h *handlers) listDeletedClusters(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[DeletedCluster]], error) {
	farewells, err := h.service.Farewells(ctx, actor)
	cursor := func(f cluster.Farewell) string { return cursorByAge(f.DeletedAt, f.ID) }
	slices.SortFunc(farewells, func(a, b cluster.Farewell) int { return strings.Compare(cursor(a), cursor(b)) })
	return paginate(farewells, in, cursor, func(f cluster.Farewell) DeletedCluster { return DeletedCluster(f) }), err
}
