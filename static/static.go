// Package static embeds the dashboard's styles, scripts and icon, and serves
// them under names that change with their content.
package static

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
)

// Prefix starts the URL of every file.
const Prefix = "/static/"

//go:embed css/*.css js/*.js htmx/*.js icon.svg
var sources embed.FS

// File is one file as the browser gets it.
type File struct {
	URL         string
	contentType string
	content     []byte
}

// The files that every page links to.
var (
	Styles = bundle("app", ".css", "text/css; charset=utf-8", "css/*.css")
	Script = bundle("app", ".js", "text/javascript; charset=utf-8", "htmx/htmx.min.js", "htmx/hx-sse.min.js", "js/*.js")
	Icon   = bundle("icon", ".svg", "image/svg+xml", "icon.svg")
)

// Find returns the file at a URL path.
func Find(path string) (File, bool) {
	files := []File{Styles, Script, Icon}
	if i := slices.IndexFunc(files, func(f File) bool { return f.URL == path }); i >= 0 {
		return files[i], true
	}
	return File{}, false
}

// ServeHTTP sends the file, to be cached for good.
func (f File) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", f.contentType)
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	_, _ = w.Write(f.content) // fails only if the browser has gone
}

// bundle joins the sources that match the patterns, each pattern's in name order.
func bundle(name, extension, contentType string, patterns ...string) File {
	separator := "\n"
	if extension == ".js" {
		separator = "\n;\n"
	}
	var parts [][]byte
	for _, pattern := range patterns {
		for _, path := range must(fs.Glob(sources, pattern)) {
			parts = append(parts, must(sources.ReadFile(path)))
		}
	}
	content := bytes.Join(parts, []byte(separator))
	sum := sha256.Sum256(content)
	return File{URL: fmt.Sprintf("%s%s.%x%s", Prefix, name, sum[:6], extension), contentType: contentType, content: content}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("embedded files are always readable: %v", err))
	}
	return value
}
