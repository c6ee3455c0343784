package web

func (s *Server) routeExpiry() { s.post("/clusters/:name/extend", s.extendCluster) }

func (s *Server) extendCluster(r *request) error {
	_, err := s.service.ExtendCluster(r.ctx(), r.actor, r.name(), r.field("by"))
	return acted(r, err)
}
