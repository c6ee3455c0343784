package api

func (h *handlers) routeTemplates() {}
