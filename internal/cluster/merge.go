package cluster

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Side is one of the two edits in a merge.
type Side string

// The sides.
const (
	Mine   Side = "mine"
	Theirs Side = "theirs"
)

// Conflict is a field that two edits have changed in different ways.
type Conflict struct {
	// Path names a pool by its name, as in "pools.web.count".
	Path string
	// Mine and Theirs are YAML. They are empty where the edit has no value.
	Mine, Theirs string
	// Chosen is empty until a person has decided.
	Chosen Side
}

// Merge joins two edits of one spec: field by field, maps by key and pools by name.
// A conflict takes the side that choices names for its path, and otherwise mine.
// Without a base, every difference is a conflict.
func Merge(base, mine, theirs *Spec, choices map[string]Side) (Spec, []Conflict) {
	m := merger{choices: choices, baseless: base == nil}
	if m.baseless {
		base = &Spec{}
	}
	merged := m.value("", reflect.ValueOf(*base), reflect.ValueOf(*mine), reflect.ValueOf(*theirs))
	spec, _ := reflect.TypeAssert[Spec](merged)
	return spec.Clone(), m.conflicts
}

// merger goes by reflection, so that no field can be forgotten. An invalid value is a key or a pool that is not there.
type merger struct {
	choices   map[string]Side
	baseless  bool
	conflicts []Conflict
}

func (m *merger) value(path string, base, mine, theirs reflect.Value) reflect.Value {
	switch {
	case alike(mine, theirs), !m.baseless && alike(base, theirs):
		return mine
	case !m.baseless && alike(base, mine):
		return theirs
	case !mine.IsValid() || !theirs.IsValid():
	case mine.Kind() == reflect.Struct:
		return m.fields(path, base, mine, theirs)
	case mine.Kind() == reflect.Map:
		return m.keys(path, base, mine, theirs)
	case mine.Type() == reflect.TypeFor[[]Pool]():
		return m.pools(path, base, mine, theirs)
	}
	conflict := Conflict{Path: path, Mine: shown(mine), Theirs: shown(theirs)}
	if side := m.choices[path]; side == Mine || side == Theirs {
		conflict.Chosen = side
	}
	if m.conflicts = append(m.conflicts, conflict); conflict.Chosen == Theirs {
		return theirs
	}
	return mine
}

func (m *merger) fields(path string, base, mine, theirs reflect.Value) reflect.Value {
	if !base.IsValid() { // Both have added a pool of this name.
		base = reflect.Zero(mine.Type())
	}
	merged := reflect.New(mine.Type()).Elem()
	for i := range mine.NumField() {
		key, _, _ := strings.Cut(mine.Type().Field(i).Tag.Get("yaml"), ",")
		merged.Field(i).Set(m.value(strings.Trim(path+"."+key, "."), base.Field(i), mine.Field(i), theirs.Field(i)))
	}
	return merged
}

func (m *merger) keys(path string, base, mine, theirs reflect.Value) reflect.Value {
	keys := slices.Concat(mine.MapKeys(), theirs.MapKeys())
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	merged := reflect.MakeMap(mine.Type())
	for _, key := range slices.CompactFunc(keys, reflect.Value.Equal) {
		merged.SetMapIndex(key, m.value(path+"."+key.String(), base.MapIndex(key), mine.MapIndex(key), theirs.MapIndex(key)))
	}
	return merged
}

func (m *merger) pools(path string, base, mine, theirs reflect.Value) reflect.Value {
	merged := reflect.ValueOf([]Pool{})
	add := func(name string, own reflect.Value) {
		if pool := m.value(path+"."+name, poolNamed(base, name), own, poolNamed(theirs, name)); pool.IsValid() {
			merged = reflect.Append(merged, pool)
		}
	}
	for _, pool := range mine.Seq2() {
		add(pool.FieldByName("Name").String(), pool)
	}
	for _, pool := range theirs.Seq2() {
		if name := pool.FieldByName("Name").String(); !poolNamed(mine, name).IsValid() {
			add(name, reflect.Value{})
		}
	}
	return merged
}

func poolNamed(pools reflect.Value, name string) reflect.Value {
	for _, pool := range pools.Seq2() {
		if pool.FieldByName("Name").String() == name {
			return pool
		}
	}
	return reflect.Value{}
}

func alike(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() {
		return a.IsValid() == b.IsValid()
	}
	first, _ := json.Marshal(a.Interface()) // A spec holds only plain values.
	second, _ := json.Marshal(b.Interface())
	return string(first) == string(second)
}

func shown(v reflect.Value) string {
	if !v.IsValid() || v.IsZero() {
		return ""
	}
	text, _ := yaml.Marshal(v.Interface()) // A spec holds only plain values.
	return strings.TrimSpace(string(text))
}
