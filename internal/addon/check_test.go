package addon_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

const (
	podinfo   = "repo: 'https://stefanprodan.github.io/podinfo', chart: podinfo, version: 6.9.1"
	configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: page}}"
	issuing   = "cert-manager: {enabled: true}, lets-encrypt: {enabled: true"
)

func specWith(t *testing.T, keys string) *cluster.Spec {
	written := clustertest.Written(t, keys)
	return new(written.WithDefaults())
}

func chartsOf(charts ...string) string {
	return "addons: {charts: [{" + strings.Join(charts, "}, {") + "}]}"
}

func manifestOf(content string) string {
	return fmt.Sprintf("addons: {manifests: [{name: site, content: %q}]}", content)
}

func reloaderValues(text string) string { return fmt.Sprintf("addons: {reloader: {values: %q}}", text) }

func TestEachFaultOfAnAddonIsNamedWhereItIs(t *testing.T) {
	bomb := "a: &a " + strings.Repeat("x", 30_000) + "\nb: [" + strings.Repeat("*a,", 100) + "]"
	definition := "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {group: x.io, names: {kind: Cat}}}"
	for _, c := range []struct{ keys, location, says string }{
		{reloaderValues("a: [1"), "addons.reloader.values", "not valid YAML"},
		{reloaderValues("a:\n\tb: 1"), "addons.reloader.values", "line 2 is indented with a tab"},
		{reloaderValues("replicas=2"), "addons.reloader.values", `"key: value"`},
		{reloaderValues("a: 1\n---\nb: 2"), "addons.reloader.values", "one YAML document"},
		{reloaderValues("a: 1\na: 2"), "addons.reloader.values", `line 2 sets "a" a second time`},
		{reloaderValues("a: {{ .Name }}"), "addons.reloader.values", "Put quotes"},
		{reloaderValues("a: &a [*a]"), "addons.reloader.values", "100 levels"},
		{reloaderValues(bomb), "addons.reloader.values", "aliases"},
		{reloaderValues("a: " + strings.Repeat("x", addon.MaxValuesBytes)), "addons.reloader.values", "the most is 65536"},
		{"addons: {cert-manager: {values: {crds: {keep: false}}}}", "addons.cert-manager.values", "crds.keep of cert-manager cannot be changed"},
		{"addons: {cert-manager: {values: {crds: null}}}", "addons.cert-manager.values", "crds.keep"},
		{`addons: {cert-manager: {values: "x: &x {keep: no}\ncrds: {<<: *x}"}}`, "addons.cert-manager.values", "crds.keep"},
		{"addons: {system-upgrade-controller: {values: {planPolicy: null}}}", "addons.system-upgrade-controller.values", "k3yard's own upgrades"},

		{"ingress: {controller: traefik}\naddons: {lets-encrypt: {enabled: true}}", "addons.lets-encrypt.enabled", "needs cert-manager"},
		{"addons: {" + issuing + "}}", "addons.lets-encrypt.enabled", "ingress.controller"},
		{"ingress: {controller: traefik}\naddons: {" + issuing + ", email: 'Ops <ops@example.com>'}}", "addons.lets-encrypt.email", "not one address"},
		{"namespaces: [system-upgrade]\naddons: {system-upgrade-controller: {enabled: true}}", "namespaces[0]", "belongs to the add-on"},

		{chartsOf("name: Web, " + podinfo), "addons.charts[0].name", `Try "web"`},
		{chartsOf("name: cilium, " + podinfo), "addons.charts[0].name", "my-cilium"},
		{chartsOf("name: web, "+podinfo, "name: web, "+podinfo), "addons.charts[1].name", "already named"},
		{chartsOf("name: web, namespace: default, " + podinfo), "addons.charts[0].namespace", "members"},
		{chartsOf("name: web, namespace: a.b, " + podinfo), "addons.charts[0].namespace", "not a namespace's name"},
		{chartsOf("name: web, chart: 'oci://ghcr.io/a/b', version: ^1.2.0"), "addons.charts[0].version", "exact version"},
		{chartsOf("name: web, chart: 'oci://ghcr.io/a/b:1.0.0', version: 1.0.0"), "addons.charts[0].chart", "without a password, a tag"},
		{chartsOf("name: web, repo: 'https://a.example', chart: 'oci://ghcr.io/a/b', version: 1.0.0"), "addons.charts[0].repo", "no repository"},
		{chartsOf("name: web, chart: a, version: 1.0.0"), "addons.charts[0].repo", "repository's address"},
		{chartsOf("name: web, repo: 'https://a.example', chart: bitnami/nginx, version: 1.0.0"), "addons.charts[0].chart", "name alone"},
		{chartsOf("name: web, repo: 'https://a.example/x --insecure-skip-tls-verify', chart: a, version: 1.0.0"), "addons.charts[0].repo", "repository's address"},
		{chartsOf("name: web, repo: 'https://me:pw@a.example', chart: a, version: 1.0.0"), "addons.charts[0].repo", "password out"},
		{chartsOf("name: web, needs: [certmanager], " + podinfo), "addons.charts[0].needs[0]", `nearest name is "cert-manager"`},
		{chartsOf("name: web, needs: [traefik], " + podinfo), "addons.charts[0].needs[0]", "not switched on"},
		{chartsOf("name: web, needs: [web], " + podinfo), "addons.charts[0].needs[0]", "web needs web."},
		{chartsOf(strings.Split(strings.Repeat("name: a|", addon.MaxOwn)+"name: a", "|")...), "addons", "the most is 50"},

		{manifestOf("# nothing\n---\n"), "addons.manifests[0].content", "at least one object"},
		{manifestOf(configMap + "\n---\nkind: Service"), "addons.manifests[0].content", "Object 2 needs an apiVersion"},
		{manifestOf("{apiVersion: v1, kind: List, items: [3]}"), "addons.manifests[0].content", "Object 1 needs"},
		{manifestOf(configMap + "\n---\n" + configMap), "addons.manifests[0].content", "ConfigMap page is there twice"},
		{manifestOf("{apiVersion: x.io/v1, kind: Cat, metadata: {name: tom}}\n---\n" + definition), "addons.manifests[0].content", "second manifest"},
		{
			manifestOf("{apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {name: a}, spec: {upgrade: {image: 'mirror.example/rancher/k3s-upgrade:v1'}}}"),
			"addons.manifests[0].content", "would upgrade Kubernetes",
		},
		{manifestOf("#" + strings.Repeat("x", addon.MaxManifestBytes)), "addons.manifests[0].content", "the most is 524288"},
		{manifestOf(strings.Repeat(configMap+"\n---\n", addon.MaxManifestObjects+1)), "addons.manifests[0].content", "the most is 500"},
	} {
		if problems := addon.Check(specWith(t, c.keys)); assert.Len(t, problems, 1, "%.200s", c.keys) {
			assert.Equal(t, c.location, problems[0].Location, "%.200s", c.keys)
			assert.Contains(t, problems[0].Message, c.says, "%.200s", c.keys)
		}
	}
}

func TestACycleIsSpelledOutForThoseInIt(t *testing.T) {
	spec := specWith(t, chartsOf("name: a, needs: [b], "+podinfo, "name: b, needs: [c], "+podinfo, "name: c, needs: [b], "+podinfo))
	assert.Equal(t, cluster.Problems{
		{Location: "addons.charts[1].needs[0]", Message: "These wait for each other: b needs c, which needs b."},
		{Location: "addons.charts[2].needs[0]", Message: "These wait for each other: c needs b, which needs c."},
	}, addon.Check(spec))
}

func TestAddonsAsPeopleWriteThemAreAccepted(t *testing.T) {
	for _, keys := range []string{
		"",
		reloaderValues("\ufeff# mine\r\n---\r\nreloader:\r\n  logLevel: debug\r\n"),
		reloaderValues("# only a comment"),
		"addons: {cert-manager: {values: {crds: {enabled: true}}}}",
		"addons: {lets-encrypt: {email: not yet}}",
		"addons: {" + issuing + ", values: {issuer: {spec: {acme: {solvers: [{dns01: {}}]}}}}}}",
		chartsOf("name: ' web ', repo: 'OCI://ghcr.io/stefanprodan/charts/', chart: podinfo, version: v6.9.1-rc.1+b2, needs: [HCLOUD-CSI]"),
		manifestOf("\ufeff--- # first\r\napiVersion: v1\r\nkind: Namespace\r\nmetadata:\r\n  name: site\r\n---\r\n# none\r\n---\r\n" + configMap),
		manifestOf(`{"apiVersion": "v1", "kind": "List", "items": [` + "\n\t" + `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}]}`),
	} {
		assert.Empty(t, addon.Check(specWith(t, keys)), keys)
	}
}

func TestASecretIsRefusedWithoutBeingQuoted(t *testing.T) {
	use := cluster.SecretUse{Path: "addons.hcloud-ccm.valuesSecret", Name: "ccm", Values: true}
	for value, says := range map[string]string{
		"env: {HCLOUD_TOKEN: {value: hunter2}}": "env.HCLOUD_TOKEN of hcloud-ccm cannot be changed",
		"hunter2":                               "one YAML mapping",
		"hunter2: 1\nhunter2: 2":                "one YAML mapping",
		"a: *hunter2":                           "one YAML mapping",
	} {
		assert.Contains(t, addon.SecretRefusal(use, value), says)
		assert.NotContains(t, addon.SecretRefusal(use, value), "hunter2")
	}
	assert.Empty(t, addon.SecretRefusal(use, "env: {HCLOUD_DEBUG: {value: hunter2}}"))
	assert.Empty(t, addon.SecretRefusal(cluster.SecretUse{Path: "registries.mirrors[0].passwordSecret"}, "hunter2"))
}
