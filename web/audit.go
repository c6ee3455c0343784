package web

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

const auditPageSize = 50

func (s *Server) routeAudit() {
	s.get("/audit", s.showAudit)
	s.get("/audit.csv", s.exportAudit)
}

func auditQuery(r *request) service.AuditQuery {
	return service.AuditQuery{
		Text: r.QueryParam("q"), Actor: r.QueryParam("actor"), Action: r.QueryParam("action"), Team: r.QueryParam("team"),
		Refused: r.QueryParam("refused"), Since: r.QueryParam("since"), Until: r.QueryParam("until"),
	}
}

func (s *Server) showAudit(r *request) error {
	query, cursor := auditQuery(r), r.QueryParam("cursor")
	page, err := s.service.AuditTrail(r.ctx(), r.actor, query, cursor, auditPageSize)
	status := statusOf(err)
	if err != nil && status != http.StatusUnprocessableEntity {
		return err
	}
	trail := views.AuditTrail{Filter: views.AuditFilter(query), Entries: page.Entries, Cursor: cursor, Next: page.Next, Problems: formProblems(err)}
	if trail.Teams, err = s.service.OwnedTeamNames(r.ctx(), r.actor); err != nil {
		return err
	}
	return render(r, status, views.Audit(r.page, trail))
}

func (s *Server) exportAudit(r *request) error {
	write, err := s.service.ExportAudit(r.ctx(), r.actor, auditQuery(r))
	if err != nil {
		return err
	}
	r.Response().Header().Set("Content-Type", "text/csv; charset=utf-8")
	r.Response().Header().Set("Content-Disposition", `attachment; filename="k3yard-audit.csv"`)
	return write(r.Response())
}
