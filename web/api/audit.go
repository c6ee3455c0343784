package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/service"
)

// AuditFilter chooses entries of the audit trail.
type AuditFilter struct {
	Text    string `query:"q" doc:"A part of any field"`
	Actor   string `query:"actor" doc:"A part of the actor's name"`
	Action  string `query:"action" doc:"An action such as cluster.create, or a noun such as cluster"`
	Team    string `query:"team"`
	Refused string `query:"refused" doc:"true or false"`
	Since   string `query:"since" doc:"The first day in UTC, or an RFC 3339 time"`
	Until   string `query:"until" doc:"The last day in UTC, or an RFC 3339 time"`
}

// AuditEntry is one deed, or one refusal.
type AuditEntry audit.Entry

type auditRequest struct {
	AuditFilter
	Paging
}

func (h *handlers) routeAudit() {
	route(h, huma.Operation{OperationID: "list-audit", Method: http.MethodGet, Path: "/audit", Summary: "Read the audit trail, newest first"}, h.listAudit)
	route(h, huma.Operation{
		OperationID: "export-audit", Method: http.MethodGet, Path: "/audit.csv", Summary: "Export the audit trail",
		Responses: map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"text/csv": {}}}},
	}, h.exportAudit)
}

func (h *handlers) listAudit(ctx context.Context, actor service.Actor, in *auditRequest) (*reply[Page[AuditEntry]], error) {
	found, err := h.service.AuditTrail(ctx, actor, service.AuditQuery(in.AuditFilter), in.Cursor, in.Limit)
	page := Page[AuditEntry]{Items: []AuditEntry{}, Next: found.Next}
	for _, entry := range found.Entries {
		page.Items = append(page.Items, AuditEntry(entry))
	}
	return &reply[Page[AuditEntry]]{Body: page}, err
}

func (h *handlers) exportAudit(ctx context.Context, actor service.Actor, in *AuditFilter) (*huma.StreamResponse, error) {
	write, err := h.service.ExportAudit(ctx, actor, service.AuditQuery(*in))
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		stream.SetHeader("Content-Type", "text/csv; charset=utf-8")
		if err := write(stream.BodyWriter()); err != nil {
			h.log.WarnContext(ctx, "an export of the audit trail broke off", "error", err)
			panic(http.ErrAbortHandler) // The client must not take half a file for the whole.
		}
	}}, err
}
