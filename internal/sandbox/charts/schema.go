package charts

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// schema lists the keys below each dotted path, as words "key:type". The types
// are those of typeNames; a key without one takes anything. "*" stands for any
// key, and a list's items are at the list's path. Below a path that is not
// listed, anything goes.
type schema map[string]string

var typeNames = map[string]string{"s": "string", "b": "boolean", "n": "number", "o": "object", "a": "array"}

// check finds the faults of a value. Its name is its path with each "*" spelled out.
func (s schema) check(path, name string, value any) []string {
	if _, listed := s[path]; !listed {
		return nil
	}
	var problems []string
	switch value := value.(type) {
	case Values:
		return s.check(path, name, map[string]any(value))
	case []any:
		for _, item := range value {
			problems = append(problems, s.check(path, name, item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			problems = append(problems, s.checkKey(path, below(name, key), key, value[key])...)
		}
	}
	return problems
}

func (s schema) checkKey(path, name, key string, value any) []string {
	for word := range strings.FieldsSeq(s[path]) {
		pattern, letter, typed := strings.Cut(word, ":")
		if pattern != key && pattern != "*" {
			continue
		}
		if got := typeOf(value); typed && value != nil && got != typeNames[letter] {
			return []string{fmt.Sprintf("%s: got %s, want %s", name, got, typeNames[letter])}
		}
		return s.check(below(path, pattern), name, value)
	}
	return []string{name + ": the chart has no such value"}
}

func below(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case map[string]any:
		return "object"
	case []any:
		return "array"
	default:
		return "number"
	}
}
