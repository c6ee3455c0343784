package scenario

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Storage is a request to add an S3 storage.
type Storage struct {
	Name      string `json:"name"`
	Endpoint  string `json:"endpoint"`
	Region    string `json:"region,omitempty"`
	Bucket    string `json:"bucket"`
	Folder    string `json:"folder,omitempty"`
	AccessKey string `json:"accessKey"`
	SecretKey string `json:"secretKey"`
}

// Snapshot is one of a cluster's snapshots.
type Snapshot struct {
	ID, Kind, Node, File, Key, Failure string
	TakenAt                            time.Time
	Size                               int64
	Usable, Deleting                   bool
}

// Restore is a request to restore a snapshot.
type Restore struct {
	Snapshot string   `json:"snapshot"`
	Abandon  []string `json:"abandon,omitempty"`
}

// AddStorage adds a storage for the default team.
func (c *Client) AddStorage(ctx context.Context, storage Storage) error {
	return c.Call(ctx, http.MethodPost, "/storages", storage, http.StatusCreated, nil)
}

// Snapshots lists a cluster's snapshots, newest first.
func (c *Client) Snapshots(ctx context.Context, cluster string) ([]Snapshot, error) {
	var page struct{ Items []Snapshot }
	err := c.Call(ctx, http.MethodGet, "/clusters/"+cluster+"/snapshots", nil, http.StatusOK, &page)
	return page.Items, err
}

// StoreSnapshot takes a snapshot, and waits until its copy is in S3.
func (c *Client) StoreSnapshot(ctx context.Context, cluster string) (snapshot Snapshot, err error) {
	if err := c.Call(ctx, http.MethodPost, "/clusters/"+cluster+"/snapshots", nil, http.StatusAccepted, &snapshot); err != nil {
		return snapshot, err
	}
	err = Wait(ctx, 100*time.Millisecond, func() error {
		all, err := c.Snapshots(ctx, cluster)
		if i := slices.IndexFunc(all, func(s Snapshot) bool { return s.ID == snapshot.ID }); i >= 0 {
			snapshot = all[i]
		}
		switch {
		case err != nil || snapshot.Key != "":
			return err
		case snapshot.Failure != "":
			return Hopeless(fmt.Errorf("snapshot %s failed: %s", snapshot.ID, snapshot.Failure))
		}
		return fmt.Errorf("snapshot %s is not in S3 yet", snapshot.ID)
	})
	return snapshot, err
}

// Restore confirms a restore.
func (c *Client) Restore(ctx context.Context, cluster string, restore Restore) error {
	return c.Call(ctx, http.MethodPost, "/clusters/"+cluster+"/restore?confirm=true", restore, http.StatusAccepted, nil)
}
