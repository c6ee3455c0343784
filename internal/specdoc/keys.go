// Package specdoc describes the cluster spec to editors and to people: as a JSON
// Schema, and as the tables of docs/spec.md. The keys and their types come from
// cluster.Spec, and what is said of each from notes.yaml.
package specdoc

import (
	"reflect"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

//go:generate go run ./generate ../../docs/spec.md

// key is one place in a spec.
type key struct {
	name string
	// path is such as pools[].count, and field such as Machines.count, after the type that declares it.
	path, field string
	// holds is never a pointer.
	holds reflect.Type
	// children are its own keys, or those of its items.
	children []key
}

var (
	hostType     = reflect.TypeFor[cluster.Host]()
	valuesType   = reflect.TypeFor[cluster.Values]()
	settingsType = reflect.TypeFor[cluster.Settings]()
)

func specKeys() []key { return keysOf(reflect.TypeFor[cluster.Spec](), "") }

func keysOf(owner reflect.Type, prefix string) []key {
	var keys []key
	for field := range owner.Fields() {
		if field.Anonymous {
			keys = append(keys, keysOf(field.Type, prefix)...)
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if name == "" {
			continue // The parser does not read it either.
		}
		k := key{name: name, path: prefix + name, field: owner.Name() + "." + name, holds: field.Type}
		if k.holds.Kind() == reflect.Pointer {
			k.holds = k.holds.Elem()
		}
		if k.holds.Kind() == reflect.Struct {
			k.children = keysOf(k.holds, k.path+".")
		} else if k.holds.Kind() == reflect.Slice && k.holds.Elem().Kind() == reflect.Struct {
			k.children = keysOf(k.holds.Elem(), k.path+"[].")
		}
		keys = append(keys, k)
	}
	return keys
}

// flattened lists each key, followed by those below it.
func flattened(keys []key) []key {
	var all []key
	for _, k := range keys {
		all = append(append(all, k), flattened(k.children)...)
	}
	return all
}

// takesRanges reports whether a list may stand for the key's text.
func (k key) takesRanges() bool { return k.path == "network.pods" || k.path == "network.services" }
