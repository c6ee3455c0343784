package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var plainText = regexp.MustCompile(`^[a-zA-Z/][!-~]*$`)

// A setting is kept as text, and written with the type that its key takes.
// Text that does not fit the type stays text, so that it reads back the same.

// plain reports whether the values are one boolean or number in its usual spelling.
func (v Setting) plain(kind SettingKind) bool {
	if len(v) != 1 {
		return false
	}
	number, err := parseWhole(v[0])
	return kind == SwitchSetting && (v[0] == "true" || v[0] == "false") || kind == NumberSetting && err == nil && strconv.Itoa(number) == v[0]
}

func (v Setting) listed(kind SettingKind) bool { return kind == ListSetting || len(v) != 1 }

// MarshalJSON writes each value with the type that its key takes.
func (s Settings) MarshalJSON() ([]byte, error) {
	typed := make(map[string]json.RawMessage, len(s))
	for key, values := range s {
		switch kind := KindOfSetting(key); {
		case values.plain(kind):
			typed[key] = json.RawMessage(values[0])
		case values.listed(kind):
			typed[key], _ = json.Marshal(values) // Plain strings always encode.
		default:
			typed[key], _ = json.Marshal(values[0])
		}
	}
	return json.Marshal(typed)
}

// UnmarshalJSON reads a string, a number, a boolean, or a list of those.
func (v *Setting) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		items = []json.RawMessage{data}
	}
	*v = nil
	for _, raw := range items {
		text := string(raw)
		if strings.ContainsAny(text[:1], "{[") {
			return fmt.Errorf("a setting is a value or a list of values, not %s", clip(text))
		} else if text[0] == '"' {
			if err := json.Unmarshal(raw, &text); err != nil {
				return err
			}
		}
		*v = append(*v, text)
	}
	return nil
}

// MarshalYAML writes each value with the type that its key takes.
func (s Settings) MarshalYAML() (any, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		mapping.Content = append(mapping.Content, textNode(key), s[key].Node(KindOfSetting(key)))
	}
	return mapping, nil
}

// Node is the setting as YAML, for a key of that kind.
func (v Setting) Node(kind SettingKind) *yaml.Node {
	switch {
	case v.plain(kind):
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v[0]}
	case !v.listed(kind):
		return textNode(v[0])
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, value := range v {
		list.Content = append(list.Content, textNode(value))
	}
	return list
}

// textNode quotes whatever an older YAML reader, such as k3s's, might take for something else.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\uFFFD")}
	_, isSwitch := parseSwitch(text)
	if isSwitch || len(text) < 2 && text != "v" || !plainText.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
