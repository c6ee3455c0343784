package specform

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

// YAML writes the form as a spec. What a spec cannot hold (a count that is no
// number, a key set twice, an empty allow-list) is written too, to be refused there.
func (f *Form) YAML() (string, error) {
	whole := f.Document().Spec
	spec := whole.Clone()
	for _, group := range spec.Groups() {
		group.Labels, group.Annotations = nil, nil // written below, as they were typed
		for i := range group.Hosts {
			group.Hosts[i].Labels, group.Hosts[i].Annotations = nil, nil
		}
	}
	root, err := spec.Tree()
	if err != nil {
		return "", err
	}
	for i, pool := range child(root, "pools").Content {
		f.Pools[i].restore(pool, &spec.Pools[i].Machines, f.Can())
	}
	restoreCount(root, f.Upkeep.Concurrency, spec.Upgrades.Concurrency, "upgrades", "concurrency")
	if !spec.External() {
		f.Control.restore(child(root, ControlPath), &spec.ControlPlane.Machines, f.Can())
		restoreCount(root, f.Upkeep.BackupsKept, spec.Backups.Keep, "backups", "keep")
	}
	if f.Topology.hasPort(f.Can()) && !spec.External() {
		restoreCount(root, f.Topology.Port, spec.Network.APIBalancers.Port, "network", "apiBalancers", "port")
	}
	if spec.NamesStoredTemplate() {
		writeEmptied(root, reflect.ValueOf(whole))
	}
	text, err := cluster.EncodeYAML(root)
	return string(text), err
}

// writeEmptied spells out each list or map that is empty. Left out, it would take the template's value.
func writeEmptied(root *yaml.Node, v reflect.Value, keys ...string) {
	switch {
	case v.Kind() == reflect.Struct:
		for declared, field := range v.Fields() {
			key, _, _ := strings.Cut(declared.Tag.Get("yaml"), ",")
			writeEmptied(root, field, slices.Concat(keys, strings.Fields(key))...)
		}
	case v.Kind() != reflect.Slice && v.Kind() != reflect.Map, v.IsNil():
	case v.Len() == 0 && v.Kind() == reflect.Map:
		*child(root, keys...) = yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	case v.Len() == 0:
		*child(root, keys...) = yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	case v.Type() == reflect.TypeFor[[]cluster.Pool]():
		for i, pool := range child(root, keys...).Content {
			writeEmptied(pool, v.Index(i))
		}
	}
}

func (g *Group) restore(node *yaml.Node, read *cluster.Machines, can cluster.Capabilities) {
	if can.LeastDiskGB > 0 {
		restoreCount(node, g.DiskGB, read.DiskGB, "diskGB")
	}
	if g.Scales(can) {
		restoreCount(node, g.Least, read.Autoscale.Min, "autoscale", "min")
		restoreCount(node, g.Most, read.Autoscale.Max, "autoscale", "max")
	} else if len(read.Hosts) == 0 {
		restoreCount(node, g.Count, read.Count, "count")
	}
	for i := range read.Hosts {
		g.Hosts[i].restore(child(node, "hosts").Content[i])
	}
	restorePairs(node, "labels", readPairs(g.Labels))
	restorePairs(node, "annotations", readPairs(g.Annotations))
}

func (h Host) restore(node *yaml.Node) {
	labels, annotations := readPairs(h.Labels), readPairs(h.Annotations)
	if node.Kind == yaml.ScalarNode && len(labels)+len(annotations) > 0 {
		*node = yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar("name"), scalar(h.Name)}}
	}
	restorePairs(node, "labels", labels)
	restorePairs(node, "annotations", annotations)
}

func restoreCount(node *yaml.Node, typed string, read *int, keys ...string) {
	if read == nil && strings.TrimSpace(typed) != "" {
		*child(node, keys...) = *scalar(typed)
	}
}

func restorePairs(group *yaml.Node, key string, pairs []pair) {
	if len(pairs) == 0 {
		return
	}
	mapping := child(group, key)
	for _, p := range pairs {
		mapping.Content = append(mapping.Content, scalar(p.key), scalar(p.value))
	}
}

// child follows keys through mappings, adding those that are missing.
func child(node *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return node
	}
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].Value == keys[0] {
			return child(node.Content[i+1], keys[1:]...)
		}
	}
	added := &yaml.Node{Kind: yaml.MappingNode}
	node.Content = append(node.Content, scalar(keys[0]), added)
	return child(added, keys[1:]...)
}

func scalar(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\uFFFD")}
	// A block scalar does not keep leading white space in every position.
	if text != strings.TrimLeft(text, " \t\n") || text == "<<" {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
