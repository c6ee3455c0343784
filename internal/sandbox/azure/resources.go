package azure

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	mostTags       = 50
	longestTagName = 512
	longestTag     = 256
)

// kind is how one type of resource is served.
type kind struct {
	name, version string
	validName     *regexp.Regexp
	// put checks the body and fills in r, which is a copy of the stored resource, or new and without a State.
	put  func(q *request, r *resource) (action, *problem)
	show func(q *request, r *resource) json.RawMessage
	// showListed, if it is set, takes the place of show in a listing.
	showListed func(q *request, r *resource) json.RawMessage
	// inUse says why it cannot be deleted now.
	inUse func(q *request, r *resource) *problem
	// more are the other calls to a resource that exists. The first that matches is taken.
	more []call
}

// call has the pattern of what follows the resource's name in the path, and is handed those segments.
type call struct {
	method  string
	pattern []string
	serve   func(q *request, r *resource, rest []string) reply
}

// document is a resource on the wire, in either direction.
type document[Properties any] struct {
	ID         string     `json:"id,omitempty"`
	Name       string     `json:"name,omitempty"`
	Type       string     `json:"type,omitempty"`
	Location   string     `json:"location,omitempty"`
	Etag       string     `json:"etag,omitempty"`
	Zones      []string   `json:"zones,omitempty"`
	Tags       tags       `json:"tags,omitempty"`
	SKU        *tier      `json:"sku,omitempty"`
	ManagedBy  string     `json:"managedBy,omitempty"`
	Properties Properties `json:"properties"`
}

type tier struct {
	Name string `json:"name"`
}

type link struct {
	ID string `json:"id"`
}

func documentOf[Properties any](r *resource, properties Properties) document[Properties] {
	return document[Properties]{ID: r.ID, Name: r.Name, Type: r.Type, Location: r.Region, Etag: r.etag(), Zones: r.Zones, Tags: r.Tags, Properties: properties}
}

func (r *resource) etag() string { return fmt.Sprintf(`W/"%d"`, r.Version) }

// namePattern has the rule that most types share.
func namePattern(longest int) *regexp.Regexp {
	return regexp.MustCompile(fmt.Sprintf(`^[a-zA-Z0-9]([-\w.]{0,%d}\w)?$`, longest-2))
}

// read decodes a body, and takes over what all types have.
func read[Properties any](q *request, r *resource) (body document[Properties], _ *problem) {
	if bad := decode(q, &body); bad != nil {
		return body, bad
	}
	in, known := findRegion(body.Location)
	switch {
	case !known:
		return body, invalid("LocationNotAvailableForResourceType", "The location '%s' is not available for the type '%s'.", body.Location, r.Type)
	case r.State != "" && r.Region != in.name:
		return body, fail(http.StatusConflict, "InvalidResourceLocation", "The resource '%s' already exists in the location '%s'.", r.Name, r.Region)
	case r.State != "" && !slices.Equal(r.Zones, body.Zones):
		return body, invalid("ResourceAvailabilityZonesCannotBeModified", "The zones of the resource '%s' cannot be changed.", r.Name)
	case slices.ContainsFunc(body.Zones, func(zone string) bool { return !slices.Contains(in.zones, zone) }):
		return body, invalid("AvailabilityZoneNotSupported", "The location '%s' has not the zones %v.", in.name, body.Zones)
	}
	r.Region, r.Zones, r.Tags = in.name, body.Zones, body.Tags
	return body, checkTags(body.Tags)
}

func checkTags(marks tags) *problem {
	if len(marks) > mostTags {
		return invalid("TooManyTags", "A resource can have %d tags.", mostTags)
	}
	for name, text := range marks {
		if name == "" || len(name) > longestTagName || strings.ContainsAny(name, `<>%&\?/`) || len(text) > longestTag {
			return invalid("InvalidTag", "The tag '%s' has an invalid name, or too long a value.", name)
		}
	}
	return nil
}

// list spells the groups of compute resources in capitals, as Azure does here.
func (q *request) list(k kind) reply {
	if q.url.Query().Has("$expand") {
		return invalid("BadRequest", "$expand needs a filter for a scale set.").reply()
	}
	show := k.show
	if k.showListed != nil {
		show = k.showListed
	}
	return page(q, q.sub.where(func(r *resource) bool { return r.Type == k.name }), (*resource).key, func(r *resource) json.RawMessage {
		listed := *r
		if r.Machine != nil || r.Disk != nil {
			listed.ID = q.sub.resourceID(strings.ToUpper(r.Group), r.Type, r.Name)
		}
		return show(q, &listed)
	})
}

func (q *request) onResource(k kind, in *group, name string, rest []string) reply {
	id := q.sub.resourceID(in.Name, k.name, name)
	r := q.sub.find(id)
	switch whole := len(rest) == 0; {
	case whole && q.method == http.MethodPut && k.put != nil:
		return q.put(k, in, resource{ID: id, Type: k.name, Group: in.Name, Name: name}, r)
	case whole && q.method == http.MethodDelete:
		return q.delete(k, in, r)
	case r == nil:
		return fail(http.StatusNotFound, "ResourceNotFound", "The Resource '%s/%s' under resource group '%s' was not found.", k.name, name, in.Name).reply()
	case whole && q.method == http.MethodGet:
		return respond(http.StatusOK, k.show(q, r))
	}
	for _, c := range k.more {
		if c.method == q.method && matches(rest, c.pattern...) {
			return c.serve(q, r, rest)
		}
	}
	return q.unserved()
}

// put overwrites whatever has the name.
func (q *request) put(k kind, in *group, r resource, stored *resource) reply {
	switch match := q.header.Get("If-Match"); {
	case in.State == deleting:
		return groupGoing(in).reply()
	case !k.validName.MatchString(r.Name):
		return invalid("InvalidResourceName", "The resource name '%s' is invalid.", r.Name).reply()
	case match != "" && (stored == nil || match != stored.etag()), q.header.Get("If-None-Match") == "*" && stored != nil:
		return fail(http.StatusPreconditionFailed, "PreconditionFailed", "The resource '%s' is not as the request expects.", r.Name).reply()
	case stored != nil && stored.busy():
		return occupied(stored).reply()
	}
	status := http.StatusCreated
	if stored != nil {
		r, status = *stored, http.StatusOK
	}
	what, bad := k.put(q, &r)
	if bad != nil {
		return bad.reply()
	}
	q.sub.Resources[r.key()] = &r
	if r.State = updating; what == allocate {
		r.State = creating
	}
	op := q.begin(what, &r)
	return q.accepted(respond(status, k.show(q, &r)), op, &r)
}

func (q *request) delete(k kind, in *group, r *resource) reply {
	switch {
	case in.Locked:
		return locked(in).reply()
	case r == nil:
		return empty(http.StatusNoContent)
	case r.busy() && r.State != deleting && r.Machine == nil:
		return occupied(r).reply()
	}
	if k.inUse != nil {
		if bad := k.inUse(q, r); bad != nil {
			return bad.reply()
		}
	}
	r.State = deleting
	return q.accepted(empty(http.StatusAccepted), q.begin(remove, r), r)
}

// occupied has each service's own answer about a resource that something is being done to.
func occupied(r *resource) *problem {
	if r.Machine != nil || r.Disk != nil {
		return fail(http.StatusConflict, "OperationNotAllowed", "The operation is not allowed on '%s' while it is %s.", r.Name, strings.ToLower(r.State))
	}
	busy := fail(http.StatusTooManyRequests, "RetryableError", "A retryable error occurred.")
	busy.Details = []problem{{Code: "RetryableErrorDueToAnotherOperation", Message: "Another operation is updating " + r.ID + "."}}
	return busy
}

// referenced finds a network resource that another is about to use.
func (q *request) referenced(by *resource, id, resourceType string) (*resource, *problem) {
	switch r := q.sub.find(id); {
	case r == nil || r.Type != resourceType || r.Region != by.Region:
		return nil, invalid("InvalidResourceReference", "The resource %s, which %s refers to, was not found in its region.", id, by.ID)
	case r.State != succeeded:
		return nil, invalid("ReferencedResourceNotProvisioned", "The resource %s, which %s uses, is %s.", id, by.ID, r.State)
	default:
		return r, nil
	}
}
