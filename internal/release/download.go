package release

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	sumSuffix    = ".sha256"
	maxListBytes = 64 << 10
	maxFileBytes = 2 << 30
	mostSilence  = time.Minute
)

// The faults of a source that asking again cannot mend.
var (
	ErrAbsent   = errors.New("the source does not have it")
	ErrChecksum = errors.New("it does not have its published SHA-256")
)

// ArchName is an architecture as the release's files name it.
func ArchName(arch cluster.Arch) string {
	if arch == cluster.ArchArm {
		return "arm64"
	}
	return "amd64"
}

// Release is the folder of a version's files.
func (u URLs) Release(version cluster.Version) string {
	return u.Artifacts + "/" + strings.ReplaceAll(string(version), "+", "%2B")
}

// download fetches nothing large before it has every sum.
func (s *Source) download(ctx context.Context, dir string, version cluster.Version, files []file) error {
	base, sums := s.urls.Release(version)+"/", make([]string, len(files))
	for i, f := range files {
		var err error
		for _, list := range f.listedIn {
			if sums[i], err = s.publishedSum(ctx, base+list, f.name); !errors.Is(err, ErrAbsent) {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	// No sum is published for the installer.
	if err := s.save(ctx, s.urls.Installer, filepath.Join(dir, string(Installer)), ""); err != nil {
		return err
	}
	for i, f := range files {
		if err := s.save(ctx, base+f.name, filepath.Join(dir, string(f.part)), sums[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) publishedSum(ctx context.Context, url, file string) (string, error) {
	var list strings.Builder
	if err := s.copy(ctx, url, &list, maxListBytes); err != nil {
		return "", err
	}
	for line := range strings.Lines(list.String()) {
		if words := strings.Fields(line); len(words) == 2 && path.Base(strings.TrimPrefix(words[1], "*")) == file {
			return strings.ToLower(words[0]), nil
		}
	}
	return "", fmt.Errorf("the SHA-256 of %s in %s: %w", file, url, ErrAbsent)
}

func (s *Source) save(ctx context.Context, url, to, published string) error {
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600) //nolint:gosec // The folder is k3yard's own.
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(s.copy(ctx, url, io.MultiWriter(file, hash), maxFileBytes), file.Close()); err != nil {
		return err
	}
	sum := fmt.Sprintf("%x", hash.Sum(nil))
	if published != "" && sum != published {
		return fmt.Errorf("%s: %w", url, ErrChecksum)
	}
	return os.WriteFile(to+sumSuffix, []byte(sum), 0o600)
}

// progress puts a timer off for as long as bytes arrive.
type progress struct{ stalled *time.Timer }

func (p progress) Write(arrived []byte) (int, error) {
	p.stalled.Reset(mostSilence)
	return len(arrived), nil
}

// copy gives up on silence and not on time, since a large file outlasts the client's timeout.
func (s *Source) copy(ctx context.Context, url string, to io.Writer, limit int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(mostSilence, func() { cancel(fmt.Errorf("%s has fallen silent", url)) })
	defer stalled.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: s.client.Transport}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		_, err = io.Copy(io.MultiWriter(to, progress{stalled}), http.MaxBytesReader(nil, response.Body, limit))
		return err
	case http.StatusNotFound:
		return fmt.Errorf("%s: %w", url, ErrAbsent)
	}
	return fmt.Errorf("%s answered %s", url, response.Status)
}
