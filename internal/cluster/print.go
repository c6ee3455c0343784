package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// YAML renders a spec that has its defaults as people write it.
func (s *Spec) YAML() ([]byte, error) {
	root, err := s.Tree()
	if err != nil {
		return nil, err
	}
	return EncodeYAML(root)
}

// Tree is the spec as YAML that can still be added to.
func (s *Spec) Tree() (*yaml.Node, error) {
	// The YAML library cannot read back its own block for a text that starts with
	// a tab, so texts of several lines pass through it quoted, and get their style here.
	spec := s.Clone()
	for _, group := range spec.Groups() {
		quoteValues(group.Annotations)
		for _, host := range group.Hosts {
			quoteValues(host.Annotations)
		}
	}
	maskLines(reflect.ValueOf(&spec))
	var root yaml.Node
	if err := root.Encode(&spec); err != nil {
		return nil, fmt.Errorf("render the spec: %w", err)
	}
	unmaskLines(&root)
	unquoteAnnotations(&root)
	if spec.Pools == nil { // Printed, they would read back as none instead of the template's.
		at := slices.IndexFunc(root.Content, func(n *yaml.Node) bool { return n.Kind == yaml.SequenceNode && len(n.Content) == 0 })
		root.Content = slices.Delete(root.Content, at-1, at+1)
	}
	return &root, nil
}

// EncodeYAML writes a tree, indented as a spec is.
func EncodeYAML(root *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(root), encoder.Close()); err != nil {
		return nil, fmt.Errorf("render the spec: %w", err)
	}
	return out.Bytes(), nil
}

const mask = "\x00"

func maskLines(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		maskLines(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			maskLines(field)
		}
	case reflect.Slice:
		for _, element := range v.Seq2() {
			maskLines(element)
		}
	case reflect.String:
		if strings.ContainsAny(v.String(), "\n"+mask) {
			v.SetString(mask + strconv.Quote(v.String()))
		}
	}
}

// unmaskLines reports whether the tree holds such a text, which would be unreadable inside braces.
func unmaskLines(n *yaml.Node) (found bool) {
	if quoted, masked := strings.CutPrefix(n.Value, mask); masked {
		if text, err := strconv.Unquote(quoted); err == nil {
			n.Value, n.Style, found = text, styleOfLines(text), true
		}
	}
	for _, child := range n.Content {
		if unmaskLines(child) {
			n.Style, found = n.Style&^yaml.FlowStyle, true
		}
	}
	return found
}

// styleOfLines is a block, wherever one reads back the same.
func styleOfLines(text string) yaml.Style {
	if strings.IndexAny(text, " \t\n") == 0 || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }) {
		return yaml.DoubleQuotedStyle
	}
	return yaml.LiteralStyle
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
func (a Allow) IsZero() bool {
	return a.SSH == nil && a.API == nil && len(a.NodePorts)+len(a.Peers) == 0
}

// MarshalYAML prints an empty list as one. Left out, it would read back as open to all.
func (a Allow) MarshalYAML() (any, error) {
	var lists struct {
		SSH       *[]string `yaml:"ssh,omitempty,flow"`
		API       *[]string `yaml:"api,omitempty,flow"`
		NodePorts []string  `yaml:"nodePorts,omitempty,flow"`
		Peers     []string  `yaml:"peers,omitempty,flow"`
	}
	lists.NodePorts, lists.Peers = a.NodePorts, a.Peers
	if a.SSH != nil {
		lists.SSH = &a.SSH
	}
	if a.API != nil {
		lists.API = &a.API
	}
	return lists, nil
}
