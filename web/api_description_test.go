package web

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/web/api"
)

const apiRoot = "/api/v1"

// description is the OpenAPI document as a stranger's tool reads it.
type description struct {
	*openapi3.T
	// operations are by the pattern that mux finds for a request.
	operations map[string]*openapi3.Operation
	mux        *http.ServeMux
}

// bareAPI has no service, and so answers only what needs no token.
func bareAPI() *api.Router { return api.New(nil, slog.New(slog.DiscardHandler)) }

func fetchWithoutToken(t *testing.T, path string) *httptest.ResponseRecorder {
	t.Helper()
	answer := httptest.NewRecorder()
	bareAPI().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, apiRoot+path, nil))
	require.Equal(t, http.StatusOK, answer.Code, path)
	return answer
}

func describe(t *testing.T) *description {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData(fetchWithoutToken(t, "/openapi.json").Body.Bytes())
	require.NoError(t, err)
	d := &description{T: doc, operations: map[string]*openapi3.Operation{}, mux: http.NewServeMux()}
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			pattern := method + " " + doc.Servers[0].URL + path
			d.operations[pattern] = op
			d.mux.Handle(pattern, http.NotFoundHandler())
		}
	}
	return d
}

// check holds an answer of the API to the description. A page's answer passes.
func (d *description) check(request string, answer *httptest.ResponseRecorder) error {
	method, path, _ := strings.Cut(request, " ")
	if !strings.HasPrefix(path, apiPrefix) {
		return nil
	}
	asked, err := http.NewRequest(method, path, nil) //nolint:noctx // It is only matched, never sent.
	if err != nil {
		return err
	}
	_, pattern := d.mux.Handler(asked)
	op := d.operations[pattern]
	if op == nil {
		return fmt.Errorf("%s is not described", request)
	}
	response := op.Responses.Value(strconv.Itoa(answer.Code))
	if response == nil && answer.Code >= http.StatusBadRequest {
		response = op.Responses.Default()
	}
	if response == nil {
		return fmt.Errorf("%s is not described as answering %d", pattern, answer.Code)
	}
	if len(response.Value.Content) == 0 && answer.Body.Len() == 0 {
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(answer.Header().Get("Content-Type"))
	content := response.Value.Content[mediaType]
	switch {
	case content == nil:
		return fmt.Errorf("%s is not described as answering %d with %q", pattern, answer.Code, mediaType)
	case !strings.HasSuffix(mediaType, "json"):
		return nil
	case content.Schema == nil || content.Schema.Value.IsEmpty():
		return fmt.Errorf("the %d of %s has no schema", answer.Code, pattern)
	}
	var body any
	if err := json.Unmarshal(answer.Body.Bytes(), &body); err != nil {
		return err
	}
	return content.Schema.Value.VisitJSON(body, openapi3.VisitAsResponse(), openapi3.EnableFormatValidation(), openapi3.SetSchemaErrorMessageCustomizer(briefly))
}

func briefly(err *openapi3.SchemaError) string {
	return "/" + strings.Join(err.JSONPointer(), "/") + ": " + err.Reason
}

func TestTheDescriptionHasEveryRouteAndNoOther(t *testing.T) {
	described := []string{}
	for _, itself := range []string{"/openapi.json", "/openapi.yaml", "/openapi-3.0.json", "/openapi-3.0.yaml"} {
		described = append(described, "GET "+apiRoot+itself)
	}
	for pattern := range describe(t).operations {
		described = append(described, pattern)
	}
	assert.ElementsMatch(t, bareAPI().Routes(), described)
}

func TestTheDescriptionIsValid(t *testing.T) {
	for _, path := range []string{"/openapi.json", "/openapi-3.0.json"} {
		doc, err := openapi3.NewLoader().LoadFromData(fetchWithoutToken(t, path).Body.Bytes())
		require.NoError(t, err, path)
		assert.NoError(t, doc.Validate(t.Context()), path)
	}
}

func TestTheDescriptionExplainsEveryOperation(t *testing.T) {
	d := describe(t)
	scheme := d.Components.SecuritySchemes["token"].Value
	assert.Equal(t, "http bearer", scheme.Type+" "+scheme.Scheme)
	assert.Equal(t, openapi3.SecurityRequirements{{"token": {}}}, d.Security)

	var open []string
	ids := map[string]bool{}
	for pattern, op := range d.operations {
		assert.Regexp(t, `^[a-z0-9]+(-[a-z0-9]+)*$`, op.OperationID, pattern)
		assert.False(t, ids[op.OperationID], "%s repeats the id %s", pattern, op.OperationID)
		ids[op.OperationID] = true
		assert.NotEmpty(t, op.Summary, pattern)

		failures := []string{"default", "401"}
		if op.Security != nil {
			open, failures = append(open, pattern), failures[:1]
		}
		for _, status := range failures {
			require.NotNil(t, op.Responses.Value(status), "the %s of %s", status, pattern)
			problem := op.Responses.Value(status).Value.Content["application/problem+json"]
			require.NotNil(t, problem, "the %s of %s", status, pattern)
			assert.Contains(t, problem.Schema.Value.Properties, "errors", pattern)
		}
	}
	assert.Equal(t, []string{"GET /api/v1/schemas/cluster.json"}, open)

	for _, mediaType := range []string{"application/json", "application/yaml"} {
		body := d.operations["PUT /api/v1/clusters/{name}"].RequestBody.Value.Content[mediaType]
		require.NotNil(t, body, mediaType)
		assert.Equal(t, "#/components/schemas/Spec", body.Schema.Ref)
		assert.Contains(t, body.Schema.Value.Properties, "controlPlane")
	}
}

func TestAnAnswerThatDiffersFromTheDescriptionIsNoticed(t *testing.T) {
	d := describe(t)
	check := func(path string, status int, mediaType, body string) error {
		answer := httptest.NewRecorder()
		answer.Header().Set("Content-Type", mediaType)
		answer.WriteHeader(status)
		_, _ = answer.WriteString(body)
		return d.check("GET "+apiRoot+path, answer)
	}
	const channels, asJSON = "/accounts/a/channels", "application/json"
	require.NoError(t, check(channels, http.StatusOK, asJSON, `{"items": [{"name": "stable", "latest": "v1"}]}`))
	for body, fault := range map[string]string{
		`{"items": null}`:                           "/items",
		`{"items": [{"name": "stable"}]}`:           "latest",
		`{"items": [{"name": 1, "latest": "v1"}]}`:  "/items/0/name",
		`{"items": [], "undescribed": "something"}`: "undescribed",
	} {
		require.ErrorContains(t, check(channels, http.StatusOK, asJSON, body), fault)
	}
	require.ErrorContains(t, check(channels, http.StatusCreated, asJSON, `{"items": []}`), "answering 201")
	require.ErrorContains(t, check(channels, http.StatusNotFound, "text/plain", "gone"), "text/plain")
	require.ErrorContains(t, check("/nowhere", http.StatusOK, asJSON, "{}"), "is not described")
}
