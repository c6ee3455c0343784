package web

func (s *Server) routePeople() { s.routeMembers() }
