package api

func (h *handlers) routeApprovals() {}
