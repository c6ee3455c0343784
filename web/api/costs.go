package api

func (h *handlers) routeCosts() {}
