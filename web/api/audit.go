package api

func (h *handlers) routeAudit() {}
