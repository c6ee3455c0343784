package specdoc

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

// schema is in draft 7 of JSON Schema, the last that every editor knows.
type schema struct {
	Dialect     string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Types starts with the usual form, which is the one that editors complete.
	Types    []string  `json:"type,omitempty"`
	Enum     []string  `json:"enum,omitempty"`
	Pattern  string    `json:"pattern,omitempty"`
	Examples []string  `json:"examples,omitempty"`
	AnyOf    []*schema `json:"anyOf,omitempty"`
	AllOf    []*schema `json:"allOf,omitempty"`
	// Mismatch is what editors say in place of the pattern. Other validators pass over it.
	Mismatch string `json:"patternErrorMessage,omitempty"`

	Items    *schema `json:"items,omitempty"`
	MinItems int     `json:"minItems,omitempty"`

	Required          []string           `json:"required,omitempty"`
	Properties        map[string]*schema `json:"properties,omitempty"`
	PatternProperties map[string]*schema `json:"patternProperties,omitempty"`
	OtherKeys         *otherKeys         `json:"additionalProperties,omitempty"`
	Definitions       map[string]*schema `json:"definitions,omitempty"`
}

// otherKeys refuses them, unless it has a schema for their values.
type otherKeys struct{ values *schema }

func (o otherKeys) MarshalJSON() ([]byte, error) {
	if o.values == nil {
		return []byte("false"), nil
	}
	return json.Marshal(o.values)
}

// Schema is the JSON Schema of a cluster spec. It takes every form that the parser
// does, and leaves the rules between keys to validation. The caller must not change it.
func Schema() ([]byte, error) { return encodedSchema() }

var encodedSchema = sync.OnceValues(func() ([]byte, error) {
	book, err := readNotes(specKeys(), writtenNotes)
	if err != nil {
		return nil, err
	}
	root := book.object(book.keys)
	root.Dialect, root.Title, root.Types = "http://json-schema.org/draft-07/schema#", "k3yard cluster spec", []string{"object"}
	root.Description = "A cluster, as k3yard builds it. k3yard validate checks what this schema cannot."
	root.Required = []string{"name", "account"}
	root.Definitions = map[string]*schema{settingsDefinition: settingsSchema()}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
})

// A key with no value counts as left out, so each of these takes null.

func textSchema() *schema { return &schema{Types: []string{"string", "number", "boolean", "null"}} }

func numberSchema() *schema {
	return &schema{Types: []string{"integer", "string", "null"}, Pattern: `^\s*[+-]?[0-9]+(\.0)?\s*$`, Mismatch: "Expected a whole number."}
}

func switchSchema() *schema {
	words := []string{"true", "yes", "on", "false", "no", "off"}
	return &schema{Types: []string{"boolean", "string", "null"}, Pattern: `^\s*(` + alternatives(words, anyCase) + `)\s*$`, Mismatch: "Expected true or false."}
}

// schema has the words for editors to offer, beside their other spellings.
func (c choice) schema() *schema {
	return &schema{Types: []string{"string", "null"}, AnyOf: []*schema{{Enum: c.words}, {Pattern: c.pattern}}}
}

// listOrOne lets a single value stand for a list of one.
func listOrOne(item *schema) *schema {
	single := slices.DeleteFunc(slices.Clone(item.Types), func(name string) bool { return name == "object" })
	return &schema{Types: append([]string{"array"}, single...), Items: item, Pattern: item.Pattern, Mismatch: item.Mismatch, AnyOf: item.AnyOf}
}

// oneOrList is the same for a key that usually has one value.
func oneOrList(item *schema) *schema {
	both := listOrOne(item)
	both.Types = append(both.Types[1:], "array")
	// Editors start a list wherever they see items at the top.
	both.Items, both.AllOf = nil, []*schema{{Items: item}}
	return both
}

func (b *notebook) object(keys []key) *schema {
	object := &schema{Types: []string{"object", "null"}, Properties: map[string]*schema{}, OtherKeys: &otherKeys{}}
	for _, k := range keys {
		property, n := b.value(k, k.holds), b.about(k)
		property.Description, property.Examples = n.description(), n.Examples
		object.Properties[k.name] = property
	}
	return object
}

// value follows the parser, in internal/cluster/decode.go. held is the key's type, or that of its items.
func (b *notebook) value(k key, held reflect.Type) *schema {
	switch {
	case held == settingsType:
		return &schema{Types: []string{"object", "null"}, AllOf: []*schema{{Ref: "#/definitions/" + settingsDefinition}}}
	case held == valuesType:
		return &schema{Types: append([]string{"object"}, textSchema().Types...)}
	case held == hostType:
		host := b.object(k.children)
		host.Types = slices.Concat(textSchema().Types, []string{"object"})
		return host
	case k.takesRanges():
		ranges := oneOrList(textSchema())
		ranges.MinItems = 1
		return ranges
	}
	switch held.Kind() {
	case reflect.Struct:
		return b.object(k.children)
	case reflect.Map:
		return &schema{Types: []string{"object", "null"}, OtherKeys: &otherKeys{b.value(k, held.Elem())}}
	case reflect.Slice:
		return listOrOne(b.value(k, held.Elem()))
	case reflect.Int:
		return numberSchema()
	case reflect.Bool:
		return switchSchema()
	case reflect.String:
		if words, limited := choices[k.field]; limited {
			return words.schema()
		}
		return textSchema()
	default:
		panic(fmt.Sprintf("%s holds a %s, which the spec's parser does not read", k.path, held))
	}
}
