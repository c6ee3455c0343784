package service

import "context"

// DeletionWarnings says what deleting a cluster does to others. Unlike PreviewDeletion, it asks no cloud.
func (s *Service) DeletionWarnings(_ context.Context, actor Actor, name string) ([]string, error) {
	c, err := s.changeable(actor, name, "cluster.delete")
	if err != nil {
		return nil, err
	}
	return s.rancherDependents(c)
}
