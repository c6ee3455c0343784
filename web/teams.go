package web

func (s *Server) routeTeams() {}
