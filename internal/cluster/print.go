package cluster

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML renders a spec that has its defaults as people write it.
func (s *Spec) YAML() ([]byte, error) {
	// The YAML library cannot read back its own block for a text that starts with
	// a tab, so annotations pass through it quoted, and get their style here.
	spec := s.Clone()
	for _, group := range spec.Groups() {
		quoteValues(group.Annotations)
		for _, host := range group.Hosts {
			quoteValues(host.Annotations)
		}
	}
	var root yaml.Node
	if err := root.Encode(&spec); err != nil {
		return nil, fmt.Errorf("render the spec: %w", err)
	}
	unquoteAnnotations(&root)
	if spec.Pools == nil { // Printed, they would read back as none instead of the template's.
		at := slices.IndexFunc(root.Content, func(n *yaml.Node) bool { return n.Kind == yaml.SequenceNode && len(n.Content) == 0 })
		root.Content = slices.Delete(root.Content, at-1, at+1)
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return nil, fmt.Errorf("render the spec: %w", err)
	}
	return out.Bytes(), encoder.Close()
}

func quoteValues(pairs map[string]string) {
	for key, value := range pairs {
		pairs[key] = strconv.Quote(value)
	}
}

func unquoteAnnotations(n *yaml.Node) {
	for i, child := range n.Content {
		if child.Kind != yaml.MappingNode || i == 0 || n.Content[i-1].Value != "annotations" {
			unquoteAnnotations(child)
			continue
		}
		for v := 1; v < len(child.Content); v += 2 {
			value := child.Content[v]
			value.Value, _ = strconv.Unquote(value.Value)
			if value.Style = 0; strings.Contains(value.Value, "\n") {
				value.Style = yaml.DoubleQuotedStyle
			}
		}
	}
}

// IsZero keeps a list that was written empty from being left out.
func (a Allow) IsZero() bool { return a.SSH == nil && a.API == nil && len(a.NodePorts) == 0 }

// MarshalYAML prints an empty list as one. Left out, it would read back as open to all.
func (a Allow) MarshalYAML() (any, error) {
	var lists struct {
		SSH       *[]string `yaml:"ssh,omitempty,flow"`
		API       *[]string `yaml:"api,omitempty,flow"`
		NodePorts []string  `yaml:"nodePorts,omitempty,flow"`
	}
	lists.NodePorts = a.NodePorts
	if a.SSH != nil {
		lists.SSH = &a.SSH
	}
	if a.API != nil {
		lists.API = &a.API
	}
	return lists, nil
}
