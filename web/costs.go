package web

func (s *Server) routeCosts() {}
