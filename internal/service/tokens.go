package service

import (
	"context"

	"github.com/k3yard/k3yard/internal/auth"
)

// ActorForToken finds whose API token this is.
func (s *Service) ActorForToken(_ context.Context, token, from string) (Actor, error) {
	record, err := s.store.APIToken(auth.HashToken(token))
	if err != nil {
		return Actor{}, unknownCredential(err)
	}
	return s.tokenActor(record, from)
}
