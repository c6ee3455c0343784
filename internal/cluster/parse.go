package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSpecBytes is the size of the largest spec that is read.
const MaxSpecBytes = 1 << 20

// Document is a spec together with what is known of the text it came from.
// A spec that was not read from text needs only the Spec field.
type Document struct {
	Spec Spec
	// Problems are the parts of the text that could not be read.
	Problems Problems
	lines    map[string]int
}

// Parse reads a spec from YAML or JSON. It fails, with Problems, only if the
// text as a whole is unreadable; faults in single fields stay in the document,
// so that they can be reported together with those that checking finds.
func Parse(data []byte) (Document, error) {
	var spec Spec
	doc, err := parse(data, reflect.ValueOf(&spec).Elem())
	doc.Spec = spec
	return doc, err
}

// ParseInto reads a struct that holds a spec, by the same rules. The document
// has the lines and the faults in single fields; unreadable is as Parse's error.
func ParseInto[T any](data []byte, into *T) (doc Document, unreadable Problems) {
	doc, err := parse(data, reflect.ValueOf(into).Elem())
	unreadable, _ = errors.AsType[Problems](err)
	return doc, unreadable
}

// ReadTree reads one YAML or JSON document of keys with values, within a spec's limits. It fails with Problems.
func ReadTree(data []byte) (*yaml.Node, error) {
	if len(data) > MaxSpecBytes {
		return nil, Problems{{Message: "The spec is larger than 1 MiB."}}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Problems{{Message: "The spec is not text. Save it as UTF-8."}}
	}
	// The YAML library compares each such directive with every earlier one.
	if bytes.Count(data, []byte("%TAG")) > maxTagDirectives {
		return nil, Problems{{Message: "The spec holds more than 100 %TAG directives. It needs none."}}
	}
	if utf8.Valid(data) && json.Valid(data) {
		data = jsonString.ReplaceAllFunc(data, requote)
	}
	root, err := onlyDocument(data)
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, Problems{{Line: root.Line, Message: `A spec is a set of keys with values, such as "name: shop".`}}
	}
	if err := checkExpansion(root); err != nil {
		return nil, err
	}
	return root, nil
}

func parse(data []byte, into reflect.Value) (Document, error) {
	root, err := ReadTree(data)
	if err != nil {
		return Document{}, err
	}
	doc := Document{lines: map[string]int{}}
	doc.decode(root, into, "")
	return doc, nil
}

// Report merges later findings into the document's own, and gives each its line.
func (d *Document) Report(found Problems) Problems {
	problems := d.Problems.Merge(found)
	for i := range problems {
		if problems[i].Line == 0 {
			problems[i].Line = d.lineOf(problems[i].Location)
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return a.Line - b.Line })
	return problems
}

// lineOf finds the line of a field, or else of the nearest one that encloses it.
func (d *Document) lineOf(path string) int {
	for path != "" {
		if line, ok := d.lines[path]; ok {
			return line
		}
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return 0
}

func onlyDocument(data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, Problems{{Message: "The spec is empty. It needs at least a name and an account."}}
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, Problems{syntaxProblem(data, err)}
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			return nil, Problems{{Line: doc.Line, Message: "A second document starts here. A spec describes one cluster."}}
		default:
			root = doc.Content[0]
		}
	}
}

// requote writes a JSON string as YAML reads it. YAML parsers refuse "\/" and
// surrogate pairs, and take some characters for line breaks.
func requote(quoted []byte) []byte {
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		return quoted
	}
	return strconv.AppendQuote(nil, text)
}

var (
	jsonString   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	yamlError    = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	oddSeparator = []byte(":\u00a0")
	oddIndent    = regexp.MustCompile("(?m)^ *[\t\u00a0]+[ \t\u00a0]*[^\\s#]")
)

func syntaxProblem(data []byte, err error) Problem {
	problem := Problem{Message: err.Error()}
	if parts := yamlError.FindStringSubmatch(problem.Message); parts != nil {
		problem.Line, _ = strconv.Atoi(parts[1])
		problem.Message = parts[2]
	}
	switch at := oddIndent.FindIndex(data); {
	case strings.Contains(problem.Message, "max depth"):
		problem.Message = tooDeep
	case strings.Contains(problem.Message, "UTF-8") || strings.Contains(problem.Message, "control characters"):
		problem.Message = "The spec holds bytes that are not UTF-8 text. Save it as UTF-8."
	case at != nil && !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		problem.Line = lineAt(data, at[0])
		problem.Message = "This line is indented with a tab or a non-breaking space. YAML allows only plain spaces."
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")):
		problem.Line, problem.Message = lineAt(data, bytes.IndexByte(data, '`')), "Remove the ``` lines around the spec."
	case bytes.Contains(data, oddSeparator):
		problem.Line, problem.Message = lineAt(data, bytes.Index(data, oddSeparator)), nonBreaking
	default:
		problem.Message = "This is not valid YAML: " + clip(problem.Message) + "."
	}
	return problem
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

const (
	maxTagDirectives = 100
	maxDepth         = 20
	maxValues        = 50_000
	nonBreaking      = "This line holds a non-breaking space. YAML allows only plain spaces."
	tooDeep          = "The spec is nested more than 20 levels deep."
)

// checkExpansion walks the document as decoding will, following aliases, and
// gives up early on one that loops or multiplies.
func checkExpansion(root *yaml.Node) error {
	values := 0
	var walk func(n *yaml.Node, depth int) error
	walk = func(n *yaml.Node, depth int) error {
		if values++; values > maxValues {
			return Problems{{Line: n.Line, Message: "The spec holds more than 50,000 values once its aliases are expanded."}}
		}
		if depth > maxDepth {
			return Problems{{Line: n.Line, Message: tooDeep}}
		}
		for _, child := range resolve(n).Content {
			if err := walk(child, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	if err := walk(root, 0); err != nil {
		return err
	}
	if textSize(root) > MaxSpecBytes {
		return Problems{{Message: "The spec is larger than 1 MiB once its aliases are expanded."}}
	}
	return nil
}

func textSize(n *yaml.Node) int {
	n = resolve(n)
	size := len(n.Value)
	for _, child := range n.Content {
		size += textSize(child)
	}
	return size
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
