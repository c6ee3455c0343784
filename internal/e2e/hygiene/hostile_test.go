package hygiene

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// besieged is a world in which every text is hostile.
type besieged struct {
	*world
	*recorder
	admin *scenario.Client
	api   description
}

func TestHostileTextIsRefusedOrStaysText(t *testing.T) {
	t.Parallel()
	w := start(t, patience, append(confined(t), "K3YARD_LOG_LEVEL=debug")...)
	connections := new(http.Transport) // The usual client makes one for each request.
	t.Cleanup(connections.CloseIdleConnections)
	w.k3yard.HTTP.Transport = connections
	b := &besieged{world: w, recorder: w.record(), api: w.describe()}
	b.admin = w.claim("a long enough password")
	require.NoError(t, w.k3yard.AddAccount(w.ctx, w.hetznerAccount("main", w.box.NewToken())))
	w.call(http.StatusCreated, "POST /webhooks", `{"name": "all", "url": %q}`, b.receiver(t))

	b.buildHostileCluster()
	b.sendHostileBodies()
	b.sendHostileParameters()
	pages := b.crawl(b.admin)
	b.submitHostileForms(pages)
	b.readAPI(b.api)
	for _, path := range []string{"/audit", "/audit.csv", "/api/v1/clusters/shop/outputs?format=ansible", "/metrics"} {
		client := b.admin
		if !strings.HasPrefix(path, "/audit") {
			client = w.k3yard.Client
		}
		require.Equal(t, http.StatusOK, must(client.Send(w.ctx, http.MethodGet, path, nil, nil))(w).Status, path)
	}
	b.add(typed("log", "text/plain", []byte(w.k3yard.Output())))

	outputs, showing := b.all(), 0
	for _, o := range outputs {
		require.NoError(t, judge(o), "%s: %.300s", o.source, o.body)
		if bytes.Contains(o.body, []byte(injected)) {
			showing++
		}
	}
	for _, source := range []string{"GET /clusters/shop/spec", "GET /events/clusters/shop", "GET /audit.csv", "POST /clusters/new", "machine ", "export ", "log"} {
		assert.True(t, holds(outputs, source, injected), "no hostile text has reached %s", source)
	}
	t.Logf("%d outputs, of which %d show a hostile text; %d pages crawled", len(outputs), showing, len(pages))
}

// put returns a JSON value with a text in one field. The rest of the value is shared, and not changed.
func put(value any, at field, text func(old string) string) any {
	if len(at) == 0 {
		old, _ := value.(string)
		return text(old)
	}
	if at[0] == anItem {
		items, _ := value.([]any)
		items = slices.Clone(items)
		if len(items) == 0 {
			items = []any{nil}
		}
		items[0] = put(items[0], at[1:], text)
		return items
	}
	changed := map[string]any{}
	if object, isObject := value.(map[string]any); isObject {
		maps.Copy(changed, object)
	}
	key := at[0]
	if key == anEntry {
		key = append(slices.Sorted(maps.Keys(changed)), "note")[0]
	}
	changed[key] = put(changed[key], at[1:], text)
	return changed
}

// variants are a value with a hostile text in place of a field's own, and after it. A URL keeps its host, and gets the text as its path.
func variants(value any, at field, hostile string) []any {
	var had string
	all := []any{put(value, at, func(old string) string { had = old; return hostile })}
	if address, err := url.Parse(had); err == nil && address.Host != "" {
		had = address.Scheme + "://" + address.Host + "/"
	}
	if had != "" {
		all = append(all, put(value, at, func(string) string { return had + hostile }))
	}
	if at[len(at)-1] == anEntry {
		all = append(all, put(value, append(slices.Clone(at[:len(at)-1]), hostile), func(string) string { return "a" }))
	}
	return all
}

func (w *world) send(request string, body any) scenario.Reply {
	w.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	return must(w.k3yard.Send(w.ctx, method, "/api/v1"+path, nil, must(json.Marshal(body))(w)))(w)
}

func accepted(reply scenario.Reply) bool { return reply.Status < http.StatusBadRequest }

// sendHostileParameters fills the query and the path of each GET route.
func (b *besieged) sendHostileParameters() {
	all := strings.Join(hostileKinds, "")
	for route, methods := range b.api.Paths {
		for _, parameter := range methods["get"].Parameters {
			path := strings.Replace(route, "{"+parameter.Name+"}", url.PathEscape(all), 1)
			path = strings.NewReplacer("clusters/{name}", "clusters/shop", "accounts/{name}", "accounts/main", "teams/{name}", "teams/default").Replace(path)
			if parameter.In == "query" {
				path += "?" + url.Values{parameter.Name: {all}}.Encode()
			}
			must(b.k3yard.Send(b.ctx, http.MethodGet, "/api/v1"+path, nil, nil))(b.world)
			// Most pages have the path of their route.
			must(b.admin.Send(b.ctx, http.MethodGet, path, nil, nil))(b.world)
		}
	}
}

// submitHostileForms sends each kind of form on the pages with a hostile text in every field at once, to see it shown again.
func (b *besieged) submitHostileForms(pages []page) {
	sent, fields := map[string]bool{}, 0
	for _, p := range pages {
		for form := range p.root.Descendants() {
			if form.Type != html.ElementNode || form.Data != "form" {
				continue
			}
			values, texts := readForm(form)
			kind := strings.Join(slices.Sorted(maps.Keys(values)), " ")
			if len(texts) == 0 || sent[kind] {
				continue
			}
			sent[kind], fields = true, fields+len(texts)
			action := must(url.Parse(p.path))(b.world).ResolveReference(must(url.Parse(attribute(form, "action")))(b.world))
			for _, hostile := range []string{formula + markup + breaks + quotes + shell, link} {
				for _, name := range texts {
					values.Set(name, hostile)
				}
				if strings.EqualFold(attribute(form, "method"), http.MethodPost) {
					reply := must(b.admin.Send(b.ctx, http.MethodPost, action.RequestURI(), formType, []byte(values.Encode())))(b.world)
					assert.NotEqual(b.t, http.StatusForbidden, reply.Status, action)
				} else {
					must(b.admin.Send(b.ctx, http.MethodGet, action.Path+"?"+values.Encode(), nil, nil))(b.world)
				}
			}
		}
	}
	assert.NotEmpty(b.t, sent)
	b.t.Logf("forms: %d kinds with %d text fields", len(sent), fields)
}

// readForm returns what a browser would send for the first button, and the names of the fields that can be typed in.
func readForm(form *html.Node) (values url.Values, texts []string) {
	values = url.Values{}
	for node := range form.Descendants() {
		name, kind := attribute(node, "name"), attribute(node, "type")
		has := func(n *html.Node, key string) bool {
			return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
		}
		switch {
		case name == "" || kind == "file":
		case node.Data == "select":
			for option := range node.Descendants() {
				if option.Data == "option" && (has(option, "selected") || !values.Has(name)) {
					values.Set(name, attribute(option, "value"))
				}
			}
		case kind == "hidden", has(node, "checked"), node.Data == "button" && !values.Has(name):
			values.Add(name, attribute(node, "value"))
		case node.Data == "textarea", node.Data == "input" && kind != "checkbox" && kind != "radio":
			values.Set(name, "")
			texts = append(texts, name)
		}
	}
	return values, texts
}
