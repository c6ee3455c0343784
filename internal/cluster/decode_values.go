package cluster

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// decodeValues takes a chart's values that stand in the spec as keys, in place of a text that holds them.
func (d *Document) decodeValues(n *yaml.Node, path string) string {
	text, err := EncodeYAML(detached(n))
	if err != nil {
		d.failf(n, path, `These values cannot be read. Write them as a text, after "values: |".`)
	}
	return string(text)
}

// detached copies a tree so that it stands alone, whatever its aliases, comments and layout were.
// A value keeps its quotes, since Helm reads words such as "on" and "no" as switches without them.
func detached(n *yaml.Node) *yaml.Node {
	n = resolve(n)
	copied := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value, Style: n.Style &^ yaml.FlowStyle}
	switch {
	case n.ShortTag() == "!!merge":
		copied.Tag = ""
	case strings.Contains(n.Value, "\n"):
		copied.Style = styleOfLines(n.Value)
	}
	for _, child := range n.Content {
		copied.Content = append(copied.Content, detached(child))
	}
	return copied
}
