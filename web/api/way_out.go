package api

import (
	"context"
	"mime"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/rescue"
	"github.com/k3yard/k3yard/internal/service"
)

// DetachPreview is what detaching a cluster would do.
type DetachPreview struct {
	Stops      []string  `json:"stops" nullable:"false"`
	Stays      []string  `json:"stays" nullable:"false"`
	Obstacle   string    `json:"obstacle,omitempty" doc:"Why it cannot be detached now, even with an export"`
	Exported   bool      `json:"exported" doc:"The last export leads to the machines as they are, which detaching needs"`
	ExportedBy string    `json:"exportedBy,omitempty"`
	ExportedAt time.Time `json:"exportedAt,omitzero"`
}

// DetachConfirmation guards against detaching the wrong cluster.
type DetachConfirmation struct {
	Confirm string `json:"confirm,omitempty" doc:"Required: the cluster's name"`
}

type detachRequest struct {
	Named
	Body DetachConfirmation
}

type exportReply struct {
	MediaType   string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func (h *handlers) routeWayOut() {
	route(h, huma.Operation{
		OperationID: "export-cluster", Method: http.MethodPost, Path: "/clusters/{name}/export",
		Summary:   "Download a cluster's certificate authorities, tokens and SSH key, which is audited",
		Responses: map[string]*huma.Response{"200": {Description: "A tar archive", Content: map[string]*huma.MediaType{rescue.ArchiveType: {}}}},
	}, func(ctx context.Context, actor service.Actor, in *Named) (*exportReply, error) {
		archive, err := h.service.ExportCluster(ctx, actor, in.Name)
		disposition := mime.FormatMediaType("attachment", map[string]string{"filename": rescue.ArchiveName(in.Name)})
		return &exportReply{MediaType: rescue.ArchiveType, Disposition: disposition, Body: archive}, err
	})
	route(h, huma.Operation{
		OperationID: "preview-detach", Method: http.MethodGet, Path: "/clusters/{name}/detach", Summary: "Read what detaching a cluster would do",
	}, func(ctx context.Context, actor service.Actor, in *Named) (*reply[DetachPreview], error) {
		preview, err := h.service.PreviewDetach(ctx, actor, in.Name)
		body := DetachPreview{Stops: preview.Stops, Stays: preview.Stays, Obstacle: preview.Obstacle, Exported: preview.Exported}
		if preview.Export != nil {
			body.ExportedBy, body.ExportedAt = preview.Export.By, preview.Export.At
		}
		return &reply[DetachPreview]{Body: body}, err
	})
	route(h, huma.Operation{
		OperationID: "detach-cluster", Method: http.MethodPost, Path: "/clusters/{name}/detach", Summary: "Let an exported cluster run on without k3yard",
	}, func(ctx context.Context, actor service.Actor, in *detachRequest) (*struct{}, error) {
		return nil, h.service.DetachCluster(ctx, actor, in.Name, in.Body.Confirm)
	})
}
