package api

func (h *handlers) routeExpiry() {}
