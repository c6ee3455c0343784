package api

func (h *handlers) routePeople() { h.routeMembers() }
