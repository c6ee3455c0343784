package gce

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/k3yard/k3yard/internal/cloud"
)

const (
	// longestWait ends a call that Google would hold for two minutes, before the client gives up on it.
	longestWait  = cloud.RequestTimeout - 5*time.Second
	shortPause   = 500 * time.Millisecond
	mostFailures = 3
)

// errUnsettled says that an operation was begun, and that its end was not seen.
var errUnsettled = errors.New("the outcome is not known")

// change is what the SDK's calls that begin an operation have in common.
type change[Call any] interface {
	RequestId(id string) Call
	Context(ctx context.Context) Call
	Do(options ...googleapi.CallOption) (*compute.Operation, error)
}

// carryOut makes a change and waits for its end. The operation is nil if none began.
func carryOut[Call change[Call]](ctx context.Context, p *Provider, call Call) (*compute.Operation, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Once sent it is never cancelled, so that its operation is known. The id is new each time:
	// one that outlived this call would bring back a failed operation long after its cause.
	call = call.RequestId(uuid.NewString()).Context(context.WithoutCancel(ctx))
	op, err := call.Do()
	if unanswered(err) && pause(ctx, shortPause) == nil {
		first := err
		op, err = call.Do()
		// Being throttled says nothing of the first request, which may have been carried out.
		if _, throttled := errors.AsType[*cloud.ThrottledError](explain(err)); throttled {
			err = first
		}
	}
	if err != nil {
		return nil, explain(err)
	}
	return op, p.await(ctx, op)
}

func (p *Provider) await(ctx context.Context, op *compute.Operation) error {
	var next time.Time
	for failures := 0; op.Status != "DONE"; {
		if err := pause(ctx, time.Until(next)); err != nil {
			return fmt.Errorf("%w: %w", errUnsettled, err)
		}
		next = time.Now().Add(shortPause)
		current, err := p.waitOnce(ctx, op)
		if err == nil {
			op, failures = current, 0
		} else if failures++; failures == mostFailures {
			// The cause is only quoted, since it says nothing of the operation.
			return fmt.Errorf("%w: %s", errUnsettled, explain(err).Error())
		} else if throttled, ok := errors.AsType[*cloud.ThrottledError](explain(err)); ok {
			next = throttled.Until
		}
	}
	return outcome(op)
}

func (p *Provider) waitOnce(ctx context.Context, op *compute.Operation) (current *compute.Operation, err error) {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	switch {
	case op.Zone != "":
		current, err = p.api.ZoneOperations.Wait(p.project, path.Base(op.Zone), op.Name).Context(ctx).Do()
	case op.Region != "":
		current, err = p.api.RegionOperations.Wait(p.project, path.Base(op.Region), op.Name).Context(ctx).Do()
	default:
		current, err = p.api.GlobalOperations.Wait(p.project, op.Name).Context(ctx).Do()
	}
	if current == nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return op, nil
	}
	return current, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
