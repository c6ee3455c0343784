package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Format is a form of output.
type Format string

// The formats. Spec is a cluster's spec alone, as apply reads it.
const (
	Table Format = "table"
	JSON  Format = "json"
	YAML  Format = "yaml"
	Spec  Format = "spec"
)

func printList[T any](c *Console, format Format, items []client.Whole[T]) error {
	if format == Spec {
		return errors.New("-o spec shows one cluster: use k3yard get NAME -o spec")
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(struct {
		Items []client.Whole[T] `json:"items"`
	}{items}); err != nil {
		return err
	}
	return c.printData(format, text.Bytes())
}

func (c *Console) printData(format Format, data json.RawMessage) error {
	if format == JSON {
		var text bytes.Buffer
		if err := json.Indent(&text, bytes.TrimSpace(data), "", "  "); err != nil {
			return err
		}
		return c.print(text.String() + "\n")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	tree, err := yamlValue(decoder)
	if err != nil {
		return err
	}
	text, err := cluster.EncodeYAML(tree)
	if err != nil {
		return err
	}
	return c.print(string(text))
}

// yamlValue converts the next JSON value, keeping the order of its keys.
func yamlValue(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token := token.(type) {
	case json.Delim:
		if node.Kind = yaml.MappingNode; token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for decoder.More() {
			child, err := yamlValue(decoder)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = decoder.Token()
	case string:
		// Only between double quotes do Printable's escapes mean the same.
		if Printable(token) != token || strings.ContainsAny(token, "\n\t") || token == "<<" {
			node.Value, node.Style = token, yaml.DoubleQuotedStyle
		} else {
			err = node.Encode(token)
		}
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}
