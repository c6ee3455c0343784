package cluster

import (
	"cmp"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// RancherAddon is its key under addons.
	RancherAddon = "rancher"
	// RancherNamespace has Rancher, or in a registered cluster its agent.
	RancherNamespace = "cattle-system"
	// RancherUser has the generated password.
	RancherUser = "admin"

	// maxCommonName is the longest name that cert-manager and Let's Encrypt put into a certificate alone.
	maxCommonName = 64
)

// VersionedAddon is an add-on whose chart can be another than the pinned one.
type VersionedAddon struct {
	Addon   `yaml:",inline"`
	Version string `json:"version,omitempty" yaml:"version,omitempty"`
}

// RancherSettings are those of the add-on.
type RancherSettings struct {
	VersionedAddon `yaml:",inline"`
	// Hostname is left out for a name under sslip.io.
	Hostname string `json:"hostname,omitempty" yaml:"hostname,omitempty"`
}

// Rancher names the one that a cluster is registered in: by Cluster, or else by the rest.
type Rancher struct {
	// Cluster is one of the same team that runs the add-on.
	Cluster     string     `json:"cluster,omitempty" yaml:"cluster,omitempty"`
	URL         string     `json:"url,omitempty" yaml:"url,omitempty"`
	TokenSecret SecretName `json:"tokenSecret,omitempty" yaml:"tokenSecret,omitempty"`
	// CA is a PEM certificate to trust there, in place of the system's.
	CA string `json:"ca,omitempty" yaml:"ca,omitempty"`
}

// On reports whether a Rancher is named.
func (r Rancher) On() bool { return r.Cluster != "" || r.URL != "" }

// Same reports whether both name one Rancher, whatever they sign in with.
func (r Rancher) Same(other Rancher) bool { return r.Cluster == other.Cluster && r.URL == other.URL }

// Title names it in a sentence.
func (r Rancher) Title() string {
	if r.Cluster != "" {
		return "the Rancher on " + r.Cluster
	}
	return "the Rancher at " + r.URL
}

// rancherTexts lists what a template could fill in.
func (s *Spec) rancherTexts() []*string {
	own, named := &s.Addons.Rancher, &s.Rancher
	return []*string{&s.Addons.CertManager.Version, &own.Version, &own.Hostname, &named.Cluster, &named.URL, (*string)(&named.TokenSecret), &named.CA}
}

func (s *Spec) spellOutRancher() {
	for _, text := range s.rancherTexts() {
		*text = cmp.Or(*text, NoneExisting)
	}
}

// tidyRancher spells each version as its chart does.
func (s *Spec) tidyRancher() {
	for _, text := range s.rancherTexts() {
		*text = tidyExisting(*text)
	}
	own, named := &s.Addons.Rancher, &s.Rancher
	if version := &s.Addons.CertManager.Version; *version != "" {
		*version = "v" + strings.TrimPrefix(*version, "v")
	}
	own.Enabled, own.Version, own.Hostname = onlyTrue(own.Enabled), strings.TrimPrefix(own.Version, "v"), strings.TrimSuffix(keyword(own.Hostname), ".")
	named.Cluster, named.TokenSecret = keyword(named.Cluster), SecretName(keyword(string(named.TokenSecret)))
	// Rancher shows the address with /v3 beside each new token.
	named.URL = strings.TrimSuffix(strings.TrimSuffix(keyword(named.URL), "/"), "/v3")
	if named.CA != "" {
		named.CA = strings.ReplaceAll(named.CA, "\r\n", "\n") + "\n"
	}
}

func (s *Spec) validateRancher(ps *Problems) {
	own, named := s.Addons.Rancher, s.Rancher
	switch name := own.Hostname; {
	case name == "":
	case len(name) > maxCommonName:
		ps.Addf("addons.rancher.hostname", "The name has %d characters, and a certificate takes %d.", len(name), maxCommonName)
	case len(validation.IsDNS1123Subdomain(name)) > 0 || !strings.Contains(name, ".") || strings.Trim(name, "0123456789.") == "":
		ps.Addf("addons.rancher.hostname", "Give a DNS name such as rancher.example.com, with no scheme or port, or leave it out for one under sslip.io.")
	}
	for i, name := range s.Namespaces {
		if (own.On() || named.On()) && (strings.HasPrefix(name, "cattle-") || strings.HasPrefix(name, "fleet-")) {
			ps.Addf(item("namespaces", i), "Namespaces that begin with cattle- or fleet- belong to Rancher. Choose another name.")
		}
	}
	switch {
	case named.Cluster != "" && own.On():
		ps.Addf("rancher.cluster", "A cluster that runs Rancher is in it already, as local, and cannot be in another. Leave this out.")
	case named.URL != "" && own.On():
		ps.Addf("rancher.url", "A cluster that runs Rancher is in it already, as local, and cannot be in another. Leave this out.")
	case named.Cluster != "":
		const known = "k3yard knows where the Rancher of its own cluster is, and how to sign in."
		CheckName(ps, "rancher.cluster", named.Cluster)
		ps.refuse(named.URL != "", "rancher.url", known)
		ps.refuse(named.TokenSecret != "", "rancher.tokenSecret", known)
		ps.refuse(named.CA != "", "rancher.ca", known)
	case named != Rancher{}:
		named.validateExisting(ps)
	}
}

// validateExisting never echoes the address, which may hold a password.
func (r Rancher) validateExisting(ps *Problems) {
	if u, err := url.Parse(r.URL); err != nil || len(r.URL) > maxURLBytes || u.Hostname() == "" || r.URL != "https://"+u.Host {
		ps.Addf("rancher.url", "Give Rancher's address, such as https://rancher.example.com: with https, and with no user or path.")
	}
	if r.TokenSecret == "" {
		ps.Addf("rancher.tokenSecret", "Name the team's secret that holds an API token of that Rancher.")
	}
	if r.CA != "" && (len(r.CA) > maxCABytes || !holdsCertificates(r.CA)) {
		ps.Addf("rancher.ca", `Give the certificate itself as PEM, from "-----BEGIN CERTIFICATE-----" to "-----END CERTIFICATE-----".`)
	}
}
