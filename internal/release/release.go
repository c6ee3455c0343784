// Package release finds the releases of k3s and RKE2, at their origin or on an account's mirror.
package release

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	channelsFor = 5 * time.Minute
	// failureFor spares a page that asks several times from waiting each time.
	failureFor      = 5 * time.Second
	maxChannelBytes = 1 << 20
)

// URLs says where releases come from.
type URLs struct {
	Channels  string
	Installer string
	// Artifacts is followed by /<version>/<file>.
	Artifacts string
}

// Locate returns the addresses on a mirror, or the official ones if mirror is empty.
func Locate(d cluster.Distribution, mirror string) URLs {
	switch folder := mirror + "/" + string(d); {
	case mirror != "":
		return URLs{Channels: folder + "/channels", Installer: folder + "/install.sh", Artifacts: folder + "/releases"}
	case d == cluster.RKE2:
		return URLs{
			Channels:  "https://update.rke2.io/v1-release/channels",
			Installer: "https://get.rke2.io",
			Artifacts: "https://github.com/rancher/rke2/releases/download",
		}
	}
	return URLs{
		Channels:  "https://update.k3s.io/v1-release/channels",
		Installer: "https://get.k3s.io",
		Artifacts: "https://github.com/k3s-io/k3s/releases/download",
	}
}

// Source reads one place's releases, and remembers its answers for a while.
type Source struct {
	distribution cluster.Distribution
	urls         URLs
	client       *http.Client

	// mu is never held during a request: one that hangs must hold up no other caller.
	mu       sync.Mutex
	last     reading
	known    []cluster.Channel
	released []cluster.Version
}

type reading struct {
	channels []cluster.Channel
	err      error
	until    time.Time
}

// NewSource returns a source that has not been read yet.
func NewSource(d cluster.Distribution, mirror string, client *http.Client) *Source {
	return &Source{distribution: d, urls: Locate(d, mirror), client: client}
}

// Distribution is the one whose releases these are.
func (s *Source) Distribution() cluster.Distribution { return s.distribution }

// Close drops idle connections.
func (s *Source) Close() { s.client.CloseIdleConnections() }

// Channels lists the named channels, and then those of each minor, newest first.
func (s *Source) Channels(ctx context.Context) ([]cluster.Channel, error) {
	s.mu.Lock()
	last := s.last
	s.mu.Unlock()
	if time.Now().Before(last.until) {
		return last.channels, last.err
	}
	channels, err := s.readChannels(ctx)
	last = reading{channels: channels, until: time.Now().Add(channelsFor)}
	if err != nil {
		last = reading{err: fmt.Errorf("read the %s release channels: %w", s.distribution.Title(), err), until: time.Now().Add(failureFor)}
	}
	if ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.last = last; err == nil {
			s.known = channels
		}
	}
	return last.channels, last.err
}

// Known returns the channels as they last could be read, without asking.
func (s *Source) Known() []cluster.Channel {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known
}

func (s *Source) readChannels(ctx context.Context) ([]cluster.Channel, error) {
	response, err := s.get(ctx, s.urls.Channels)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", s.urls.Channels, response.Status)
	}
	var list struct {
		Data []struct{ ID, Latest string }
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxChannelBytes)).Decode(&list); err != nil {
		return nil, fmt.Errorf("%s is not a list of channels: %w", s.urls.Channels, err)
	}
	channels := []cluster.Channel{}
	for _, entry := range list.Data {
		if version, ok := s.distribution.ParseRelease(entry.Latest); ok && cluster.IsChannel(entry.ID) {
			channels = append(channels, cluster.Channel{Name: entry.ID, Latest: version})
		}
	}
	slices.SortStableFunc(channels, func(a, b cluster.Channel) int { return cmp.Compare(rank(b), rank(a)) })
	return channels, nil
}

func rank(c cluster.Channel) int {
	const named = 1000
	if strings.HasPrefix(c.Name, "v") {
		return c.Latest.Minor()
	}
	return named
}

// Missing reports whether the source says that it has no such release. If it
// cannot be asked, the release gets the benefit of the doubt: the machines may
// reach it where k3yard does not.
func (s *Source) Missing(ctx context.Context, version cluster.Version) bool {
	s.mu.Lock()
	released := slices.Contains(s.released, version)
	s.mu.Unlock()
	if released {
		return false
	}
	response, err := s.get(ctx, s.urls.Release(version)+"/sha256sum-amd64.txt")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.released = append(s.released, version)
	}
	return response.StatusCode == http.StatusNotFound
}

func (s *Source) get(ctx context.Context, url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	return s.client.Do(request)
}
