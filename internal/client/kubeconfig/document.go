package kubeconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const emptyConfig = "apiVersion: v1\nkind: Config\n"

// document is one of the user's files.
type document struct {
	path   string
	exists bool
	tree   yaml.Node
	known  config
}

func (d *document) parse(text []byte) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return err
	}
	// The YAML library doubles the line ends of comments otherwise.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	if d.tree, err = onlyDocument(text); err == nil && d.tree.IsZero() {
		d.tree, err = onlyDocument(append(text, "\n"+emptyConfig...))
	}
	if err != nil {
		return err
	}
	if d.tree.IsZero() || d.root().Kind != yaml.MappingNode {
		return errors.New("it is not a set of keys with values")
	}
	if err := d.tree.Decode(&d.known); err != nil {
		return err
	}
	has := func(key string) bool { return valueOf(d.root(), key) != nil }
	familiar := len(d.root().Content) == 0 || slices.ContainsFunc([]string{"clusters", "users", "contexts", "current-context"}, has)
	if d.known.Kind != "Config" && (d.known.Kind != "" || !familiar) {
		return errors.New("it lacks kind: Config")
	}
	return nil
}

// onlyDocument is zero for a text without content.
func onlyDocument(text []byte) (yaml.Node, error) {
	var only yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return only, nil
		case err != nil:
			return only, err
		case len(next.Content) == 0 || next.Content[0].ShortTag() == "!!null":
		case !only.IsZero():
			return only, fmt.Errorf("a second document starts on line %d, and kubectl reads only the first", next.Line)
		default:
			only = next
		}
	}
}

func (d *document) root() *yaml.Node { return d.tree.Content[0] }

// with returns the file's text with the entries in it. It reads that text back, and fails if anything else has changed.
func (d *document) with(entries []entry, makeCurrent string) ([]byte, error) {
	root := d.root()
	root.Style = 0 // JSON becomes YAML, as it does when kubectl writes.
	for _, fixed := range [][2]string{{"apiVersion", "v1"}, {"kind", "Config"}} {
		if valueOf(root, fixed[0]) == nil {
			set(root, fixed[0], scalar(fixed[1]))
		}
	}
	if makeCurrent != "" {
		set(root, "current-context", scalar(makeCurrent))
	}
	before, err := d.without(entries)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if err := e.writeInto(root); err != nil {
			return nil, err
		}
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(encoder.Encode(&d.tree), encoder.Close()); err != nil {
		return nil, err
	}
	var written document
	if written.parse(text.Bytes()) == nil {
		if after, err := written.without(entries); err == nil && reflect.DeepEqual(before, after) {
			return text.Bytes(), nil
		}
	}
	return nil, fmt.Errorf("%s was left as it is, since other entries would change too, as they do if they share a YAML anchor with this one. Name another file with --kubeconfig", d.path)
}

// without is all that the file means, less the entries. Its fields are the user's, so it has no type.
func (d *document) without(entries []entry) (map[string]any, error) {
	var meaning map[string]any
	if err := d.tree.Decode(&meaning); err != nil {
		return nil, fmt.Errorf("%s: %w", d.path, err)
	}
	for _, list := range []string{"clusters", "users", "contexts"} {
		items, _ := meaning[list].([]any)
		meaning[list] = append([]any{}, slices.DeleteFunc(items, func(item any) bool {
			fields, _ := item.(map[string]any)
			return slices.ContainsFunc(entries, func(e entry) bool { return fields["name"] == e.name })
		})...)
	}
	return meaning, nil
}
