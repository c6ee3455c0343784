package service

import (
	"context"
)

type ssoState struct{}

func (s *Service) keepVouching(context.Context) {}

// PasswordSignIn reports whether signing in with a password is switched on.
func (s *Service) PasswordSignIn(context.Context) (bool, error) { return true, nil }
