package gce

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const maxResults = 500

// byName is the only filter that the sandbox knows.
var byName = regexp.MustCompile(`^name ?= ?"?([-a-z0-9]+)"?$`)

func page[T resource](r *request, rows []T) (_ []T, next string, _ *refusal) {
	size, err := strconv.Atoi(cmp.Or(r.query("maxResults"), "0"))
	if err != nil || size < 0 || size > maxResults {
		return nil, "", invalid("maxResults", r.query("maxResults"), "Must be between 0 and 500.")
	}
	if filter := r.query("filter"); filter != "" {
		match := byName.FindStringSubmatch(filter)
		if match == nil {
			return nil, "", invalid("filter", filter, "Invalid list filter expression.")
		}
		rows = slices.DeleteFunc(rows, func(row T) bool { return row.base().Name != match[1] })
	}
	rows, next, err = standin.Page(r.Project(r.p.Name), rows, func(row T) string { return row.base().SelfLink }, r.query("pageToken"), cmp.Or(size, maxResults))
	if err != nil {
		return nil, "", invalid("pageToken", r.query("pageToken"), "Supplied page token is invalid.")
	}
	return rows, next, nil
}

func list[T resource](r *request, rows []T) (reply, *refusal) {
	rows, next, refused := page(r, rows)
	if refused != nil {
		return nil, refused
	}
	return respond(struct {
		Items []T    `json:"items,omitempty"`
		Next  string `json:"nextPageToken,omitempty"`
	}{rows, next})
}

// aggregate lists a collection by scope, such as zones/europe-west1-b. A scope with nothing on the page has a warning.
func aggregate[T resource](r *request, collection string, scopes []string, rows []T) (reply, *refusal) {
	rows, next, refused := page(r, rows)
	if refused != nil {
		return nil, refused
	}
	items := map[string]map[string]json.RawMessage{}
	for _, scope := range scopes {
		items[scope] = map[string]json.RawMessage{"warning": json.RawMessage(`{"code":"NO_RESULTS_ON_PAGE"}`)}
		within := slices.DeleteFunc(slices.Clone(rows), func(row T) bool { return !strings.HasPrefix(row.base().SelfLink, r.p.link(scope)+"/") })
		if len(within) > 0 {
			text, refused := respond(within)
			if refused != nil {
				return nil, refused
			}
			items[scope] = map[string]json.RawMessage{collection: text}
		}
	}
	return respond(struct {
		Items map[string]map[string]json.RawMessage `json:"items"`
		Next  string                                `json:"nextPageToken,omitempty"`
	}{items, next})
}
