package addon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"
)

const (
	maxYAMLDepth = 100
	// maxExpansion is how many times its size a text may have once its aliases are expanded.
	maxExpansion = 8
)

// tree is a mapping as Helm and Kubernetes read it.
type tree = map[string]any

// readTree is for a text that has passed countMappings.
func readTree(text string) (tree, error) {
	var read tree
	err := helmyaml.Unmarshal([]byte(text), &read, func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d })
	return read, err
}

// countMappings refuses a text that is not mappings, or that would be costly to read. Its error is a sentence, and may quote the text.
func countMappings(text string) (count int, err error) {
	// The YAML library compares each such directive with every earlier one.
	if strings.Contains("\n"+text, "\n%TAG") {
		return 0, sentence("Remove the %%TAG directives.")
	}
	walker := yamlWalker{room: maxExpansion * max(len(text), MaxValuesBytes)}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return count, nil
		case err != nil:
			return 0, syntaxError(text, err)
		case len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null":
			continue
		case doc.Content[0].Kind != yaml.MappingNode:
			return 0, sentence(`Its line %d should start keys with values, written as "key: value".`, doc.Content[0].Line)
		}
		if err := walker.walk(doc.Content[0], 0); err != nil {
			return 0, err
		}
		count++
	}
}

func syntaxError(text string, err error) error {
	for i, line := range strings.Split(text, "\n") {
		if rest := strings.TrimLeft(line, " "); strings.HasPrefix(rest, "\t") || strings.HasPrefix(rest, "\u00a0") {
			return sentence("Its line %d is indented with a tab or a non-breaking space. YAML allows only plain spaces.", i+1)
		}
	}
	if strings.HasPrefix(text, "```") {
		return sentence("Remove the ``` lines around it.")
	}
	return sentence("This is not valid YAML: %.100s.", strings.TrimPrefix(err.Error(), "yaml: "))
}

// sentenceError is fit to be a problem's message as it is.
type sentenceError string

func (e sentenceError) Error() string { return string(e) }

func sentence(format string, args ...any) error { return sentenceError(fmt.Sprintf(format, args...)) }

// yamlWalker follows aliases as reading will. room is how many bytes are left.
type yamlWalker struct{ room int }

func (w *yamlWalker) walk(n *yaml.Node, depth int) error {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if w.room -= 1 + len(n.Value); w.room < 0 {
		return sentence("It is too large once its aliases are expanded.")
	} else if depth > maxYAMLDepth {
		return sentence("It is nested more than %d levels deep.", maxYAMLDepth)
	}
	if n.Kind == yaml.MappingNode {
		seen := map[string]bool{}
		for pair := range slices.Chunk(n.Content, 2) {
			key := pair[0]
			if key.Kind == yaml.MappingNode || key.Kind == yaml.SequenceNode {
				return sentence("Its line %d has a key that is no text. Put quotes around a value that starts with {{.", key.Line)
			} else if seen[key.Value] && key.ShortTag() != "!!merge" {
				return sentence("Its line %d sets %.70q a second time.", key.Line, key.Value)
			}
			seen[key.Value] = true
		}
	}
	for _, child := range n.Content {
		if err := w.walk(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
