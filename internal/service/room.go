package service

import (
	"context"
	"errors"
	"time"

	"github.com/k3yard/k3yard/internal/store"
)

const roomCheckEvery = 5 * time.Second

var errDiskFull = &Error{
	Kind:    DiskFull,
	Message: "k3yard's disk is full, so it cannot store any change. Nothing is lost, and the clusters run on. Make room for its data folder, and try again.",
}

// RefusalIn finds the part of an error that may be shown to whoever asked.
func RefusalIn(err error) (*Error, bool) {
	if errors.Is(err, store.ErrDiskFull) {
		return errDiskFull, true
	}
	return errors.AsType[*Error](err)
}

// Ready says why k3yard cannot do its work, or else returns nil. Anyone may ask.
func (s *Service) Ready() error {
	if s.store.Room() != nil {
		return errDiskFull
	}
	return nil
}

// keepRoom logs when the disk fills, and when it has room again.
func (s *Service) keepRoom(ctx context.Context) {
	for full := false; ; {
		err := s.store.Room()
		if err != nil && !full {
			s.log.Error("nothing can be stored, so all work waits", "error", err)
		} else if err == nil && full {
			s.log.Info("the disk has room again, and work goes on")
			s.notifications.wake()
		}
		if full = err != nil; !awaitSignal(ctx, nil, roomCheckEvery) {
			return
		}
	}
}
