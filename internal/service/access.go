package service

import (
	"context"
)

type accessState struct{}

func (s *Service) keepAccess(context.Context) {}
