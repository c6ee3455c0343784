package hetzner

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// request is one API call. Handlers run under the cloud's lock, and check
// everything before they change anything.
type request struct {
	*Cloud
	p      *project
	token  string
	client string
	method string
	path   string
	query  url.Values
	body   []byte
	id     int64 // the number in the path
	health map[healthKey]bool
}

func (r *request) mutates() bool { return r.method != http.MethodGet }

// decode refuses unknown fields, so that a misspelt one cannot go unnoticed.
func (r *request) decode(into any) error {
	if !json.Valid(r.body) {
		return fail(codeJSONError, "invalid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid(mistyped.Field, "must not be a %s", mistyped.Value)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return invalid(strings.Trim(field, `"`), "unknown field")
	}
	return fail(codeInvalidInput, "invalid input: %v", err)
}

// naming is the part that every create request has.
type naming struct {
	Name   string `json:"name"`
	Labels labels `json:"labels"`
}

func (r *request) newMeta(n naming) meta {
	if n.Labels == nil {
		n.Labels = labels{}
	}
	return meta{ID: r.nextID(r.p), Name: n.Name, Labels: n.Labels, Created: timestamp()}
}

// idOrName is a reference given as a number, a numeric string or a name.
type idOrName string

func (ref *idOrName) UnmarshalJSON(data []byte) error {
	if _, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		*ref = idOrName(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(ref))
}

func (ref idOrName) means(id int64, name string) bool {
	return string(ref) == name || string(ref) == strconv.FormatInt(id, 10)
}

type idRef struct {
	ID int64 `json:"id"`
}
