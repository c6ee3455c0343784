package web

import (
	"mime"
	"net/http"
	"time"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeAccess() {
	s.post("/clusters/:name/kubeconfig", s.downloadKubeconfig)
}

func (s *Server) downloadKubeconfig(r *request) error {
	ttl, err := time.ParseDuration(r.field("ttl"))
	if err != nil {
		return failure{http.StatusUnprocessableEntity, "Choose how long the kubeconfig lasts."}
	}
	issued, err := s.service.IssueKubeconfig(r.ctx(), r.actor, r.name(), service.KubeconfigRequest{Type: service.Direct, TTL: ttl})
	if err != nil {
		return err
	}
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": views.KubeconfigFile(r.name())})
	r.Response().Header().Set("Content-Disposition", disposition)
	return r.Blob(http.StatusOK, "application/yaml", issued.File)
}
