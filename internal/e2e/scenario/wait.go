package scenario

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const pollInterval = 100 * time.Millisecond

// hopelessError ends a wait at once.
type hopelessError struct{ error }

// Hopeless marks an error from a Wait check that no further try can cure.
func Hopeless(err error) error { return hopelessError{err} }

// Wait repeats check until it returns nil or a Hopeless error. If ctx ends
// first, the error includes what the check last complained of.
func Wait(ctx context.Context, interval time.Duration, check func() error) error {
	var last error
	for {
		err := check()
		if err == nil {
			return nil
		}
		if hopeless, ok := errors.AsType[hopelessError](err); ok {
			return hopeless.error
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		case <-time.After(interval):
		}
	}
}
