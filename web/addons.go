package web

import (
	"context"
	"time"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

// readAddonsEvery is how often an open Add-ons tab asks Kubernetes again.
const readAddonsEvery = 3 * time.Second

func (s *Server) readAddons(ctx context.Context, actor service.Actor, c views.Cluster) views.Addons {
	reading, err := s.service.ReadAddons(ctx, actor, c.Name())
	if err != nil {
		return views.Addons{Trouble: explain(err).message}
	}
	view := views.Addons{Workloads: reading.Workloads, Trouble: reading.Trouble, Logs: map[string]string{}}
	for _, a := range reading.Addons {
		if !c.MayChange || view.Trouble != "" {
			break
		}
		if view.Logs[a.Name], err = s.service.AddonLog(ctx, actor, c.Name(), a.Name); err != nil {
			view.Trouble = explain(err).message
		}
	}
	return view
}
