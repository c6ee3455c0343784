package azure

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// The versions of the API that are served.
const (
	regionsVersion  = "2022-12-01"
	groupsVersion   = "2025-04-01"
	networkVersion  = "2025-03-01"
	machinesVersion = "2026-04-01"
	disksVersion    = "2026-03-02"
	sizesVersion    = "2021-07-01"
)

const pageSize = 50

// request is a call to the Resource Manager, which is answered under the lock.
type request struct {
	*Cloud
	sub     *subscription
	project *standin.Project
	method  string
	url     *url.URL
	header  http.Header
	body    []byte
}

func (c *Cloud) serveAPI(w http.ResponseWriter, r *http.Request) {
	sub, denied := c.authenticate(r)
	if denied != nil {
		denied.reply().write(w)
		return
	}
	project := c.Project(sub.ID)
	project.Serve(w, r, refuse, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // Serve has it in memory.
		q := &request{Cloud: c, sub: sub, project: project, method: r.Method, url: r.URL, header: r.Header, body: body}
		var answer reply
		if r.Method == http.MethodGet {
			c.View(func() { answer = q.admit() })
		} else if err := c.Change(func() { answer = q.admit() }); err != nil {
			answer = fail(http.StatusInternalServerError, "InternalServerError", "%v", err).reply()
		}
		answer.write(w)
	})
}

// admit checks the allowance and the role before anything else, as Azure does.
func (q *request) admit() reply {
	path := strings.Split(strings.TrimPrefix(q.url.Path, apiPath+"/"), "/")
	reading := q.method == http.MethodGet
	switch {
	case len(path) < 3 || !strings.EqualFold(path[0], "subscriptions"):
		return q.unserved()
	case !strings.EqualFold(path[1], q.sub.ID):
		return fail(http.StatusNotFound, "SubscriptionNotFound", "The subscription '%s' could not be found.", path[1]).reply()
	case reading && !q.sub.reads.take(250, q.Real(time.Second/25)), !reading && !q.sub.writes.take(200, q.Real(time.Second/10)):
		return refusal(http.StatusTooManyRequests)
	case !reading && q.project.Faults().ReadOnly:
		return fail(http.StatusForbidden, "AuthorizationFailed", "The client '%s' does not have authorization to perform this action.", q.sub.ClientID).reply()
	}
	return q.route(path[2:])
}

// bucket is an allowance of calls that refills one at a time.
type bucket struct {
	used float64
	at   time.Time
}

func (b *bucket) take(size float64, refill time.Duration) bool {
	now := time.Now()
	b.used, b.at = max(0, b.used-float64(now.Sub(b.at))/float64(max(refill, 1))), now
	if b.used+1 > size {
		return false
	}
	b.used++
	return true
}

// route takes what follows the subscription in the path.
func (q *request) route(path []string) reply {
	get := q.method == http.MethodGet
	switch {
	case get && matches(path, "locations"):
		return q.in(regionsVersion, q.listRegions)
	case get && matches(path, "providers", "Microsoft.Compute", "skus"):
		return q.in(sizesVersion, q.listSizes)
	case get && (matches(path, "providers", "*", "locations", "*", "operations", "*") || matches(path, "operationresults", "*")):
		return q.showOperation(path[len(path)-1], len(path) == 2)
	case get && matches(path, "providers", "*", "*"):
		return q.ofKind(path[1:], q.list)
	case get && matches(path, "resources"):
		return q.in(groupsVersion, func() reply { return q.listEverything(nil) })
	case get && matches(path, Groups):
		return q.in(groupsVersion, q.listGroups)
	case matches(path, Groups, "*"):
		return q.in(groupsVersion, func() reply { return q.onGroup(path[1]) })
	case len(path) < 3 || !strings.EqualFold(path[0], Groups):
		return q.unserved()
	}
	in := q.sub.Groups[strings.ToLower(path[1])]
	switch {
	case in == nil:
		return noGroup(path[1]).reply()
	case get && matches(path[2:], "resources"):
		return q.in(groupsVersion, func() reply { return q.listEverything(in) })
	case len(path) >= 6 && strings.EqualFold(path[2], "providers"):
		return q.ofKind(path[3:], func(k kind) reply { return q.onResource(k, in, path[5], path[6:]) })
	}
	return q.unserved()
}

// matches takes no notice of case, and * stands for any one segment.
func matches(path []string, pattern ...string) bool {
	return slices.EqualFunc(path, pattern, func(have, want string) bool { return have != "" && (want == "*" || strings.EqualFold(have, want)) })
}

func (q *request) ofKind(path []string, serve func(kind) reply) reply {
	k, served := q.kinds[strings.ToLower(path[0]+"/"+path[1])]
	if !served {
		return q.unserved()
	}
	return q.in(k.version, func() reply { return serve(k) })
}

func (q *request) in(version string, serve func() reply) reply {
	if asked := q.url.Query().Get("api-version"); asked != version {
		return invalid("InvalidApiVersionParameter", "The api-version '%s' is invalid. The supported version is '%s'.", asked, version).reply()
	}
	return serve()
}

func (q *request) unserved() reply {
	return fail(http.StatusNotImplemented, "NotSimulated", "The sandbox does not serve %s on %s.", q.method, q.url.Path).reply()
}

// decode refuses a member that is not simulated.
func decode[Body any](q *request, body *Body) *problem {
	if !strings.HasPrefix(q.header.Get("Content-Type"), "application/json") {
		return fail(http.StatusUnsupportedMediaType, "UnsupportedMediaType", "The content must be of the type application/json.")
	}
	decoder := json.NewDecoder(bytes.NewReader(q.body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(body); err != nil {
		return invalid("InvalidRequestContent", "The request's content could not be read: %v.", err)
	}
	return nil
}

func page[Row any](q *request, rows []Row, key func(Row) string, show func(Row) json.RawMessage) reply {
	query := q.url.Query()
	rows, next, err := standin.Page(q.project, rows, key, query.Get("$skiptoken"), pageSize)
	if err != nil {
		return invalid("InvalidSkipToken", "%v.", err).reply()
	}
	body := struct {
		Value    []json.RawMessage `json:"value"`
		NextLink string            `json:"nextLink,omitempty"`
	}{Value: []json.RawMessage{}}
	for _, row := range rows {
		body.Value = append(body.Value, show(row))
	}
	if next != "" {
		query.Set("$skiptoken", next)
		body.NextLink = q.baseURL + q.url.Path + "?" + query.Encode()
	}
	return respond(http.StatusOK, body)
}
