package api

func (h *handlers) routeTokens() {}
