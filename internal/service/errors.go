package service

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

// Kind says why a request was refused.
type Kind int

// The kinds of refusal.
const (
	Unauthenticated Kind = iota + 1
	Forbidden
	NotFound
	Conflict
	PreconditionFailed
	TooManyAttempts
	// Unavailable: a cloud, a mirror or a cluster did not answer.
	Unavailable
	DiskFull
)

// HTTPStatus is the status that pages and the API both answer with.
func (k Kind) HTTPStatus() int {
	return map[Kind]int{
		Unauthenticated:    http.StatusUnauthorized,
		Forbidden:          http.StatusForbidden,
		NotFound:           http.StatusNotFound,
		Conflict:           http.StatusConflict,
		PreconditionFailed: http.StatusPreconditionFailed,
		TooManyAttempts:    http.StatusTooManyRequests,
		Unavailable:        http.StatusServiceUnavailable,
		DiskFull:           http.StatusInsufficientStorage,
	}[k]
}

// Error is a refusal whose message may be shown.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

var errUnauthenticated = refuse(Unauthenticated, "Sign in, or send a valid API token.")

func refuse(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// missing turns the store's not-found into a refusal that names the thing.
func missing(err error, what, name string) error {
	if errors.Is(err, store.ErrNotFound) {
		return refuse(NotFound, "There is no %s %s.", what, cluster.Quote(name))
	}
	return err
}

func problem(location, format string, args ...any) error {
	var ps cluster.Problems
	ps.Addf(location, format, args...)
	return ps
}

// kindOf is zero for anything but a refusal.
func kindOf(err error) Kind {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Kind
	}
	return 0
}
