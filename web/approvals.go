package web

func (s *Server) routeApprovals() {}
