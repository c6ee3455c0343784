// Package mirror stands in for the hosts that k3s and RKE2 are downloaded from: the
// channel server, the installer and the release files.
package mirror

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Channel is a release channel. Latest is empty for one with no release.
type Channel struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Latest string `json:"latest,omitempty"`
}

// DefaultChannels are the sandbox's.
func DefaultChannels() []Channel {
	return []Channel{
		{"stable", "stable", "v1.37.2+k3s1"},
		{"latest", "latest", "v1.37.2+k3s1"},
		{"testing", "testing", ""},
		{"v1.33", "v1.33", "v1.33.13+k3s1"},
		{"v1.34", "v1.34", "v1.34.12+k3s1"},
		{"v1.35", "v1.35", "v1.35.9+k3s1"},
		{"v1.36", "v1.36", "v1.36.6+k3s1"},
		{"v1.37", "v1.37", "v1.37.2+k3s1"},
	}
}

// Config says what a mirror serves.
type Config struct {
	// Channels defaults to DefaultChannels. Every patch up to a channel's latest exists.
	Channels []Channel
	// Installer is the text of install.sh.
	Installer string
	// Binary returns k3s for the arch "amd64" or "arm64", or nil if there is none.
	Binary func(version, arch string) []byte
	// Images returns a release's air-gap images in the same way. It is optional.
	Images func(version, arch string) []byte
}

type mirror struct {
	Config
	// firstBuild ends the name of a release.
	firstBuild string
	mu         sync.Mutex
	sums       map[string]string // the lab's binaries are too large to hash for every request
}

// New serves /k3s/... relative to the mirror's base. Mount it with http.StripPrefix.
func New(cfg Config) http.Handler {
	if cfg.Channels == nil {
		cfg.Channels = DefaultChannels()
	}
	if cfg.Images == nil {
		cfg.Images = func(_, _ string) []byte { return nil }
	}
	m := &mirror{Config: cfg, firstBuild: "+k3s1", sums: map[string]string{}}
	return m.routes("k3s", m.download)
}

func (m *mirror) routes(folder string, download http.HandlerFunc) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /"+folder+"/channels", m.listChannels)
	mux.HandleFunc("GET /"+folder+"/channels/{id}", m.resolveChannel)
	mux.HandleFunc("GET /"+folder+"/install.sh", func(w http.ResponseWriter, r *http.Request) {
		serve(w, r, "text/plain; charset=utf-8", []byte(m.Installer))
	})
	mux.HandleFunc("GET /"+folder+"/releases/{version}", m.showRelease)
	mux.HandleFunc("GET /"+folder+"/releases/{version}/{file}", download)
	return mux
}

func serve(w http.ResponseWriter, r *http.Request, contentType string, content []byte) {
	if content == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentType)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func (m *mirror) listChannels(w http.ResponseWriter, r *http.Request) {
	body, err := json.Marshal(struct {
		Type string    `json:"type"`
		Data []Channel `json:"data"`
	}{"collection", m.Channels})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	serve(w, r, "application/json", body)
}

func (m *mirror) resolveChannel(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(m.Channels, func(c Channel) bool { return c.ID == r.PathValue("id") && c.Latest != "" })
	if i < 0 {
		http.NotFound(w, r)
		return
	}
	// Relative, because the mirror does not know where it is mounted.
	w.Header().Set("Location", "../releases/"+url.PathEscape(m.Channels[i].Latest))
	w.WriteHeader(http.StatusFound)
}

// showRelease gives a client that follows a channel's redirect a page to land on.
func (m *mirror) showRelease(w http.ResponseWriter, r *http.Request) {
	var content []byte
	if version := r.PathValue("version"); m.released(version) {
		content = []byte(version + "\n")
	}
	serve(w, r, "text/plain; charset=utf-8", content)
}

func (m *mirror) download(w http.ResponseWriter, r *http.Request) {
	var content []byte
	if version := r.PathValue("version"); m.released(version) && m.Binary != nil {
		switch r.PathValue("file") {
		case "k3s":
			content = m.Binary(version, "amd64")
		case "k3s-arm64":
			content = m.Binary(version, "arm64")
		case imagesFile("amd64"):
			content = m.Images(version, "amd64")
		case imagesFile("arm64"):
			content = m.Images(version, "arm64")
		case "sha256sum-amd64.txt":
			content = m.checksums(version, "amd64", "k3s")
		case "sha256sum-arm64.txt":
			content = m.checksums(version, "arm64", "k3s-arm64")
		}
	}
	serve(w, r, "application/octet-stream", content)
}

func imagesFile(arch string) string { return "k3s-airgap-images-" + arch + ".tar.zst" }

// checksums lists another file first, as real releases do, so that a reader
// has to match the whole name.
func (m *mirror) checksums(version, arch, file string) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := version + "/" + arch
	if m.sums[key] == "" {
		binary := m.Binary(version, arch)
		if binary == nil {
			return nil
		}
		sums := fmt.Sprintf("%x  k3s-airgap-images-%s.tar\n", sha256.Sum256([]byte(key)), arch)
		if images := m.Images(version, arch); images != nil {
			sums += fmt.Sprintf("%x  %s\n", sha256.Sum256(images), imagesFile(arch))
		}
		m.sums[key] = sums + fmt.Sprintf("%x  %s\n", sha256.Sum256(binary), file)
	}
	return []byte(m.sums[key])
}

var versionPattern = regexp.MustCompile(`^(v\d+\.\d+\.)(0|[1-9]\d{0,3})(\+(?:k3s|rke2r)\d+)$`)

func (m *mirror) released(version string) bool {
	minor, patch, ok := split(version)
	return slices.ContainsFunc(m.Channels, func(c Channel) bool {
		latestMinor, latestPatch, _ := split(c.Latest)
		earlier := ok && strings.HasSuffix(version, m.firstBuild) && minor == latestMinor && patch <= latestPatch
		return earlier || version == c.Latest
	})
}

func split(version string) (minor string, patch int, ok bool) {
	parts := versionPattern.FindStringSubmatch(version)
	if parts == nil {
		return "", 0, false
	}
	patch, err := strconv.Atoi(parts[2])
	return parts[1], patch, err == nil
}
