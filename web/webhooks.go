package web

func (s *Server) routeWebhooks() {}
