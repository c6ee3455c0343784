//go:build bench

package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

const k3yardClient = "k3yard"

// tally splits a project's API calls by who made them.
type tally struct{ k3yard, controllers int }

func count(requests []hetzner.LoggedCall) (t tally) {
	for _, request := range requests {
		if request.Client == k3yardClient {
			t.k3yard++
		} else {
			t.controllers++
		}
	}
	return t
}

// requestsSince reads the sandbox's own log of a project's API calls.
func (r *rig) requestsSince(ctx context.Context, token string, since time.Time) ([]hetzner.LoggedCall, error) {
	requests, err := askSandbox[[]hetzner.LoggedCall](ctx, r, token, hetzner.ControlPath+"log")
	if err != nil {
		return nil, err
	}
	requests = slices.DeleteFunc(requests, func(request hetzner.LoggedCall) bool { return request.At.Before(since) })
	if count(requests).k3yard == 0 {
		return nil, errors.New("the sandbox has logged no call by k3yard, which would meet any target")
	}
	return requests, nil
}
