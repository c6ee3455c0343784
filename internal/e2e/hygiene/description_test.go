package hygiene

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// description is the API's, from which the tests learn every route and field.
type description struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*schema }
}

type operation struct {
	Parameters  []struct{ Name, In string }
	RequestBody struct {
		Content map[string]struct{ Schema *schema }
	}
}

type schema struct {
	Ref                  string `json:"$ref"`
	Type                 json.RawMessage
	ReadOnly             bool
	Properties           map[string]*schema
	Items                *schema
	OneOf                []*schema
	AdditionalProperties json.RawMessage
}

func (w *world) describe() (d description) {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.Call(w.ctx, http.MethodGet, "/openapi.json", nil, http.StatusOK, &d))
	return d
}

// A field is a path of keys through a JSON value. These two stand for a list's item and a map's entry.
const anItem, anEntry = "[]", "{}"

type field []string

func (f field) String() string { return strings.Join(f, ".") }

// textFields lists every place in a value where a request may have a text.
func (d description) textFields(s *schema, at field) (fields []field) {
	if s == nil || s.ReadOnly {
		return nil
	}
	if s.Ref != "" {
		return d.textFields(d.Components.Schemas[s.Ref[strings.LastIndex(s.Ref, "/")+1:]], at)
	}
	below := func(key string) field { return append(slices.Clone(at), key) }
	if strings.Contains(string(s.Type), `"string"`) {
		fields = append(fields, at)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		fields = append(fields, d.textFields(s.Properties[key], below(key))...)
	}
	for _, choice := range s.OneOf {
		fields = append(fields, d.textFields(choice, at)...)
	}
	if entry := new(schema); json.Unmarshal(s.AdditionalProperties, entry) == nil {
		fields = append(fields, d.textFields(entry, below(anEntry))...)
	}
	return append(fields, d.textFields(s.Items, below(anItem))...)
}

// readAPI asks every GET route about everything that exists, and returns the routes that never answered 200.
func (w *world) readAPI(d description) (unanswered []string) {
	w.t.Helper()
	for _, route := range slices.Sorted(maps.Keys(d.Paths)) {
		if _, reads := d.Paths[route]["get"]; !reads {
			continue
		}
		answered := false
		for _, path := range w.expand(route) {
			answered = must(w.k3yard.Send(w.ctx, http.MethodGet, "/api/v1"+path, nil, nil))(w).Status == http.StatusOK || answered
		}
		if !answered {
			unanswered = append(unanswered, route)
		}
	}
	return unanswered
}

// expand fills each parameter of a route with what the list in front of it holds.
func (w *world) expand(route string) (paths []string) {
	list, rest, found := strings.Cut(route, "/{")
	if !found {
		return []string{route}
	}
	parameter, rest, _ := strings.Cut(rest, "}")
	type item struct {
		Name, ID   string
		Generation int
		Spec       struct{ Name string }
	}
	var listed struct {
		Items, Addons []item
		Status        struct{ Nodes []item }
	}
	_ = w.k3yard.Call(w.ctx, http.MethodGet, strings.TrimSuffix(list, "/nodes"), nil, http.StatusOK, &listed) // Not every account has hosts.
	for _, i := range slices.Concat(listed.Items, listed.Addons, listed.Status.Nodes) {
		value := i.Name + i.Spec.Name
		switch parameter {
		case "id":
			value = i.ID
		case "generation":
			value = fmt.Sprint(i.Generation)
		}
		paths = append(paths, w.expand(list+"/"+url.PathEscape(value)+rest)...)
	}
	return paths
}
