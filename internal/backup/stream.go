package backup

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	// requestTimeout outlasts the limit that k3yard gives a backup.
	requestTimeout = 35 * time.Minute
	maxAnswerBytes = 64 << 10
)

var backupName = regexp.MustCompile(`^k3yard-[\w-]{1,64}\.tar\.gz\.age$`)

// Stream is a fresh backup on its way to whoever asked for it. The caller closes it.
type Stream struct {
	io.Closer
	Name string
	// Key is the fingerprint of the sealing key that opens it.
	Key string

	content io.Reader
}

// FromFolder backs up a k3yard that is stopped.
func FromFolder(ctx context.Context, dir, keyFile string) (*Stream, error) {
	db, err := store.OpenReadOnly(dir, keyFile)
	if errors.Is(err, store.ErrLocked) {
		return nil, fmt.Errorf("%w %s: to back it up while it runs, leave --data-dir out and set K3YARD_URL and K3YARD_TOKEN", store.ErrLocked, dir)
	} else if err != nil {
		return nil, err
	}
	defer db.Close()
	b, err := Take(ctx, db)
	if err != nil {
		return nil, err
	}
	return &Stream{Closer: b, Name: b.Name, Key: b.Key, content: b.Content()}, nil
}

// Download backs up a k3yard that runs.
func Download(ctx context.Context, api *client.Client) (*Stream, error) {
	response, err := api.Open(ctx, client.Request{Method: http.MethodGet, Path: "/backups/download"})
	if err != nil {
		return nil, err
	}
	content := bufio.NewReader(response.Body)
	_, disposition, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition"))
	// A sign-in page in front of k3yard answers 200 to anything.
	key, isBackup := peekFingerprint(content)
	if !isBackup || !backupName.MatchString(disposition["filename"]) {
		return nil, errors.Join(fmt.Errorf("the answer from %s is not a backup: check K3YARD_URL", api.URL()), response.Body.Close())
	}
	return &Stream{Closer: response.Body, Name: disposition["filename"], Key: key, content: content}, nil
}

// Save writes the backup to a file, into a folder under its own name, or for - to out. It returns the file's path.
func (s *Stream) Save(ctx context.Context, target string, out io.Writer) (path string, err error) {
	if target == "-" {
		_, err := io.Copy(out, s.content)
		return "", err
	}
	if strings.HasPrefix(target, "s3://") {
		return "", errors.New("to back up to S3, choose a storage in k3yard's settings, and name no file")
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() || strings.HasSuffix(target, "/") {
		target = filepath.Join(target, s.Name)
	}
	return target, WriteFile(ctx, target, s.content)
}

// Stored is a backup that k3yard has put into its configured place.
type Stored struct {
	Address string `json:"address"`
	Key     string `json:"keyFingerprint"`
	// Problem says why older backups could not be deleted.
	Problem string `json:"problem"`
}

// Request has a k3yard that runs back itself up to its configured place, and waits for that.
func Request(ctx context.Context, api *client.Client) (Stored, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := api.Open(ctx, client.Request{Method: http.MethodPost, Path: "/backups"})
	if err != nil {
		return Stored{}, err
	}
	defer response.Body.Close()
	var stored Stored
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&stored) != nil || stored.Address == "" {
		return Stored{}, fmt.Errorf("the answer from %s is not one of k3yard's API: check K3YARD_URL", api.URL())
	}
	return stored, nil
}
