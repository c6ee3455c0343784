package web

func (s *Server) routeTemplates() {}
