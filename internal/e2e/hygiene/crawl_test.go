package hygiene

import (
	"bufio"
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// page is one that a crawl has reached.
type page struct {
	path string
	root *html.Node
}

// crawl opens every page, download and stream to which links lead from the first page.
func (w *world) crawl(browser *scenario.Client) (pages []page) {
	w.t.Helper()
	queue, seen := []string{"/clusters"}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		if strings.HasPrefix(path, "/events/") {
			w.readFirstEvent(browser, path)
			continue
		}
		reply := must(browser.Send(w.ctx, http.MethodGet, path, nil, nil))(w)
		if !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html") {
			continue
		}
		root := must(html.Parse(bytes.NewReader(reply.Body)))(w)
		pages = append(pages, page{path, root})
		for node := range root.Descendants() {
			for _, key := range []string{"href", "hx-get", "hx-sse:connect"} {
				link, err := url.Parse(attribute(node, key))
				if err != nil || link.Host != "" || !strings.HasPrefix(link.Path, "/") || strings.HasPrefix(link.Path, "/static/") {
					continue
				}
				// Filters and months would lead on for ever, so one value stands for a parameter.
				if kind := link.Path + "?" + strings.Join(slices.Sorted(maps.Keys(link.Query())), "&"); !seen[kind] {
					seen[kind], queue = true, append(queue, link.RequestURI())
				}
			}
		}
	}
	return pages
}

func attribute(node *html.Node, key string) string {
	for _, a := range node.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func (w *world) readFirstEvent(browser *scenario.Client, path string) {
	w.t.Helper()
	response, err := openStream(w.ctx, browser, path)
	require.NoError(w.t, err)
	defer response.Body.Close()
	for stream := bufio.NewReader(response.Body); ; {
		if line, err := stream.ReadString('\n'); err != nil || line == "\n" {
			return
		}
	}
}
