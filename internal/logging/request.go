package logging

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// RequestHeader carries the request's id in every answer.
const RequestHeader = "X-Request-Id"

type requestKey struct{}

type request struct {
	id    string
	actor atomic.Pointer[string]
}

func requestOf(ctx context.Context) *request {
	if r, found := ctx.Value(requestKey{}).(*request); found {
		return r
	}
	return &request{}
}

// WithRequestID marks a context as that of a request.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestKey{}, &request{id: id})
}

// RequestID is empty outside a request.
func RequestID(ctx context.Context) string { return requestOf(ctx).id }

// NoteActor says who is behind a request, for its access line.
func NoteActor(ctx context.Context, name string) { requestOf(ctx).actor.Store(&name) }

// ForRequest is for code that logs without a context. An empty id adds nothing.
func ForRequest(log *slog.Logger, id string) *slog.Logger {
	if id == "" {
		return log
	}
	return log.With(RequestKey, id)
}
