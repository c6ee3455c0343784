package web

func (s *Server) routeExpiry() {}
