package web

import (
	"mime"
	"net/http"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/rescue"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeWayOut() {
	s.post("/clusters/:name/export", s.exportCluster)
	s.get("/clusters/:name/detach", func(r *request) error { return s.renderWayOut(r, http.StatusOK, nil) })
	s.post("/clusters/:name/detach", s.detachCluster)
}

func (s *Server) exportCluster(r *request) error {
	archive, err := s.service.ExportCluster(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	r.Response().Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": rescue.ArchiveName(r.name())}))
	return r.Blob(http.StatusOK, rescue.ArchiveType, archive)
}

func (s *Server) renderWayOut(r *request, status int, problems cluster.Problems) error {
	preview, err := s.service.PreviewDetach(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	return render(r, status, views.WayOutPage(r.page, views.WayOut{
		Cluster: clusterView(c), Stops: preview.Stops, Stays: preview.Stays, Obstacle: preview.Obstacle, Typed: r.field("confirm"), Problems: problems,
	}))
}

func (s *Server) detachCluster(r *request) error {
	c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	problems := cluster.Problems{{Message: "This is a newer cluster than the one that the page showed. Check it, and confirm again."}}
	if r.field("id") == c.ID {
		if err = s.service.DetachCluster(r.ctx(), r.actor, c.Name(), r.field("confirm")); err == nil {
			return redirect(r, farewellURL(c.ID))
		}
		if problems = formProblems(err); problems == nil {
			return err
		}
	}
	return s.renderWayOut(r, http.StatusUnprocessableEntity, problems)
}
