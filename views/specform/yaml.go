package specform

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

// YAML writes the form as a spec. What a spec cannot hold (a count that is no
// number, a key set twice, an empty allow-list) is written too, to be refused there.
func (f *Form) YAML() (string, error) {
	spec := f.Document().Spec
	for _, group := range spec.Groups() {
		group.Labels, group.Annotations = nil, nil // written below, as they were typed
		for i := range group.Hosts {
			group.Hosts[i].Labels, group.Hosts[i].Annotations = nil, nil
		}
	}
	var root yaml.Node
	if err := root.Encode(&spec); err != nil {
		return "", fmt.Errorf("write the spec: %w", err)
	}
	f.Control.restore(child(&root, ControlPath), &spec.ControlPlane.Machines)
	for i, pool := range child(&root, "pools").Content {
		f.Pools[i].restore(pool, &spec.Pools[i].Machines)
	}
	restoreCount(&root, f.Upkeep.Concurrency, spec.Upgrades.Concurrency, "upgrades", "concurrency")
	restoreCount(&root, f.Upkeep.BackupsKept, spec.Backups.Keep, "backups", "keep")
	empty := yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	if f.Can().Network && len(spec.Network.Allow.SSH) == 0 {
		*child(&root, "network", "allow", "ssh") = empty
	}
	if f.Can().Network && len(spec.Network.Allow.API) == 0 {
		*child(&root, "network", "allow", "api") = empty
	}
	if spec.NamesStoredTemplate() {
		writeEmptied(&root)
		if f.Can().Network {
			writeEmpty(child(&root, "network"), "rules", yaml.SequenceNode)
			writeEmpty(child(&root, "network", "allow"), "nodePorts", yaml.SequenceNode)
		}
	}

	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return "", fmt.Errorf("write the spec: %w", err)
	}
	return out.String(), encoder.Close()
}

// writeEmptied spells out each key that has nothing. Left out, it would take the template's value.
func writeEmptied(root *yaml.Node) {
	writeEmpty(root, "sshKeys", yaml.SequenceNode)
	writeEmpty(root, "namespaces", yaml.SequenceNode)
	writeEmpty(child(root, "kubernetes"), "settings", yaml.MappingNode)
	writeEmpty(child(root, "kubernetes"), "workerSettings", yaml.MappingNode)
	writeEmpty(child(root, "upgrades", "window"), "days", yaml.SequenceNode)
	for _, group := range append([]*yaml.Node{child(root, ControlPath)}, child(root, "pools").Content...) {
		writeEmpty(group, "labels", yaml.MappingNode)
		writeEmpty(group, "annotations", yaml.MappingNode)
		writeEmpty(group, "taints", yaml.SequenceNode)
		writeEmpty(group, "settings", yaml.MappingNode)
	}
}

func writeEmpty(mapping *yaml.Node, key string, kind yaml.Kind) {
	if value := child(mapping, key); len(value.Content) == 0 {
		*value = yaml.Node{Kind: kind, Style: yaml.FlowStyle}
	}
}

func (g *Group) restore(node *yaml.Node, read *cluster.Machines) {
	if len(read.Hosts) == 0 {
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
