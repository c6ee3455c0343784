//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// rest speaks JSON to one server: Kubernetes, etcd, another k3s or the cloud.
type rest struct {
	url           string
	client        *http.Client
	authorization string
}

type statusError struct {
	code int
	body string
}

func (e statusError) Error() string { return fmt.Sprintf("status %d: %s", e.code, e.body) }

func hasStatus(err error, code int) bool {
	status, ok := errors.AsType[statusError](err)
	return ok && status.code == code
}

func newREST(url string, config *tls.Config) rest {
	transport := &http.Transport{TLSClientConfig: config, IdleConnTimeout: 30 * time.Second}
	return rest{url: url, client: &http.Client{Transport: transport, Timeout: 30 * time.Second}}
}

func (r rest) get(ctx context.Context, path string, out any) error {
	return r.call(ctx, http.MethodGet, path, nil, out)
}

func (r rest) post(ctx context.Context, path string, in, out any) error {
	return r.call(ctx, http.MethodPost, path, in, out)
}

// remove deletes what may already be gone.
func (r rest) remove(ctx context.Context, path string) error {
	if err := r.call(ctx, http.MethodDelete, path, nil, nil); !hasStatus(err, http.StatusNotFound) {
		return err
	}
	return nil
}

// call sends a PATCH as Kubernetes' strategic merge patch.
func (r rest) call(ctx context.Context, method, path string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	answer, err := r.send(ctx, method, path, body)
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(answer, out)
}

func (r rest) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	} else if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if r.authorization != "" {
		request.Header.Set("Authorization", r.authorization)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %w", method, path, statusError{response.StatusCode, string(bytes.TrimSpace(answer))})
	}
	return answer, err
}
