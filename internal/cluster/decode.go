package cluster

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML library's own decoder knows no field paths and rounds 2.5 down to 2,
// so the spec is filled in from its node tree here.

func (d *Document) failf(n *yaml.Node, path, format string, args ...any) {
	if len(d.Problems) < maxProblems {
		d.Problems = append(d.Problems, Problem{Location: path, Line: n.Line, Message: fmt.Sprintf(format, args...)})
	}
}

func (d *Document) decode(n *yaml.Node, into reflect.Value, path string) {
	if n = resolve(n); isNull(n) {
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		value := reflect.New(into.Type().Elem())
		if value.Elem().Kind() == reflect.Struct {
			d.decodeStruct(n, value.Elem(), path)
			into.Set(value)
		} else if d.decodeScalar(n, value.Elem(), path) {
			into.Set(value)
		}
	case reflect.Struct:
		if into.Type() == hostType && n.Kind == yaml.ScalarNode {
			into.Set(reflect.ValueOf(Host{Name: n.Value}))
			return
		}
		d.decodeStruct(n, into, path)
	case reflect.Map:
		d.decodeMap(n, into, path)
	case reflect.Slice:
		d.decodeList(n, into, path)
	default:
		d.decodeScalar(n, into, path)
	}
}

func (d *Document) decodeScalar(n *yaml.Node, into reflect.Value, path string) bool {
	inSpec := strings.TrimPrefix(path, "spec.") // A template holds a spec.
	if n.Kind == yaml.SequenceNode && (inSpec == "network.pods" || inSpec == "network.services") && len(n.Content) > 0 &&
		!slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return child.Kind != yaml.ScalarNode }) {
		into.SetString(strings.Join(names(n.Content, func(child *yaml.Node) string { return child.Value }), ","))
		return true
	}
	if n.Kind == yaml.MappingNode && into.Type() == reflect.TypeFor[Values]() {
		into.SetString(d.decodeValues(n, path))
		return true
	}
	if n.Kind != yaml.ScalarNode {
		d.failf(n, path, "Expected a single value, not a list or a set of keys.")
		return false
	}
	switch into.Kind() {
	case reflect.Int:
		number, err := parseWhole(n.Value)
		if err != nil {
			d.failf(n, path, "Expected a whole number, not %s.", Quote(n.Value))
			return false
		}
		into.SetInt(int64(number))
	case reflect.Bool:
		yes, ok := parseSwitch(n.Value)
		if !ok {
			d.failf(n, path, "Expected true or false, not %s.", Quote(n.Value))
			return false
		}
		into.SetBool(yes)
	default:
		// The text as typed, so that 1.30 does not turn into 1.3.
		into.SetString(n.Value)
	}
	return true
}

func parseWhole(text string) (int, error) {
	number, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), ".0"), 10, 32)
	return int(number), err
}

func parseSwitch(text string) (on, ok bool) {
	on = slices.Contains([]string{"true", "yes", "on"}, keyword(text))
	return on, on || slices.Contains([]string{"false", "no", "off"}, keyword(text))
}

func (d *Document) decodeList(n *yaml.Node, into reflect.Value, path string) {
	items := n.Content
	switch {
	case n.Kind == yaml.SequenceNode:
	case n.Kind == yaml.ScalarNode && (into.Type().Elem().Kind() == reflect.String || into.Type().Elem() == hostType):
		items = []*yaml.Node{n}
	case into.Type() == reflect.TypeFor[Setting]():
		d.failf(n, path, `Expected a value or a list. Write an argument as "name=value".`)
		return
	default:
		d.failf(n, path, `Expected a list. Start each item with "- ".`)
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, child := range items {
		d.lines[item(path, i)] = child.Line
		if resolve(child).Kind == yaml.MappingNode && (strings.HasSuffix(path, "setup.before") || strings.HasSuffix(path, "setup.after")) {
			d.failf(child, item(path, i), `YAML reads a command that holds ": " as a key with a value. Put it in quotes, or on its own lines after "- |".`)
			continue
		}
		d.decode(child, into.Index(i), item(path, i))
	}
}

func (d *Document) decodeMap(n *yaml.Node, into reflect.Value, path string) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, e := range d.entries(n, path) {
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(e.value, value, e.path)
		into.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(into.Type().Key()), value)
	}
}

// maxKeysNamed is as many as a message can list and still be read.
const maxKeysNamed = 6

func (d *Document) decodeStruct(n *yaml.Node, into reflect.Value, path string) {
	var keys []string
	fields := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(into.Type()) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
			keys = append(keys, key)
			fields[key] = into.FieldByIndex(field.Index)
		}
	}
	if n.Kind == yaml.ScalarNode && len(keys) <= maxKeysNamed {
		d.failf(n, path, `Expected keys with values, written as "key: value". This takes %s.`, All(keys))
		return
	}
	for _, e := range d.entries(n, path) {
		key := e.key.Value
		switch field, known := fields[key]; {
		case known:
			d.decode(e.value, field, e.path)
		case into.Type() == reflect.TypeFor[Mirror]() && slices.Contains([]string{"password", "auth", "token"}, keyword(key)):
			d.failf(e.key, e.path, useSecret)
		case strings.Contains(key, "\u00a0"):
			d.failf(e.key, e.path, nonBreaking)
		case len(d.Problems) < maxProblems: // Finding the nearest key is the costly part.
			d.failf(e.key, e.path, "Unknown key %s on line %d. The nearest known key is %q.", Quote(key), e.key.Line, Nearest(key, keys))
		}
	}
}

type entry struct {
	key, value *yaml.Node
	path       string
}

// entries lists a mapping's pairs, followed by those that its "<<" keys merge in.
func (d *Document) entries(n *yaml.Node, path string) []entry {
	if n = resolve(n); n.Kind != yaml.MappingNode {
		d.failf(n, path, `Expected keys with values, written as "key: value".`)
		return nil
	}
	var own, merged []entry
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		e := entry{key: key, value: value, path: strings.TrimPrefix(path+"."+clip(key.Value), ".")}
		switch {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, source := range value.Content {
				merged = append(merged, d.entries(source, path)...)
			}
		case key.ShortTag() == "!!merge":
			merged = append(merged, d.entries(value, path)...)
		case seen[key.Value] > 0:
			d.failf(key, e.path, "%s is already set on line %d.", Quote(key.Value), seen[key.Value])
		default:
			seen[key.Value] = key.Line
			own = append(own, e)
		}
	}
	for _, e := range merged {
		if seen[e.key.Value] == 0 {
			seen[e.key.Value] = e.key.Line
			own = append(own, e)
		}
	}
	for _, e := range own {
		d.lines[e.path] = e.key.Line
	}
	return own
}
