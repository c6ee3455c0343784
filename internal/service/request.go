package service

import (
	"context"
	"log/slog"

	"github.com/k3yard/k3yard/internal/logging"
)

// within ties an actor to the request that they are making, for the log.
func (a Actor) within(ctx context.Context) Actor {
	a.requestID = logging.RequestID(ctx)
	return a
}

// admittedTo is within for an actor who has proved who they are, and is then named in the access line.
func (a Actor) admittedTo(ctx context.Context) Actor {
	if a.ID != "" {
		logging.NoteActor(ctx, a.Name)
	}
	return a.within(ctx)
}

// logFor is the log for what an actor causes.
func (s *Service) logFor(actor Actor) *slog.Logger { return logging.ForRequest(s.log, actor.requestID) }
