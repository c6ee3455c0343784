package service

import (
	"context"

	"github.com/k3yard/k3yard/internal/cluster"
)

// TeamTemplateChoices lists the templates that a team can be limited to.
func (s *Service) TeamTemplateChoices(context.Context, Actor) ([]string, error) {
	var names []string
	for _, preset := range cluster.Presets() {
		names = append(names, preset.Name)
	}
	return names, nil
}
