package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

// shortestHidden keeps a value such as "on" from garbling every log line.
const shortestHidden = 6

// secretValues opens the secrets that the spec names.
func (r *runner) secretValues(c *cluster.Cluster) (cluster.SecretValues, error) {
	var names []cluster.SecretName
	for _, use := range c.Spec.SecretUses() {
		names = append(names, use.Name)
	}
	if len(names) == 0 {
		return cluster.SecretValues{}, nil
	}
	return r.engine.store.SecretValues(c.Spec.Team, names)
}

// hideSecrets adds the values of changed secrets to what is redacted. Former ones stay, since logs may hold them.
func (r *runner) hideSecrets(c *cluster.Cluster) {
	if maps.Equal(r.hiddenFor, c.Secrets) {
		return
	}
	values, err := r.secretValues(c)
	if err != nil {
		r.engine.log.Error("cannot open a cluster's secrets", "cluster", r.name, "error", err)
		return
	}
	hidden := slices.Clone(*r.hidden.Load())
	for name, value := range values {
		if parts, known := secretParts(&c.Spec, name, value); known {
			hidden = append(hidden, parts...)
			continue
		}
		var document yaml.Node
		_ = yaml.Unmarshal([]byte(value), &document) // A password need not be YAML.
		hidden = append(append(hidden, strings.TrimSpace(value)), scalarValues(&document)...)
	}
	hidden = slices.DeleteFunc(hidden, func(text string) bool { return len(text) < shortestHidden })
	// The longest go first, so that one that holds another is hidden whole.
	slices.SortFunc(hidden, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.hidden.Store(new(slices.Compact(hidden)))
	r.hiddenFor = c.Secrets
}

// scalarValues leaves out the keys of mappings.
func scalarValues(n *yaml.Node) []string {
	if n.Kind == yaml.ScalarNode {
		return []string{strings.TrimSpace(n.Value)}
	}
	var values []string
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			values = append(values, scalarValues(child)...)
		}
	}
	return values
}
