package client

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Export fetches a cluster's archive. It reads that through, since its owner may be about to have the only other copy erased.
func (c *Client) Export(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := c.Open(ctx, Request{Method: http.MethodPost, Path: ClusterPath(name, "export")})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var archive bytes.Buffer
	content, err := gzip.NewReader(io.TeeReader(io.LimitReader(response.Body, maxAnswerBytes), &archive))
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(content, maxAnswerBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("the answer from %s is no whole archive: %w", c.URL(), err)
	}
	return archive.Bytes(), nil
}

// DetachPreview is what detaching a cluster would do.
type DetachPreview struct {
	Stops      []string  `json:"stops"`
	Stays      []string  `json:"stays"`
	Obstacle   string    `json:"obstacle"`
	Exported   bool      `json:"exported"`
	ExportedBy string    `json:"exportedBy"`
	ExportedAt time.Time `json:"exportedAt"`
}

// PreviewDetach changes nothing.
func (c *Client) PreviewDetach(ctx context.Context, name string) (DetachPreview, error) {
	return call[DetachPreview](ctx, c, Request{Method: http.MethodGet, Path: ClusterPath(name, "detach")})
}

// Detach has k3yard forget a cluster that runs on.
func (c *Client) Detach(ctx context.Context, name string) error {
	type confirmation struct {
		Confirm string `json:"confirm"`
	}
	return c.Do(ctx, Request{Method: http.MethodPost, Path: ClusterPath(name, "detach"), Body: confirmation{name}}, nil)
}
