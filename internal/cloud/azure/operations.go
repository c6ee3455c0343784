package azure

import (
	"context"
	"errors"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/k3yard/k3yard/internal/cloud"
)

const (
	firstPoll   = 100 * time.Millisecond
	slowestPoll = 5 * time.Second
	// longestAdvice bounds the pause that an operation may ask for.
	longestAdvice = 15 * time.Second
)

// operation is a long one that has been accepted.
type operation interface {
	Done() bool
	wait(ctx context.Context) error
}

// sender sends a request that changes something. It returns no operation if that is through at once.
type sender func(ctx context.Context) (operation, error)

type polled[T any] struct{ *runtime.Poller[T] }

// begun takes what the SDK's Begin methods return.
func begun[T any](poller *runtime.Poller[T], err error) (operation, error) {
	return polled[T]{poller}, err
}

// wait stands in for PollUntilDone, which has one pace for what takes a second and what takes minutes.
func (p polled[T]) wait(ctx context.Context) error {
	return until(ctx, func() (bool, time.Duration, error) {
		response, err := p.Poll(ctx) //nolint:bodyclose // The SDK has read and closed it.
		if err != nil || !p.Done() {
			return false, retryAfter(response), err
		}
		_, err = p.Result(ctx)
		return true, 0, err
	})
}

// until asks at growing pauses, or at the advised one, and sits out throttling.
func until(ctx context.Context, ask func() (done bool, advice time.Duration, err error)) error {
	for pause := firstPoll; ; pause = min(pause*3/2, slowestPoll) {
		done, advice, err := ask()
		wait := max(pause, min(advice, longestAdvice))
		if throttled, ok := errors.AsType[*cloud.ThrottledError](err); ok {
			wait = time.Until(throttled.Until)
		} else if done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}

// start sends a request. Once sent it is never cancelled, so that its outcome is known.
func start(ctx context.Context, send sender) (operation, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return send(context.WithoutCancel(ctx))
}

// carryOut sends a request and waits for its operation. Only the waiting can be cancelled.
func carryOut(ctx context.Context, send sender) error {
	accepted, err := start(ctx, send)
	if err != nil || accepted == nil {
		return err
	}
	return accepted.wait(ctx)
}

// gather reads every page.
func gather[Page, Item any](ctx context.Context, pager *runtime.Pager[Page], items func(Page) []*Item) ([]*Item, error) {
	var all []*Item
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

// value is zero for a field that Azure has left out.
func value[T any](field *T) (v T) {
	if field != nil {
		v = *field
	}
	return v
}
