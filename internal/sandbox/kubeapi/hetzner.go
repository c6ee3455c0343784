package kubeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// hetznerClient calls the sandbox's Hetzner API on behalf of one controller's pod.
type hetznerClient struct {
	cluster   *Cluster
	pod       *corev1.Pod
	token     string
	userAgent string
}

type hetznerError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *hetznerError) Error() string { return fmt.Sprintf("%s (%s)", e.Message, e.Code) }

type hetznerAction struct {
	ID     int64         `json:"id"`
	Status string        `json:"status"`
	Error  *hetznerError `json:"error"`
}

type (
	hetznerID struct {
		ID int64 `json:"id"`
	}
	hetznerName struct {
		Name string `json:"name"`
	}
	publicNet struct {
		IPv4 struct {
			IP string `json:"ip"`
		} `json:"ipv4"`
	}
	privateNet struct {
		Network int64  `json:"network"`
		IP      string `json:"ip"`
	}
)

type hetznerServer struct {
	ID         int64             `json:"id"`
	Name       string            `json:"name"`
	Labels     map[string]string `json:"labels"`
	Type       hetznerName       `json:"server_type"`
	Location   hetznerName       `json:"location"`
	PublicNet  publicNet         `json:"public_net"`
	PrivateNet []privateNet      `json:"private_net"`
}

// privateIP is empty if there is no link to the network.
func privateIP(links []privateNet, network int64) string {
	for _, link := range links {
		if link.Network == network {
			return link.IP
		}
	}
	return ""
}

// checkEndpoint lets the sandbox stand in for Hetzner's own address too.
func (c *Cluster) checkEndpoint(endpoint string) error {
	reachable := []string{"", "https://api.hetzner.cloud/v1", c.config.BaseURL + "/v1"}
	if c.config.Web == nil || !slices.Contains(reachable, strings.TrimSuffix(endpoint, "/")) {
		return fmt.Errorf("no Hetzner Cloud API can be reached at %q", endpoint)
	}
	return nil
}

// alive fails once the pod no longer runs, which ends whatever it was doing.
func (h *hetznerClient) alive() error {
	return h.cluster.locked(func() error {
		pod := get[*corev1.Pod](h.cluster.store, pods, h.pod.Namespace, h.pod.Name)
		if pod == nil || pod.UID != h.pod.UID || !h.cluster.usable(pod.Spec.NodeName) {
			return errStopped
		}
		return nil
	})
}

// call sends one request. body and into may be nil.
func (h *hetznerClient) call(ctx context.Context, method, path string, body, into any) error {
	if err := h.alive(); err != nil {
		return err
	}
	var content io.Reader = http.NoBody
	if body != nil {
		content = bytes.NewReader(encode(body))
	}
	r, err := http.NewRequestWithContext(ctx, method, h.cluster.config.BaseURL+"/v1"+path, content)
	if err != nil {
		return err
	}
	r.RequestURI = r.URL.RequestURI()
	r.Header.Set("Authorization", "Bearer "+h.token)
	r.Header.Set("User-Agent", h.userAgent)
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	answer := &recorder{header: http.Header{}, code: http.StatusOK}
	if err := answer.record(h.cluster.config.Web, r); err != nil {
		return err
	}
	return answer.decode(into)
}

// act sends a request and waits for the action that it starts, if any.
func (h *hetznerClient) act(ctx context.Context, method, path string, body any) error {
	var answer struct {
		Action *hetznerAction `json:"action"`
	}
	if err := h.call(ctx, method, path, body, &answer); err != nil || answer.Action == nil {
		return err
	}
	return h.await(ctx, *answer.Action)
}

func (h *hetznerClient) await(ctx context.Context, action hetznerAction) error {
	answer := struct {
		Action hetznerAction `json:"action"`
	}{action}
	for pause := time.Second; answer.Action.Status == "running"; pause = min(2*pause, 8*time.Second) {
		select {
		case <-time.After(h.cluster.scaled(pause)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := h.call(ctx, http.MethodGet, fmt.Sprintf("/actions/%d", action.ID), nil, &answer); err != nil {
			return err
		}
	}
	if answer.Action.Error != nil {
		return answer.Action.Error
	}
	return nil
}

// listAll reads every page of a collection. query is empty or ends in "&".
func listAll[T any](ctx context.Context, h *hetznerClient, collection, query string) ([]T, error) {
	var all []T
	for page := 1; page != 0; {
		var answer map[string]json.RawMessage
		path := fmt.Sprintf("/%s?%spage=%d&per_page=50", collection, query, page)
		if err := h.call(ctx, http.MethodGet, path, nil, &answer); err != nil {
			return nil, err
		}
		var items []T
		var meta struct {
			Pagination struct {
				NextPage int `json:"next_page"`
			} `json:"pagination"`
		}
		if err := errors.Join(json.Unmarshal(answer[collection], &items), json.Unmarshal(answer["meta"], &meta)); err != nil {
			return nil, fmt.Errorf("reading %s: %w", collection, err)
		}
		all, page = append(all, items...), meta.Pagination.NextPage
	}
	return all, nil
}

// findOne gives the first item that a filter selects, or nil.
func findOne[T any](ctx context.Context, h *hetznerClient, collection, filter, value string) (*T, error) {
	items, err := listAll[T](ctx, h, collection, filter+"="+url.QueryEscape(value)+"&")
	if len(items) == 0 {
		return nil, err
	}
	return &items[0], nil
}

// recorder is the response to a request that is served in-process.
type recorder struct {
	header http.Header
	code   int
	body   bytes.Buffer
}

func (r *recorder) Header() http.Header         { return r.header }
func (r *recorder) WriteHeader(code int)        { r.code = code }
func (r *recorder) Write(p []byte) (int, error) { return r.body.Write(p) }

// record treats an aborted handler as net/http does: the reply is lost.
func (r *recorder) record(handler http.Handler, request *http.Request) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if abort, ok := cause.(error); !ok || !errors.Is(abort, http.ErrAbortHandler) {
				panic(cause)
			}
			err = io.ErrUnexpectedEOF
		}
	}()
	handler.ServeHTTP(r, request)
	return request.Context().Err()
}

func (r *recorder) decode(into any) error {
	if r.code >= http.StatusBadRequest {
		var answer struct {
			Error *hetznerError `json:"error"`
		}
		if json.Unmarshal(r.body.Bytes(), &answer) == nil && answer.Error != nil {
			return answer.Error
		}
		return fmt.Errorf("server responded with status code %d", r.code)
	}
	if into == nil || r.code == http.StatusNoContent {
		return nil
	}
	return json.Unmarshal(r.body.Bytes(), into)
}
