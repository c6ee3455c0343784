package api

func (h *handlers) routePeople() {}
