package scenario

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
)

// Client calls k3yard's JSON API. It shares no type with the product, so a
// change to the published interface fails the tests.
type Client struct {
	URL   string // without /api/v1
	Token string
	HTTP  *http.Client
}

// Reply is an answer of any status.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Problem is an answer with an unexpected status.
type Problem struct {
	Status int    `json:"-"`
	Body   string `json:"-"`
	Detail string `json:"detail"`
	Errors []struct {
		Location string `json:"location"`
		Message  string `json:"message"`
	} `json:"errors"`
}

func (p *Problem) Error() string { return fmt.Sprintf("status %d: %s", p.Status, p.Body) }

// StatusOf returns the HTTP status behind an error, or 0 if there is none.
func StatusOf(err error) int {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status
	}
	return 0
}

// Send makes one request to a path from the root, such as /api/v1/clusters.
// The given headers replace the client's own.
func (c *Client) Send(ctx context.Context, method, path string, header http.Header, body []byte) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, header)
	response, err := c.HTTP.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: answer}, err
}

// YAML is a request body that is sent as it is.
type YAML string

// Call sends `in` (nil, YAML, or a value to encode as JSON) to a path under
// /api/v1 and decodes the answer into `out`, unless that is nil. Any status but
// `want` is a *Problem.
func (c *Client) Call(ctx context.Context, method, path string, in any, want int, out any) error {
	header, body, err := encode(in)
	if err != nil {
		return err
	}
	reply, err := c.Send(ctx, method, "/api/v1"+path, header, body)
	if err != nil {
		return err
	}
	if reply.Status != want {
		problem := &Problem{Status: reply.Status, Body: string(bytes.TrimSpace(reply.Body))}
		_ = json.Unmarshal(reply.Body, problem) // Body still tells what came instead
		return fmt.Errorf("%s %s: %w", method, path, problem)
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(reply.Body, out)
}

func encode(in any) (http.Header, []byte, error) {
	switch in := in.(type) {
	case nil:
		return nil, nil, nil
	case YAML:
		return http.Header{"Content-Type": {"application/yaml"}}, []byte(in), nil
	default:
		body, err := json.Marshal(in)
		return nil, body, err
	}
}
