package api

func (h *handlers) routeSSO() {}
