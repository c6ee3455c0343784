package service

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/idp"
)

const (
	minVouchFor = time.Minute
	maxVouchFor = 30 * 24 * time.Hour
	maxMappings = 200
)

var (
	emailDomain = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)
	scopeName   = regexp.MustCompile(`^[!#-\[\]-~]+$`)
)

// SSORequest is the settings of single sign-on as an admin gives them.
type SSORequest struct {
	Issuer, ClientID string
	// ClientSecret may be empty to keep the one that is stored for the same issuer.
	ClientSecret    string
	PublicURL       string
	Domains, Scopes []string
	GroupsClaim     string
	Mappings        []idp.Mapping
	VouchFor        string
	PasswordsOff    bool
}

// readSSORequest takes the public URL that k3yard was started with, if any.
func readSSORequest(request SSORequest, publicURL string) (*idp.Settings, cluster.Problems) {
	var ps cluster.Problems
	settings := &idp.Settings{
		Issuer: strings.TrimSpace(request.Issuer), ClientID: strings.TrimSpace(request.ClientID), ClientSecret: strings.TrimSpace(request.ClientSecret),
		PublicURL:   cmp.Or(strings.TrimRight(strings.TrimSpace(request.PublicURL), "/"), publicURL),
		GroupsClaim: cmp.Or(strings.TrimSpace(request.GroupsClaim), idp.DefaultGroupsClaim),
		Domains:     readDomains(request.Domains, &ps), Scopes: request.Scopes, Mappings: request.Mappings, PasswordsOff: request.PasswordsOff,
	}
	if !usableIssuer(settings.Issuer) {
		ps.Addf("issuer", "Give the issuer's URL, such as https://id.example.com. Plain HTTP works only on this machine.")
	}
	if settings.ClientID == "" {
		ps.Addf("clientID", "Give the ID that the provider has for k3yard.")
	}
	if publicURL != "" && settings.PublicURL != publicURL {
		ps.Addf("publicURL", "k3yard runs with the public URL %s. Give that, or leave this out.", publicURL)
	} else if u, err := url.Parse(settings.PublicURL); err != nil || u.Hostname() == "" ||
		settings.PublicURL != "https://"+u.Host && settings.PublicURL != "http://"+u.Host {
		ps.Addf("publicURL", "Give the dashboard's address without a path, such as https://k3yard.example.com.")
	}
	if len(settings.Scopes) > 0 && !slices.Contains(settings.Scopes, "openid") {
		ps.Addf("scopes", "Include openid.")
	}
	for _, scope := range settings.Scopes {
		if !scopeName.MatchString(scope) {
			ps.Addf("scopes", "%s is not a scope.", cluster.Quote(scope))
		}
	}
	var err error
	settings.VouchFor, err = cluster.ParseDuration(cmp.Or(strings.TrimSpace(request.VouchFor), idp.DefaultVouchFor.String()))
	if err != nil || settings.VouchFor < minVouchFor || settings.VouchFor > maxVouchFor {
		ps.Addf("vouchFor", "Give a length of time from 1m to 30d, such as 24h.")
	}
	return settings, ps
}

func usableIssuer(issuer string) bool {
	return idp.Private(issuer) && !strings.ContainsAny(issuer, "?#@")
}

func readDomains(given []string, ps *cluster.Problems) []string {
	var domains []string
	for _, text := range given {
		domain := strings.TrimPrefix(tidyEmail(text), "@")
		if !emailDomain.MatchString(domain) {
			ps.Addf("domains", "%s is not a domain such as example.com.", cluster.Quote(text))
		}
		domains = append(domains, domain)
	}
	if len(domains) == 0 {
		ps.Addf("domains", "Give at least one, such as example.com.")
	}
	return domains
}

func (s *Service) checkMappings(mappings []idp.Mapping) cluster.Problems {
	var ps cluster.Problems
	if len(mappings) == 0 || len(mappings) > maxMappings {
		ps.Addf("mappings", "Map 1 to %d groups. Someone who is in none of them cannot sign in.", maxMappings)
		return ps
	}
	for i, m := range mappings {
		at := fmt.Sprintf("mappings[%d]", i)
		if m.Group == "" {
			ps.Addf(at+".group", "Name the group as the provider does.")
		}
		switch _, err := s.store.Team(m.Team); {
		case m.Admin == (m.Team != "" || m.Role != ""):
			ps.Addf(at+".role", "Give the group either a role in a team, or admin rights.")
		case m.Admin:
		case err != nil:
			ps.Addf(at+".team", "There is no team %s.", cluster.Quote(m.Team))
		case !m.Role.Valid():
			ps.Addf(at+".role", "Choose viewer, member or owner.")
		}
	}
	return ps
}
