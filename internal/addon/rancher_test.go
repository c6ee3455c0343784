package addon_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func runsRancher(keys string) string {
	return "ingress: {controller: traefik}\naddons: {cert-manager: {enabled: true}, rancher: {enabled: true, " + keys + "}}\n"
}

func TestRanchersPasswordIsInNeitherItsValuesNorItsDigest(t *testing.T) {
	in := inputsFor(t, allOptions+"addons: {cert-manager: {enabled: true}, rancher: {enabled: true}}")
	in.RancherHostname = "rancher.192.0.2.1.sslip.io"
	planned := entry(t, "rancher").Render(in)
	in.RancherPassword = "THE-PASSWORD"
	applied := entry(t, "rancher").Render(in)
	assert.YAMLEq(t, "{hostname: rancher.192.0.2.1.sslip.io, replicas: 3, ingress: {ingressClassName: traefik}}", applied.Values)
	assert.Equal(t, addon.Secret{Name: "bootstrap-secret", Data: map[string]string{"bootstrapPassword": "THE-PASSWORD"}}, applied.Secret)
	assert.Equal(t, planned.Digest(), applied.Digest())
}

func TestWhatRancherCannotWorkWithIsRefusedAtItsField(t *testing.T) {
	const existing = "rancher: {url: 'https://rancher.example.com/v3/', tokenSecret: token"
	for keys, want := range map[string]string{
		runsRancher("version: v2.14.4, hostname: Rancher.Example.com.") + "kubernetes: {version: v1.35.7+k3s1}": "",
		runsRancher("version: 2.16.0") + "kubernetes: {version: v1.37.2+k3s1}":                                  "",
		existing + "}": "",
		runsRancher("version: 2.14.4") + "kubernetes: {version: v1.36.5+k3s1}": "kubernetes.version",
		runsRancher("") + "kubernetes: {version: v1.37.2+k3s1}":                "kubernetes.version",
		runsRancher("version: 2.12.3"):                                         "addons.rancher.version",
		runsRancher("version: latest"):                                         "addons.rancher.version",
		runsRancher("hostname: 'https://rancher.example.com'"):                 "addons.rancher.hostname",
		runsRancher("hostname: 192.0.2.1"):                                     "addons.rancher.hostname",
		runsRancher("values: {bootstrapPassword: mine}"):                       "addons.rancher.values",
		runsRancher("") + "rancher: {cluster: other}":                          "rancher.cluster",
		"addons: {cert-manager: {enabled: true}, rancher: {enabled: true}}":    "addons.rancher.enabled",
		"ingress: {controller: traefik}\naddons: {rancher: {enabled: true}}":   "addons.rancher.enabled",
		"addons: {cert-manager: {enabled: true, version: 1.14.0}}":             "addons.cert-manager.version",
		"rancher: {cluster: hub, tokenSecret: token}":                          "rancher.tokenSecret",
		"rancher: {url: 'https://rancher.example.com'}":                        "rancher.tokenSecret",
		"rancher: {url: 'http://rancher.example.com', tokenSecret: token}":     "rancher.url",
		"rancher: {url: 'https://a:b@example.com', tokenSecret: token}":        "rancher.url",
		"rancher: {tokenSecret: token}":                                        "rancher.url",
		existing + ", ca: text}":                                               "rancher.ca",
		existing + "}\nnamespaces: [cattle-system]":                            "namespaces[0]",
	} {
		written := clustertest.Written(t, keys)
		spec := written.WithDefaults()
		problems := append(spec.Validate(), addon.Check(&spec)...)
		if want == "" {
			assert.Empty(t, problems, keys)
			continue
		}
		require.Len(t, problems, 1, keys)
		assert.Equal(t, want, problems[0].Location, keys)
	}
}
