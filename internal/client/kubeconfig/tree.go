package kubeconfig

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

// writeInto keeps what the user has added, such as a namespace, but for what would contradict the new values.
func (e entry) writeInto(root *yaml.Node) error {
	cluster, user, context := bodyOf(root, "clusters", e.name, "cluster"), bodyOf(root, "users", e.name, "user"), bodyOf(root, "contexts", e.name, "context")
	remove(cluster, "certificate-authority", "insecure-skip-tls-verify")
	remove(user, "tokenFile", "client-certificate", "client-key")
	return errors.Join(
		overlay(cluster, e.endpoint), overlay(bodyOf(cluster, "extensions", markName, "extension"), e.mark),
		overlay(user, e.credential), overlay(bodyOf(user, "extensions", markName, "extension"), e.mark),
		overlay(context, binding{Cluster: e.name, User: e.name}),
	)
}

func overlay[T endpoint | credential | binding | mark](mapping *yaml.Node, fields T) error {
	var encoded yaml.Node
	if err := encoded.Encode(fields); err != nil {
		return err
	}
	for pair := range slices.Chunk(encoded.Content, 2) {
		set(mapping, pair[0].Value, pair[1])
	}
	return nil
}

// bodyOf finds or adds the body in "list: [{name: name, body: {}}]".
func bodyOf(parent *yaml.Node, list, name, body string) *yaml.Node {
	items := child(parent, list, yaml.SequenceNode)
	at := slices.IndexFunc(items.Content, func(item *yaml.Node) bool {
		var named struct{ Name string }
		return item.Decode(&named) == nil && named.Name == name
	})
	if at < 0 {
		at = len(items.Content)
		items.Content = append(items.Content, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar("name"), scalar(name)}})
	}
	return child(resolve(items.Content[at]), body, yaml.MappingNode)
}

// child finds the value of a key, or puts an empty one in place of none or null.
func child(mapping *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	value := valueOf(mapping, key)
	if value == nil || value.Kind != kind {
		value = &yaml.Node{Kind: kind}
		set(mapping, key, value)
	}
	value.Style = 0
	return value
}

func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	if at := indexOf(mapping, key); at >= 0 {
		return resolve(mapping.Content[at+1])
	}
	return nil
}

func set(mapping *yaml.Node, key string, value *yaml.Node) {
	at := indexOf(mapping, key)
	if at < 0 {
		mapping.Content = append(mapping.Content, scalar(key), value)
		return
	}
	if value.Kind == yaml.ScalarNode {
		value.LineComment = mapping.Content[at+1].LineComment
	}
	mapping.Content[at+1] = value
}

func remove(mapping *yaml.Node, keys ...string) {
	for _, key := range keys {
		if at := indexOf(mapping, key); at >= 0 {
			mapping.Content = slices.Delete(mapping.Content, at, at+2)
		}
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// scalar quotes a name such as "no", which kubectl's older YAML would take for a boolean.
func scalar(text string) *yaml.Node {
	var node yaml.Node
	if node.Encode(text) != nil {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	return &node
}
