package web

func (s *Server) routeTokens() {}
