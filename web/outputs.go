package web

import (
	"mime"
	"net/http"
)

func (s *Server) downloadOutputs(r *request) error {
	file, err := s.service.OutputsFile(r.ctx(), r.actor, r.name(), r.QueryParam("format"))
	if err != nil {
		return err
	}
	r.Response().Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	return r.Blob(http.StatusOK, file.MediaType, file.Content)
}
