package sandbox

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/azure"
	"github.com/k3yard/k3yard/internal/sandbox/gce"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// StandIn is a cloud that is built on package standin.
type StandIn struct {
	*standin.Base
	api interface {
		http.Handler
		Resume() error
		Account(name string) (standin.Account, error)
	}
}

func (s *Sandbox) addStandIns(cfg Config) error {
	config := func(site standin.Site) standin.Config {
		return standin.Config{Speed: cfg.Speed, StateDir: cfg.folder(site.Name), BaseURL: s.secureURL, Backend: s.fleet}
	}
	microsoft, err := azure.New(config(standin.Azure))
	if err != nil {
		return err
	}
	s.standIns = append(s.standIns, StandIn{microsoft.Base, microsoft})
	google, err := gce.New(config(standin.GCE))
	if err != nil {
		return err
	}
	s.standIns = append(s.standIns, StandIn{google.Base, google})
	return nil
}

// StandIn returns Azure or Google Compute Engine, by the name of its site, for what both can do.
func (s *Sandbox) StandIn(name string) (StandIn, error) {
	for _, cloud := range s.standIns {
		if cloud.Site.Name == name {
			return cloud, nil
		}
	}
	return StandIn{}, fmt.Errorf("the sandbox has no cloud named %q", name)
}

// Azure returns that cloud, for what only it can do.
func (s *Sandbox) Azure() *azure.Cloud {
	found, _ := s.StandIn(standin.Azure.Name)
	cloud, _ := found.api.(*azure.Cloud)
	return cloud
}

// StandIns lists them all.
func (s *Sandbox) StandIns() []StandIn { return s.standIns }

// standInFor is nil unless a request is for the API of one.
func (s *Sandbox) standInFor(r *http.Request) http.Handler {
	first, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	// Microsoft's client library takes the first part of a sign-in's path for the tenant.
	if strings.HasPrefix(rest, "v2.0/.well-known/") || strings.HasPrefix(rest, "oauth2/v2.0/") {
		first = standin.Azure.Name
	}
	for _, cloud := range s.standIns {
		if cloud.Site.Name == first {
			return cloud.api
		}
	}
	return nil
}
