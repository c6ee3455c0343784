package main

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

// stopLimit leaves some of the ten seconds that Docker waits before it kills.
const stopLimit = 7 * time.Second

// untilStopped runs work, and once the context has ended waits for it only so long. The process must then exit.
// What is cut off loses nothing: its intent is stored, and the next start looks at what became of it.
func untilStopped(ctx context.Context, log *slog.Logger, work func() error) error {
	ended := make(chan error, 1)
	go func() { ended <- work() }()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		log.Info("stopping")
		select {
		case err = <-ended:
		case <-time.After(stopLimit):
			log.Warn("stopped with calls still unanswered; the next start finds out what became of them")
		}
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
