// Package sandbox is a simulated Hetzner Cloud, Azure and Google Compute Engine with simulated machines,
// and hosts that belong to no cloud, served from one HTTP handler. It imports no package of the product.
package sandbox

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/mirror"
	"github.com/k3yard/k3yard/internal/sandbox/rancher"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
)

// Where a cloud account's endpoint and mirror are, below the base URL. Its
// proxy is the base URL itself.
const (
	APIPath    = "/v1"
	MirrorPath = "/mirror"
)

// Config describes a sandbox.
type Config struct {
	// Speed divides every delay. Zero means 1.
	Speed float64
	// StateDir keeps the cloud and its machines across restarts. Empty means
	// memory only.
	StateDir string
	// BaseURL is where the handler will be served, such as http://127.0.0.1:8081.
	// It is the only place that machines can download from.
	BaseURL string
	// StandingHosts adds a few hosts to try, unless StateDir has them already.
	StandingHosts bool
}

// Sandbox serves the cloud's API, the mirror, S3, faults under /_sandbox, and
// CONNECT requests as a proxy to its machines. It lets anyone run commands on
// those machines, so serve it on loopback only.
type Sandbox struct {
	cloud   *hetzner.Cloud
	fleet   *machine.Fleet
	s3      *s3.Service
	mux     *http.ServeMux
	names   names
	rancher *rancher.Server
	// secure serves TLS, at secureURL.
	secure    *certificates
	secureURL string
	standIns  []StandIn
}

// New starts a sandbox, and the machines that were running in StateDir.
func New(cfg Config) (*Sandbox, error) {
	if cfg.BaseURL == "" {
		return nil, errors.New("the sandbox needs its base URL")
	}
	s := &Sandbox{mux: http.NewServeMux()}
	var err error
	if s.secure, s.secureURL, err = loadCertificates(cfg); err != nil {
		return nil, err
	}
	if s.s3, err = s3.New(cfg.folder("s3")); err != nil {
		return nil, err
	}
	s.fleet, err = machine.NewFleet(machine.Config{
		Speed: cfg.Speed, StateDir: cfg.folder("machines"), BaseURL: strings.TrimSuffix(cfg.BaseURL, "/"), Web: s,
	})
	if err != nil {
		return nil, fmt.Errorf("start the sandbox's machines: %w", err)
	}
	s.cloud, err = hetzner.New(hetzner.Config{Speed: cfg.Speed, StateDir: cfg.folder("hetzner"), Backend: s.fleet})
	if err != nil {
		return nil, errors.Join(err, s.fleet.Close())
	}
	if err := s.addStandIns(cfg); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := s.addRancher(cfg); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	releases := mirror.New(mirror.Config{Installer: machine.Installer, Binary: machine.Binary, Images: machine.Images})
	s.mux.Handle(APIPath+"/", s.cloud)
	rke2 := mirror.NewRKE2(mirror.RKE2Config{Installer: machine.RKE2Installer(), Tarball: machine.RKE2Tarball, Windows: machine.RKE2ForWindows, Images: machine.RKE2Images})
	s.mux.Handle(MirrorPath+"/rke2/", http.StripPrefix(MirrorPath, rke2))
	s.mux.Handle(MirrorPath+"/", http.StripPrefix(MirrorPath, releases))
	s.mux.Handle(s3.ControlPath, s.s3.ControlHandler())
	s.mux.Handle(hetzner.ControlPath, s.cloud)
	s.mux.Handle("/_sandbox/machines/", s.fleet.FaultHandler())
	s.mux.HandleFunc("POST "+accountsPath+"{cloud}/{name}", s.serveAccount)
	s.mux.Handle(machine.HostsPath, s.Hosts().Handler())
	s.mux.Handle(machine.HostsPath+"/", s.Hosts().Handler())

	s.fleet.Connect(internet{s})
	err = errors.Join(s.cloud.Resume(), s.Hosts().Resume())
	for _, cloud := range s.standIns {
		err = errors.Join(err, cloud.api.Resume())
	}
	if err == nil && cfg.StandingHosts {
		err = s.addStandingHosts()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (cfg Config) folder(name string) string {
	if cfg.StateDir == "" {
		return ""
	}
	return filepath.Join(cfg.StateDir, name)
}

func (s *Sandbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		r.Host = s.names.resolve(r.Host)
	}
	if r.Method == http.MethodConnect && machine.IsHostAddress(r.Host) {
		s.Hosts().ServeProxy(w, r)
		return
	}
	if r.Method == http.MethodConnect {
		s.serveProxy(w, r)
		return
	}
	if cloud := s.standInFor(r); cloud != nil {
		cloud.ServeHTTP(w, r)
		return
	}
	if s3.Takes(r) {
		s.s3.ServeHTTP(w, r)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// S3 returns the buckets, for faults and inspection.
func (s *Sandbox) S3() *s3.Service { return s.s3 }

// Hetzner returns the cloud, for faults and inspection.
func (s *Sandbox) Hetzner() *hetzner.Cloud { return s.cloud }

// Machines returns the machines, for faults and inspection.
func (s *Sandbox) Machines() *machine.Fleet { return s.fleet }

// Hosts returns the machines that belong to no cloud. Machines has their faults and files too.
func (s *Sandbox) Hosts() *machine.Hosts { return s.fleet.Hosts() }

// Close stops the cloud and its machines, and keeps StateDir. It ends held
// requests, so call it before waiting for the HTTP server to drain.
func (s *Sandbox) Close() error {
	err := s.cloud.Close()
	for _, cloud := range s.standIns {
		err = errors.Join(err, cloud.Close())
	}
	return errors.Join(err, s.fleet.Close())
}
