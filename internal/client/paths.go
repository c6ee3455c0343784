package client

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// ClusterPath is the path of a cluster, or of what is below it.
func ClusterPath(name string, below ...string) string {
	return joinPath(append([]string{"clusters", name}, below...)...)
}

func joinPath(parts ...string) string {
	var path strings.Builder
	for _, part := range parts {
		part = url.PathEscape(part)
		if strings.Trim(part, ".") == "" {
			part = strings.ReplaceAll(part, ".", "%2E")
		}
		path.WriteString("/" + part)
	}
	return path.String()
}

func dryRun() url.Values { return url.Values{"dryRun": {"true"}} }

func call[T any](ctx context.Context, c *Client, request Request) (T, error) {
	var answer T
	err := c.Do(ctx, request, &answer)
	return answer, err
}

// list reads every page.
func list[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	type page struct {
		Items []T    `json:"items"`
		Next  string `json:"next"`
	}
	all, seen := []T{}, map[string]bool{}
	for {
		p, err := call[page](ctx, c, Request{Method: http.MethodGet, Path: path, Query: query})
		switch all = append(all, p.Items...); {
		case err != nil:
			return nil, err
		case p.Next == "":
			return all, nil
		case seen[p.Next]:
			return nil, errors.New("the list's pages repeat: a proxy in front of k3yard may drop the query")
		}
		seen[p.Next] = true
		query.Set("cursor", p.Next)
	}
}
