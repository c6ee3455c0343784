package node

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

// settingsFile holds the spec's extra settings. k3s reads it after config.yaml,
// where a plain list would replace k3yard's own, so each list's key ends in +.
func settingsFile(spec *cluster.Spec, group cluster.Group) (File, error) {
	settings := spec.SettingsOf(group)
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		name, kind := key, cluster.KindOfSetting(key)
		if kind == cluster.ListSetting {
			name += "+"
		}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, settings[key].Node(kind))
	}
	content, err := yaml.Marshal(mapping)
	if err != nil {
		return File{}, fmt.Errorf("render the settings: %w", err)
	}
	return File{Path: Of(spec.Distribution()).ConfigFile() + ".d/50-k3yard-settings.yaml", Content: content}, nil
}
