package web

import (
	"time"

	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeTokenRotation() {
	s.get("/events/accounts/:name/rotation", s.streamTokenRotation)
}

func (s *Server) tokenRotation(r *request) (views.TokenRotation, error) {
	rotation, err := s.service.TokenRotation(r.ctx(), r.actor, r.name())
	return views.TokenRotation{
		ReplacedAt: rotation.ReplacedAt, Done: rotation.Done(),
		Holders: each(rotation.Holders, func(h service.TokenHolder) views.TokenHolder {
			return views.TokenHolder{Cluster: h.Cluster, Team: h.Team, Holdup: string(h.Holdup), Advice: h.Holdup.Advice(), Detached: h.Holdup == service.HoldupDetached}
		}),
	}, err
}

func (s *Server) streamTokenRotation(r *request) error {
	changed, unsubscribe := s.service.Subscribe(events.AllClusters)
	defer unsubscribe()
	return s.follow(r, changed, func(e *stream) (time.Duration, error) {
		rotation, err := s.tokenRotation(r)
		if err != nil {
			return 0, err
		}
		account, err := s.service.Account(r.ctx(), r.actor, r.name())
		if err != nil {
			return 0, err
		}
		return keepAlive, e.draw(views.TokenRotationUpdate(account.Provider, rotation))
	})
}
