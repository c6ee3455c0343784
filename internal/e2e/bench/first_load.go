//go:build bench

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

var assetLink = regexp.MustCompile(`<(?:link|script|img)\b[^>]*\b(?:href|src)="([^"]+)"`)

// measureFirstLoad adds up the bodies that a browser with an empty cache receives.
func measureFirstLoad(ctx context.Context, f *fleet) ([]row, error) {
	admin, err := signIn(ctx, f.k3yard.URL, f.notes.Password)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, page := range []struct{ title, path string }{
		{"The list of clusters", "/clusters"}, {"A cluster's overview", "/clusters/" + clusterName(0)}, {"The form for a new cluster", "/clusters/new"},
	} {
		size, err := admin.firstLoad(ctx, page.path)
		if err != nil {
			return rows, err
		}
		rows = append(rows, atMost("First page load", page.title+", with its assets", float64(size)/1000, 100, "%.0f kB"))
	}
	return rows, nil
}

func (v *visitor) firstLoad(ctx context.Context, path string) (int64, error) {
	page, err := v.get(ctx, path)
	if err != nil {
		return 0, err
	}
	paths := []string{path}
	for _, link := range assetLink.FindAllSubmatch(page, -1) {
		paths = append(paths, string(link[1]))
	}
	if len(paths) == 1 {
		return 0, fmt.Errorf("found no asset in %s", path)
	}
	var total int64
	for _, path := range paths {
		// A client that names the encoding itself gets the body as it was sent.
		response, err := v.send(ctx, http.MethodGet, path, http.Header{"Accept-Encoding": {"gzip"}}, "")
		if err != nil {
			return 0, err
		}
		size, err := io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if err != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}
