package web

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/views"
)

// verdict is what a route does with one person.
type verdict byte

const (
	admitted verdict = 'y'
	signIn   verdict = 'i' // 401, or sent to the sign-in page
	refused  verdict = 'n' // 403
	unseen   verdict = '-' // 404
	// unfit is 409 or 422: there is nothing of theirs that the request could mean.
	unfit verdict = 'u'
)

// expectation is one request, and a verdict for each of the walkers in turn.
type expectation struct {
	// request is a method and a path, with a {hole} for each parameter.
	request, verdicts string
	body              string
	// reaches is the status that those who are admitted get instead of a success.
	reaches int
}

var hole = regexp.MustCompile(`\{[a-zA-Z]+\}|:[a-z]+|\*$`)

// shape is a route whatever its parameters are called.
func shape(request string) string {
	request, _, _ = strings.Cut(request, "?")
	return hole.ReplaceAllString(request, "_")
}

func (c *company) registeredRoutes() []string {
	var routes []string
	for _, route := range c.router.Routes() {
		routes = append(routes, shape(route.Method+" "+route.Path))
	}
	var description struct {
		Paths map[string]map[string]json.RawMessage
	}
	c.must(json.Unmarshal(c.send(anonymous, expectation{request: "GET /api/v1/openapi.json"}).Body.Bytes(), &description))
	for path, methods := range description.Paths {
		for method := range methods {
			routes = append(routes, shape(strings.ToUpper(method)+" /api/v1"+path))
		}
	}
	return routes
}

func TestEveryRouteHasAnExpectation(t *testing.T) {
	var expected []string
	for _, e := range expectations() {
		expected = append(expected, shape(e.request))
	}
	slices.Sort(expected)
	assert.ElementsMatch(t, slices.Compact(expected), newCompany(t, sandboxtest.Start(t, 100)).registeredRoutes())
}

func TestEveryRouteJudgesEveryRole(t *testing.T) {
	box := sandboxtest.Start(t, 100)
	unchanged := newCompany(t, box)
	described := describe(t)
	for _, e := range expectations() {
		t.Run(e.request, func(t *testing.T) {
			t.Parallel()
			require.Len(t, e.verdicts, len(walkers))
			for i, who := range walkers {
				c, want := unchanged, verdict(e.verdicts[i])
				if want == admitted && !strings.HasPrefix(e.request, http.MethodGet) && !strings.HasPrefix(e.request, http.MethodHead) {
					c = newCompany(t, box)
				}
				answer := c.send(who, e)
				assert.Equal(t, string(want), string(e.judge(answer)), "%s got %d %s", who, answer.Code, gist(answer))
				require.NoError(t, described.check(c.fill(e.request), answer), "what the %s is told", who)
				assert.NotContains(t, answer.Body.String(), hostSecret, "what the %s is told", who)
				if who == owner && e.request == "GET /clusters" {
					assert.NotEmpty(t, c.leaks(e, answer), "the check for leaks must be able to find one")
				}
				if who == anonymous || who == outsider {
					assert.Empty(t, c.leaks(e, answer), "what the %s learns", who)
				}
			}
		})
	}
}

func (c *company) fill(text string) string {
	for name, value := range c.things {
		text = strings.ReplaceAll(text, "{"+name+"}", value)
	}
	return text
}

func (c *company) send(who string, e expectation) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(c.fill(e.request), " ")
	body, header := c.fill(e.body), http.Header{}
	if strings.HasPrefix(path, apiPrefix) || path == metricsPath {
		header.Set("Content-Type", "application/json")
		header.Set("Authorization", "Bearer "+c.tokens[who])
	} else {
		// Everyone sends a good form, so that only who they are decides.
		header.Set("Content-Type", "application/x-www-form-urlencoded")
		secret := c.sessions[who]
		header.Set("Cookie", sessionCookie+"="+secret+"; "+visitorCookie+"=visitor")
		if !strings.HasPrefix(e.verdicts, string(signIn)) && path != "/sign-out" {
			secret = "visitor"
		}
		body += "&" + views.CSRFField + "=" + csrfToken(secret)
	}
	ctx, cancel := context.WithCancel(c.t.Context())
	defer cancel()
	request := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body))
	request.Header = header
	answer := httptest.NewRecorder()
	c.ServeHTTP(firstEvent{answer, cancel}, request)
	return answer
}

// firstEvent ends a stream after its first round of events.
type firstEvent struct {
	*httptest.ResponseRecorder
	end context.CancelFunc
}

func (f firstEvent) Flush() {
	if f.Header().Get("Content-Type") == "text/event-stream" {
		time.AfterFunc(redrawGap, f.end)
	}
}

func (e expectation) judge(answer *httptest.ResponseRecorder) verdict {
	sentToSignIn := strings.HasPrefix(answer.Header().Get("Location"), "/sign-in") && verdict(e.verdicts[0]) == signIn
	switch status := answer.Code; {
	case status == e.reaches:
		return admitted
	case status == http.StatusUnauthorized || sentToSignIn:
		return signIn
	case status == http.StatusForbidden:
		return refused
	case status == http.StatusNotFound || strings.Contains(answer.Body.String(), "event: moved"):
		return unseen
	case status == http.StatusConflict || status == http.StatusUnprocessableEntity:
		return unfit
	case status < http.StatusBadRequest && e.reaches == 0:
		return admitted
	}
	return '?'
}

var secretWord = regexp.MustCompile(`[a-z@]*` + marker + `[a-z.-]*[a-z]`)

// leaks lists the team's names in an answer, other than those that the request itself held.
func (c *company) leaks(e expectation, answer *httptest.ResponseRecorder) []string {
	asked, told := c.fill(e.request+" "+e.body), answer.Body.String()+answer.Header().Get("Location")
	found := secretWord.FindAllString(told, -1)
	if strings.Contains(told, c.things["clusterID"]) {
		found = append(found, c.things["clusterID"])
	}
	return slices.DeleteFunc(found, func(word string) bool { return strings.Contains(asked, word) })
}

var tags = regexp.MustCompile(`(?s)^.*<main[^>]*>|<[^>]*>`)

func gist(answer *httptest.ResponseRecorder) string {
	text := strings.Join(strings.Fields(tags.ReplaceAllString(answer.Body.String(), " ")), " ")
	return answer.Header().Get("Location") + text[:min(len(text), 250)]
}
