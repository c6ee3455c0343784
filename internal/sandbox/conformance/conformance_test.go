package conformance_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/conformance"
)

func TestViolationsAreReportedAndTrafficIsUnchanged(t *testing.T) {
	spec, err := conformance.Load("testdata/api.yaml")
	require.NoError(t, err)
	const request, reply = `{"name":"a"}`, `{"id":1,"parent":null}`
	for name, tc := range map[string]struct {
		path, request string
		status        int
		reply, want   string
	}{
		"conforming":       {"/v1/things", request, 201, reply, ""},
		"known difference": {"/v1/things", `{"name":"a","image":7}`, 201, reply, ""},
		"error":            {"/v1/things", request, 422, `{"error":{}}`, ""},
		"outside the API":  {"/mirror", "", 200, "text", ""},
		"bad request":      {"/v1/things", `{"name":7}`, 201, reply, "the request departs"},
		"unknown path":     {"/v1/others", request, 201, reply, "the request departs"},
		"missing field":    {"/v1/things", request, 201, `{"id":1}`, "the reply departs"},
		"forbidden null":   {"/v1/things", request, 201, `{"id":null,"parent":1}`, "the reply departs"},
		"unknown status":   {"/v1/things", request, 200, reply, "the reply departs"},
		"bad error":        {"/v1/things", request, 422, `{}`, "the reply departs"},
	} {
		t.Run(name, func(t *testing.T) {
			var reported []string
			handler := spec.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, err := io.ReadAll(r.Body)
				assert.NoError(t, err)
				assert.Equal(t, tc.request, string(body))
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(tc.status)
				_, _ = io.WriteString(w, tc.reply)
			}), func(v conformance.Violation) { reported = append(reported, v.String()) })

			r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, tc.path, strings.NewReader(tc.request))
			r.Header.Set("Content-Type", "application/json")
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, r)
			assert.Equal(t, tc.reply, w.Body.String())
			if tc.want == "" {
				assert.Empty(t, reported)
				return
			}
			require.Len(t, reported, 1)
			assert.Contains(t, reported[0], tc.want)
		})
	}
}
