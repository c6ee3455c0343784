package cluster

import (
	"cmp"
	"strings"
)

func (s *Spec) defaultAddons() {
	a := &s.Addons
	for _, hetzners := range []*Addon{&a.CloudController, &a.CSI} {
		hetzners.Enabled = cmp.Or(hetzners.Enabled, new(s.Can().Controllers))
	}
	s.defaultCommonAddons()
	a.LetsEncrypt.Email = strings.TrimSpace(a.LetsEncrypt.Email)
	for _, o := range a.Overridable() {
		o.Values, o.ValuesSecret = Values(tidyYAML(string(o.Values))), SecretName(keyword(string(o.ValuesSecret)))
	}
	for i := range a.Charts {
		a.Charts[i].fillDefaults()
	}
	for i := range a.Manifests {
		a.Manifests[i].fillDefaults()
	}
}

// defaultCommonAddons fills in the switches that every provider has.
func (s *Spec) defaultCommonAddons() {
	a := &s.Addons
	for _, extra := range []*Addon{&a.CertManager.Addon, &a.Reloader, &a.Headlamp} {
		extra.Enabled = cmp.Or(extra.Enabled, new(false))
	}
	a.MetricsServer.Enabled = cmp.Or(a.MetricsServer.Enabled, new(!s.SettingsDisableMetrics()))
}

func (c *OwnChart) fillDefaults() {
	for _, text := range []*string{&c.Name, &c.Repo, &c.Chart, &c.Version, &c.Namespace} {
		*text = strings.TrimSpace(*text)
	}
	c.Repo, c.Chart = lowerScheme(c.Repo), lowerScheme(c.Chart)
	// Other tools take a registry for the repository.
	if strings.HasPrefix(c.Repo, OCI) && c.Chart != "" && !strings.Contains(c.Chart, "://") {
		c.Repo, c.Chart = "", strings.TrimSuffix(c.Repo, "/")+"/"+c.Chart
	}
	c.Namespace, c.Needs = cmp.Or(c.Namespace, c.Name), keywordsOrNil(c.Needs)
}

func (m *OwnManifest) fillDefaults() {
	m.Name, m.Namespace = strings.TrimSpace(m.Name), cmp.Or(strings.TrimSpace(m.Namespace), defaultNamespace)
	m.Content, m.Needs = tidyYAML(m.Content), keywordsOrNil(m.Needs)
}

// OCI begins the address of a chart in a registry.
const OCI = "oci://"

func lowerScheme(address string) string {
	if scheme, rest, found := strings.Cut(address, "://"); found {
		return strings.ToLower(scheme) + "://" + rest
	}
	return address
}

// tidyYAML undoes what files and forms add to a text.
func tidyYAML(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	blank := len(text) - len(strings.TrimLeft(text, " \t\n"))
	if blank == len(text) {
		return ""
	}
	return text[strings.LastIndexByte(text[:blank], '\n')+1:]
}
