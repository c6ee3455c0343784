package api

func (h *handlers) routeWebhooks() {}
