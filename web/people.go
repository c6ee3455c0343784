package web

func (s *Server) routePeople() {}
