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

func (s schema) check(path string, value any) []string {
	words, listed := s[path]
	if !listed {
		return nil
	}
	var problems []string
	switch value := value.(type) {
	case Values:
		return s.check(path, map[string]any(value))
	case []any:
		for _, item := range value {
			problems = append(problems, s.check(path, item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			problems = append(problems, s.checkKey(path, words, key, value[key])...)
		}
	}
	return problems
}

func (s schema) checkKey(path, words, key string, value any) []string {
	below := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	for word := range strings.FieldsSeq(words) {
		name, letter, typed := strings.Cut(word, ":")
		if name != key && name != "*" {
			continue
		}
		if got := typeOf(value); typed && value != nil && got != typeNames[letter] {
			return []string{fmt.Sprintf("%s: got %s, want %s", below(key), got, typeNames[letter])}
		}
		return s.check(below(name), value)
	}
	return []string{below(key) + ": the chart has no such value"}
}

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
