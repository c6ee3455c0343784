package importer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// MaxBytes is the size of the largest file that is read, also with its aliases expanded.
	MaxBytes  = 128 << 10
	maxValues = 2000

	registryConfigKey = "private_registry_config"
)

var (
	// inFileTerms rewords what the reader of specs says.
	inFileTerms = strings.NewReplacer(
		" It needs at least a name and an account.", "", `"name: shop"`, `"cluster_name: shop"`,
		"The spec", "The file", "the spec", "the file", "A spec", "A cluster file")
	templateLine = regexp.MustCompile(`(?m)^[ \t-]*(<%|\{%|\{\{|%\{)|^[^#\n]*\[[^\]\n]*(\$\{|<%)`)
)

func unreadable(line int, format string, args ...any) error {
	return cluster.Problems{{Line: line, Message: fmt.Sprintf(format, args...)}}
}

func (c *converter) read(data []byte) error {
	if len(data) > MaxBytes {
		return unreadable(0, "The file is larger than %d KiB, which no cluster file is.", MaxBytes>>10)
	}
	root, err := cluster.ReadTree(data)
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		return syntaxError(data, problems[0])
	} else if err != nil {
		return err
	}
	b := &builder{converter: c}
	c.file = &entry{}
	if b.fill(c.file, root, 0); b.err != nil {
		return b.err
	}
	if len(c.secrets.spellings) > maxSecrets {
		return unreadable(0, "The file holds too many passwords and tokens to keep them all out of the spec. Remove them.")
	}
	for _, repeat := range b.repeats {
		c.warn(repeat.earlier, "Left out: the key is set again on line %d, and the last one counts.", repeat.line)
	}
	return c.checkKind()
}

func syntaxError(data []byte, problem cluster.Problem) error {
	switch at := templateLine.FindIndex(data); {
	case strings.Contains(problem.Message, "unknown anchor"): // The only message of the parser's that quotes the file.
		return unreadable(problem.Line, `A value starts with "*", which YAML reads as an alias, and no anchor has that name. Put the value in quotes, or add the anchor.`)
	case at != nil && problem.Line > 0 && strings.Contains(problem.Message, "not valid YAML"):
		return unreadable(1+bytes.Count(data[:at[0]], []byte("\n")), "This is a template, and not yet valid YAML. Fill it in, as with erb or envsubst, and import the result.")
	}
	return unreadable(problem.Line, "%s", inFileTerms.Replace(problem.Message))
}

func (c *converter) checkKind() error {
	has := func(key string) bool { return c.file.child(key) != nil }
	switch {
	case has("cluster_name") || has("masters_pool") || has("masters"):
		return nil
	case c.file.get("apiVersion").value == cluster.APIVersion || has("controlPlane") || has("name") && has("account"):
		return unreadable(0, "This is a k3yard spec already, and needs no import. Paste it into the YAML editor, or give it to k3yard apply.")
	case has("clusters") && has("contexts"):
		return unreadable(0, "This is a kubeconfig. Give the file that hetzner-k3s takes as --config.")
	}
	return unreadable(0, "This is not a cluster file of hetzner-k3s: it has neither cluster_name nor masters_pool.")
}

// builder makes entries of YAML's nodes, with aliases and merges resolved, and notes each secret on its way.
type builder struct {
	*converter
	values, bytes int
	repeats       []repeatedKey
	embedded      bool
	err           error
}

type repeatedKey struct {
	earlier *entry
	line    int
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// fill adds offset to each line, for YAML inside a text.
func (b *builder) fill(e *entry, n *yaml.Node, offset int) {
	n = resolved(n)
	b.values, b.bytes = b.values+1, b.bytes+len(e.key)+len(n.Value)
	if b.values > maxValues || b.bytes > MaxBytes {
		b.err = unreadable(0, "With its aliases expanded, the file holds more than %d values or %d KiB, which no cluster file does.", maxValues, MaxBytes>>10)
	}
	switch {
	case b.err != nil:
	case n.Kind == yaml.SequenceNode:
		e.shape = list
		for i, item := range n.Content {
			child := &entry{index: i, within: e, line: item.Line + offset}
			b.fill(child, item, offset)
			e.children = append(e.children, child)
		}
	case n.Kind == yaml.MappingNode && isBraces(n):
		e.shape, e.value = scalar, "{{ }}"
	case n.Kind == yaml.MappingNode:
		e.shape, e.children = mapping, b.pairs(e, n, offset)
	case n.ShortTag() != "!!null" && strings.TrimSpace(n.Value) != "":
		e.shape, e.value = scalar, n.Value
		b.secrets.note(e)
		if e.key == registryConfigKey && !b.embedded {
			b.embed(e, n)
		}
	}
}

// isBraces recognises "{{ name }}", which YAML reads as a mapping whose key is a mapping.
func isBraces(n *yaml.Node) bool { return len(n.Content) == 2 && n.Content[0].Kind == yaml.MappingNode }

// embed reads a text that is YAML itself, so that its keys and secrets are accounted for like any others.
func (b *builder) embed(e *entry, n *yaml.Node) {
	if root, err := cluster.ReadTree([]byte(n.Value)); err == nil {
		e.value, b.embedded = "", true
		b.fill(e, root, n.Line)
		b.embedded = false
	}
}

func (b *builder) pairs(parent *entry, n *yaml.Node, offset int) []*entry {
	var own, merged []*entry
	sameKey := func(key string) func(*entry) bool { return func(e *entry) bool { return e.key == key } }
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolved(pair[0]), resolved(pair[1])
		if b.err != nil {
			return nil
		}
		if sources, ok := mergeSources(key, value); ok {
			for _, source := range sources {
				merged = append(merged, b.pairs(parent, resolved(source), offset)...)
			}
			continue
		}
		child := &entry{key: key.Value, written: key.Value, within: parent, line: pair[0].Line + offset}
		if strings.Contains(key.Value, "\u00a0") {
			b.err = unreadable(child.line, "This line holds a non-breaking space. YAML allows only plain spaces.")
		}
		b.fill(child, value, offset)
		if at := slices.IndexFunc(own, sameKey(child.key)); at >= 0 {
			b.repeats = append(b.repeats, repeatedKey{own[at], child.line})
			own = slices.Delete(own, at, at+1)
		}
		own = append(own, child)
	}
	for _, child := range merged {
		if !slices.ContainsFunc(own, sameKey(child.key)) {
			own = append(own, child)
		}
	}
	return own
}

func mergeSources(key, value *yaml.Node) ([]*yaml.Node, bool) {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	return sources, key.ShortTag() == "!!merge" && !slices.ContainsFunc(sources, func(n *yaml.Node) bool { return resolved(n).Kind != yaml.MappingNode })
}
