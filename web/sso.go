package web

func (s *Server) routeSSO() {}
