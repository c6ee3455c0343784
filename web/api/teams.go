package api

func (h *handlers) routeTeams() {}
