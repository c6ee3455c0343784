//go:build bench

package main

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	adminEmail     = "admin@example.com"
	clustersOnPage = 25
)

var (
	setupToken = regexp.MustCompile(`/setup\?token=(\w+)`)
	csrfField  = regexp.MustCompile(`name="csrf" value="([^"]+)"`)
)

// visitor asks for pages as a browser does: with cookies, compressed, and over a connection that it keeps.
type visitor struct {
	base   string
	client *http.Client
}

func newVisitor(base string) *visitor {
	jar, _ := cookiejar.New(nil) // It fails only for bad options.
	return &visitor{base: base, client: &http.Client{Jar: jar, Transport: &http.Transport{}}}
}

// claim makes the first admin.
func claim(ctx context.Context, k3yard *scenario.Dashboard, password string) error {
	token, err := find(setupToken, []byte(k3yard.Output()))
	if err != nil {
		return err
	}
	return newVisitor(k3yard.URL).submit(ctx, "/setup?token="+token, url.Values{"token": {token}, "email": {adminEmail}, "password": {password}})
}

func signIn(ctx context.Context, base, password string) (*visitor, error) {
	v := newVisitor(base)
	return v, v.submit(ctx, "/sign-in", url.Values{"email": {adminEmail}, "password": {password}})
}

func find(pattern *regexp.Regexp, text []byte) (string, error) {
	match := pattern.FindSubmatch(text)
	if match == nil {
		return "", fmt.Errorf("nothing matches %s", pattern)
	}
	return html.UnescapeString(string(match[1])), nil
}

// send fails for any status but 200. The caller must close the body.
func (v *visitor) send(ctx context.Context, method, path string, header http.Header, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, v.base+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := v.client.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("%s %s answers %s", method, path, response.Status)
	}
	return response, err
}

func (v *visitor) get(ctx context.Context, path string) ([]byte, error) {
	response, err := v.send(ctx, http.MethodGet, path, http.Header{}, "")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// load makes sure that the page is about a cluster, and is not the one for signing in.
func (v *visitor) load(ctx context.Context, path, cluster string) error {
	page, err := v.get(ctx, path)
	if err == nil && !bytes.Contains(page, []byte(">"+cluster+"<")) {
		return fmt.Errorf("%s does not show %s", path, cluster)
	}
	return err
}

func (v *visitor) submit(ctx context.Context, path string, form url.Values) error {
	page, err := v.get(ctx, path)
	if err != nil {
		return err
	}
	token, err := find(csrfField, page)
	if err != nil {
		return err
	}
	form.Set("csrf", token)
	response, err := v.send(ctx, http.MethodPost, path, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, form.Encode())
	if err != nil {
		return err
	}
	return response.Body.Close()
}
