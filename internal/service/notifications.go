package service

import (
	"context"

	"github.com/k3yard/k3yard/internal/notify"
)

type notifyState struct{}

func (s *Service) keepNotifying(context.Context) {}

// notify queues an event for every webhook that wants it.
func (s *Service) notify(notify.Event) {}
