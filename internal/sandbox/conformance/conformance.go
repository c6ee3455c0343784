// Package conformance checks traffic against Hetzner's own description of its
// API. It is for tests: nothing in the product's binary imports it.
package conformance

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
)

// EnvVar names the file with the description, which is not in the repository
// because it has no licence.
const EnvVar = "HCLOUD_OPENAPI"

// Spec is a loaded description. A nil Spec checks nothing.
type Spec struct{ router routers.Router }

// Violation is a request or a reply that the description does not allow.
type Violation struct {
	Method, Path string
	// Status is the reply's, or zero if there was none.
	Status int
	// InReply blames the server, not the client.
	InReply bool
	Err     error
}

func (v Violation) String() string {
	part := "request"
	if v.InReply {
		part = "reply"
	}
	return fmt.Sprintf("%s %s (%d): the %s departs from Hetzner's description: %v", v.Method, v.Path, v.Status, part, v.Err)
}

var fromEnv = sync.OnceValues(func() (*Spec, error) {
	path := os.Getenv(EnvVar)
	if path == "" {
		return nil, nil
	}
	return Load(path)
})

// FromEnv loads the file that EnvVar names, once per process. Without the
// variable it returns a nil Spec.
func FromEnv() (*Spec, error) { return fromEnv() }

// Load reads a description and applies the known differences from today's API.
func Load(path string) (*Spec, error) {
	doc, err := openapi3.NewLoader().LoadFromFile(path)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", path, err)
	}
	amend(doc)
	router, err := gorillamux.NewRouter(doc)
	if err != nil {
		return nil, fmt.Errorf("route %s: %w", path, err)
	}
	return &Spec{router}, nil
}

// Wrap checks what passes under /v1 without changing it. It calls report
// before the request's handler returns, perhaps from several goroutines.
func (s *Spec) Wrap(next http.Handler, report func(Violation)) http.Handler {
	if s == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/v1/") {
			next.ServeHTTP(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil { // the client has gone
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply := &recorder{ResponseWriter: w}
		next.ServeHTTP(reply, withBody(r, body))

		inRequest, inReply := s.check(withBody(r, body), reply)
		if inRequest != nil {
			report(Violation{r.Method, r.URL.Path, reply.status, false, inRequest})
		}
		if inReply != nil {
			report(Violation{r.Method, r.URL.Path, reply.status, true, inReply})
		}
	})
}

func withBody(r *http.Request, body []byte) *http.Request {
	r = r.Clone(r.Context())
	r.Body = http.NoBody
	if len(body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return r
}

func (s *Spec) check(r *http.Request, reply *recorder) (inRequest, inReply error) {
	route, params, err := s.router.FindRoute(r)
	if err != nil {
		return err, nil
	}
	options := &openapi3filter.Options{
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true, SkipSettingDefaults: true,
	}
	options.WithCustomSchemaErrorFunc(describe)
	request := &openapi3filter.RequestValidationInput{Request: r, PathParams: params, Route: route, Options: options}
	inRequest = openapi3filter.ValidateRequest(r.Context(), request)
	if reply.status == 0 {
		return inRequest, nil
	}
	return inRequest, openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Options: options,
		Status: reply.status, Header: reply.Header(), Body: io.NopCloser(&reply.body),
	})
}

// describe replaces a message that prints whole schemas, and values that may
// be secret.
func describe(err *openapi3.SchemaError) string {
	reason := cmp.Or(err.Reason, "fails "+err.SchemaField)
	if err.Origin != nil {
		reason = err.Origin.Error()
	}
	return fmt.Sprintf("at /%s: %s", strings.Join(err.JSONPointer(), "/"), reason)
}

// recorder keeps a copy of a reply. Its status stays zero if the connection
// is hijacked.
type recorder struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(data []byte) (int, error) {
	r.status = cmp.Or(r.status, http.StatusOK)
	r.body.Write(data)
	return r.ResponseWriter.Write(data)
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
