package cluster

import (
	"crypto/x509"
	"encoding/pem"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	maxMirrors   = 20
	maxEndpoints = 10
	maxURLBytes  = 500
	maxUsername  = 255
	maxCABytes   = 16 << 10

	anyRegistry = "*"
	// useSecret never repeats what was written, which may be the password.
	useSecret = "A spec holds no password. Store it as a secret of the team, and give that secret's name as passwordSecret."
)

func (m *Mirror) tidy() {
	m.Registry = strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(keyword(m.Registry), "https://"), "http://"), "/")
	if m.Registry == "index.docker.io" || m.Registry == "index.docker.io/v1" { // As "docker login" writes it.
		m.Registry = "docker.io"
	}
	m.Endpoints = splitWords(m.Endpoints)
	for i, endpoint := range m.Endpoints {
		scheme, rest, found := strings.Cut(endpoint, "://")
		if !found {
			scheme, rest = "https", endpoint
		}
		host, path, _ := strings.Cut(rest, "/")
		m.Endpoints[i] = strings.ToLower(scheme) + "://" + strings.TrimRight(strings.ToLower(host)+"/"+path, "/")
	}
	m.Username, m.PasswordSecret = strings.TrimSpace(m.Username), SecretName(strings.TrimSpace(string(m.PasswordSecret)))
	var lines strings.Builder
	for line := range strings.Lines(m.CA) {
		if line = strings.TrimSpace(line); line != "" {
			lines.WriteString(line + "\n")
		}
	}
	m.CA = lines.String()
}

func (s *Spec) validateRegistries(ps *Problems) {
	mirrors := s.Registries.Mirrors
	if len(mirrors) > maxMirrors {
		ps.Addf("registries.mirrors", "There are %d registries; the most is %d.", len(mirrors), maxMirrors)
		return
	}
	for i, mirror := range mirrors {
		path, before := item("registries.mirrors", i), len(*ps)
		switch {
		case strings.Contains(mirror.Registry, "@"):
			ps.Addf(path+".registry", "Give the registry without a user. %s", useSecret)
		case mirror.Registry != anyRegistry && !isHostAndPort(mirror.Registry):
			ps.Addf(path+".registry", "Name a registry as an image's name does, such as docker.io or registry.example.com:5000, or * for all.")
		case slices.ContainsFunc(mirrors[:i], func(earlier Mirror) bool { return earlier.Registry == mirror.Registry }):
			ps.Addf(path+".registry", "%s is listed twice. Put all its endpoints into one entry.", mirror.Registry)
		}
		mirror.validateEndpoints(ps, path+".endpoints")
		mirror.validateAccess(ps, path)
		if len(*ps) == before {
			mirror.validateEffect(ps, path, mirrors[:i], s.SharesImages())
		}
	}
}

func isHostAndPort(text string) bool {
	parsed, err := url.Parse("https://" + text)
	if err != nil || parsed.Host != text || strings.HasSuffix(text, ":") {
		return false
	}
	_, notAddress := netip.ParseAddr(parsed.Hostname())
	_, isPort := ParsePorts(parsed.Port())
	return (notAddress == nil || len(validation.IsDNS1123Subdomain(parsed.Hostname())) == 0) && (isPort || parsed.Port() == "")
}

// validateEndpoints does not repeat a faulty address, which may hold a password.
func (m Mirror) validateEndpoints(ps *Problems, path string) {
	if len(m.Endpoints) > maxEndpoints {
		ps.Addf(path, "There are %d endpoints; the most is %d.", len(m.Endpoints), maxEndpoints)
		return
	}
	for i, endpoint := range m.Endpoints {
		switch parsed, err := url.Parse(endpoint); {
		case strings.Contains(endpoint, "@"):
			ps.Addf(item(path, i), "Give the address without a user. %s", useSecret)
		case len(endpoint) > maxURLBytes:
			ps.Addf(item(path, i), "The address has %d bytes; the most is %d.", len(endpoint), maxURLBytes)
		case err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || !isHostAndPort(parsed.Host) || strings.ContainsAny(endpoint, "?#") || !isOneLine(endpoint):
			ps.Addf(item(path, i), "Give an http or https address without a query, such as https://mirror.example.com:5000.")
		case slices.Contains(m.Endpoints[:i], endpoint):
			ps.Addf(item(path, i), "%s is listed twice.", endpoint)
		}
	}
}

func isOneLine(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

func (m Mirror) validateAccess(ps *Problems, path string) {
	switch {
	case m.Username == "" && m.PasswordSecret != "":
		ps.Addf(path+".username", "Give the user whose password the secret holds.")
	case len(m.Username) > maxUsername || !isOneLine(m.Username) || strings.Contains(m.Username, ":"):
		ps.Addf(path+".username", "Give one line of up to %d characters, without a colon.", maxUsername)
	case m.Username != "" && m.PasswordSecret == "":
		ps.Addf(path+".passwordSecret", "Name the team's secret that holds this user's password.")
	}
	if m.PasswordSecret != "" && !CheckName(new(Problems), "", string(m.PasswordSecret)) {
		ps.Addf(path+".passwordSecret", "This is not the name of a secret, which has up to %d lower-case letters, digits and hyphens. %s", maxNameLength, useSecret)
	}
	switch {
	case m.CA == "":
	case strings.Contains(m.CA, "PRIVATE KEY"):
		ps.Addf(path+".ca", "This holds a private key. Give only the certificate.")
	case len(m.CA) > maxCABytes:
		ps.Addf(path+".ca", "The certificates take %d bytes; the most is %d.", len(m.CA), maxCABytes)
	case !holdsCertificates(m.CA):
		ps.Addf(path+".ca", `Give the certificate itself as PEM, from "-----BEGIN CERTIFICATE-----" to "-----END CERTIFICATE-----".`)
	}
}

func holdsCertificates(text string) bool {
	count := 0
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err != nil || block.Type != "CERTIFICATE" {
			return false
		}
		count++
	}
	return count > 0 && count == strings.Count(text, "-----BEGIN")
}

// validateEffect refuses an entry that does nothing, or more than it seems to. k3s keeps credentials and certificates by host.
func (m Mirror) validateEffect(ps *Problems, path string, earlier []Mirror, shared bool) {
	switch bare := len(m.Endpoints) == 0; {
	case bare && m.Registry == anyRegistry && m.Username != "":
		ps.Addf(path+".endpoints", "Every registry would get this password. Give an endpoint, or name the registry.")
	case bare && m.Username == "" && m.CA == "" && !shared:
		ps.Addf(path+".endpoints", "This entry changes nothing. Give an endpoint, a user or a certificate.")
	}
	for _, other := range earlier {
		host, common := find(m.hosts(), func(host string) bool { return slices.Contains(other.hosts(), host) })
		if common && (m.Username != other.Username || m.PasswordSecret != other.PasswordSecret || m.CA != other.CA) {
			ps.Addf(path, "An earlier entry reaches %s with another user, secret or certificate, and a node keeps one of each for a host. Give both the same.", host)
			return
		}
	}
}

// hosts are those that the entry's user and certificate are for.
func (m Mirror) hosts() []string {
	if len(m.Endpoints) == 0 {
		return []string{m.Registry}
	}
	return names(m.Endpoints, func(endpoint string) string {
		_, rest, _ := strings.Cut(endpoint, "://")
		host, _, _ := strings.Cut(rest, "/")
		return host
	})
}
