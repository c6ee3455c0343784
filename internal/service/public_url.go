package service

import (
	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/notify"
)

// SetPublicURL sets the dashboard's origin in people's browsers, before anything is served. It may be empty.
func (s *Service) SetPublicURL(origin string) error {
	s.publicURL = origin
	stored, err := s.store.SSO()
	if stored != nil && origin != "" && stored.PublicURL != origin {
		s.log.Warn("single sign-on follows the public URL: register its new redirect URL with the provider",
			"new", origin+idp.CallbackPath, "old", stored.RedirectURL())
	}
	return err
}

// PublicURL is empty unless k3yard was told of one. Anyone may know it.
func (s *Service) PublicURL() string { return s.publicURL }

// Absolute is the address of one of the dashboard's pages, or empty without a public URL.
func (s *Service) Absolute(path string) string {
	if s.publicURL == "" {
		return ""
	}
	return s.publicURL + path
}

// ssoInEffect is the stored settings at the public URL. It stores nothing, so a start with a mistyped one does no harm.
func (s *Service) ssoInEffect() (*idp.Settings, error) {
	settings, err := s.store.SSO()
	if settings != nil && s.publicURL != "" && settings.PublicURL != s.publicURL {
		settings.PublicURL, settings.Proven = s.publicURL, false
	}
	return settings, err
}

// linked gives a message the address of the page that it is about, as that is when it is sent.
func (s *Service) linked(d notify.Delivery) notify.Delivery {
	page := "/"
	switch {
	case d.Event.Kind == notify.ApprovalWanted:
		page = "/approvals"
	case d.Event.Cluster != "":
		page = "/clusters/" + d.Event.Cluster
	case d.Event.Team != "":
		page = "/teams/" + d.Event.Team
	}
	d.Event.URL = s.Absolute(page)
	return d
}
