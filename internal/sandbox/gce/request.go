package gce

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// request is an API call of a service account that has signed in.
type request struct {
	*Cloud
	http *http.Request
	p    *project
}

// reply is encoded at once, while the lock still guards what it shows.
type reply = json.RawMessage

type handler func(*request) (reply, *refusal)

func respond[T any](body T) (reply, *refusal) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, refuse(http.StatusInternalServerError, "internalError", "%v", err)
	}
	return text, nil
}

func projectPattern(method, path string) string {
	return method + " " + APIPath + "/projects/{project}/" + path
}

func (c *Cloud) route(pattern string, handle handler) {
	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		p := c.bearer(r)
		if p == nil {
			refuse(http.StatusUnauthorized, "authError", "Request had invalid authentication credentials.").write(w)
			return
		}
		c.Project(p.Name).Serve(w, r, writeFault, func(w http.ResponseWriter, r *http.Request) {
			call := &request{c, r, p}
			var body reply
			refused := call.checkURL()
			if refused == nil {
				body, refused = handle(call)
			}
			if refused != nil {
				refused.write(w)
				return
			}
			writeJSON(w, http.StatusOK, body)
		})
	})
}

func (c *Cloud) viewing(handle handler) handler {
	return func(r *request) (body reply, refused *refusal) {
		c.View(func() { body, refused = handle(r) })
		return body, refused
	}
}

func (c *Cloud) reads(path string, handle handler) {
	c.route(projectPattern(http.MethodGet, path), c.viewing(handle))
}

var requestID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// changes serves a call that begins an operation. One that repeats a requestId gets the earlier operation, whatever has become of it.
func (c *Cloud) changes(method, path, permission string, handle func(*request) (*operation, *refusal)) {
	c.route(projectPattern(method, path), func(r *request) (body reply, refused *refusal) {
		id := r.query("requestId")
		if id != "" && (!requestID.MatchString(id) || strings.Trim(id, "0-") == "") {
			return nil, invalid("requestId", id, "Must be a UUID other than zero.")
		}
		if c.Project(r.p.Name).Faults().ReadOnly {
			return nil, refuse(http.StatusForbidden, "forbidden", "Required 'compute.%s' permission for '%s'", permission, shown(r.link()))
		}
		err := c.Change(func() {
			var op *operation
			if i := slices.IndexFunc(r.p.Operations, func(op *pending) bool { return id != "" && op.RequestID == id }); i >= 0 {
				op = &r.p.Operations[i].operation
			} else if op, refused = handle(r); refused != nil {
				return
			}
			body, refused = respond(op)
		})
		if err != nil {
			return nil, refuse(http.StatusServiceUnavailable, "backendError", "%v", err)
		}
		return body, refused
	})
}

func (r *request) checkURL() *refusal {
	for name := range r.http.URL.Query() {
		if !slices.Contains([]string{"alt", "prettyPrint", "requestId", "pageToken", "maxResults", "filter", "deletionProtection"}, name) {
			return refuse(http.StatusBadRequest, "invalid", "The sandbox knows no parameter '%s'.", name)
		}
	}
	switch project, zone, region := r.http.PathValue("project"), r.http.PathValue("zone"), r.http.PathValue("region"); {
	case project != "" && project != r.p.Name:
		return refuse(http.StatusForbidden, "forbidden", "The service account has no permission for 'projects/%s'", project)
	case zone != "" && !slices.Contains(zoneNames(), zone):
		return invalid("zone", zone, "Unknown zone.")
	case region != "" && !slices.Contains(zoneNames(), region+"-b"):
		return invalid("region", region, "Unknown region.")
	}
	return nil
}

func (r *request) query(name string) string { return r.http.URL.Query().Get(name) }

// link is the URL of what the path names, without a verb that follows a name.
func (r *request) link() string {
	link := linkBase + strings.TrimPrefix(r.http.URL.Path, APIPath+"/projects/")
	if r.http.PathValue("name") != "" && !strings.HasSuffix(r.http.Pattern, "{name}") {
		return link[:strings.LastIndex(link, "/")]
	}
	return link
}

// resolve completes a reference, which may leave out the host or the project.
func (r *request) resolve(reference string) string {
	if _, rest, hasProject := strings.Cut(reference, "projects/"); hasProject {
		return linkBase + rest
	}
	return r.p.link(reference)
}

func decode[T any](r *request) (*T, *refusal) {
	text, _ := io.ReadAll(r.http.Body) // It is in memory.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	body := new(T)
	if err := decoder.Decode(body); err != nil {
		return nil, refuse(http.StatusBadRequest, "parseError", "Invalid JSON payload received. %v", err)
	}
	return body, nil
}

// get answers with the resource that the path names.
func get[T resource](r *request, table map[string]T) (reply, *refusal) {
	row, refused := lookUp(table, r.link())
	if refused != nil {
		return nil, refused
	}
	return respond(row)
}

// idle finds a resource that no operation is changing.
func idle[T resource](r *request, table map[string]T, link string) (T, *refusal) {
	row, refused := lookUp(table, link)
	if refused == nil && r.p.busy(row.base().SelfLink) {
		refused = notReady(link)
	}
	return row, refused
}
