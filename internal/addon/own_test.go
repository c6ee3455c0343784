package addon_test

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

func chartIn(t *testing.T, keys, name string) addon.Chart {
	in := inputs
	in.Spec = *specWith(t, keys)
	a, wanted := addon.Named(addon.Enabled(&in.Spec), name)
	require.True(t, wanted, name)
	return a.Render(in)
}

// unpacked gives the objects that the sandbox's Helm makes of a chart that k3yard packs.
func unpacked(t *testing.T, chart addon.Chart) []json.RawMessage {
	archive, err := chart.Archive()
	require.NoError(t, err)
	release, err := charts.Install(charts.Spec{ChartContent: base64.StdEncoding.EncodeToString(archive), ValuesContent: chart.Values}, nil)
	require.NoError(t, err)
	return release.Objects
}

func TestOverridesAreLaidOverTheValuesAsHelmWould(t *testing.T) {
	const mapping = "{reloader: {autoReloadAll: yes, logLevel: '1.30', ignoreNamespaces: null}, big: 9007199254740993}"
	asKeys := chartIn(t, "addons: {reloader: {enabled: true, values: "+mapping+"}}", "reloader")
	asText := chartIn(t, `addons: {reloader: {enabled: true, values: "`+mapping+`"}}`, "reloader")
	assert.Equal(t, "big: 9007199254740993\nreloader:\n  autoReloadAll: true\n  ignoreNamespaces: null\n  logLevel: \"1.30\"\n  watchGlobally: true\n", asKeys.Values)
	assert.Equal(t, asKeys.Digest(), asText.Digest())
}

func TestSealedValuesAreOnlyInTheirSecretAndCountByRevision(t *testing.T) {
	planned := chartIn(t, chartsOf("name: web, valuesSecret: keys, "+podinfo), "web")
	in := planned.Inputs
	in.Secrets = cluster.SecretValues{"keys": "password: hunter2"}
	filled := planned.Render(in)
	assert.Equal(t, map[string]string{addon.ValuesKey: "password: hunter2"}, filled.SealedValues.Data)
	assert.Empty(t, filled.Values)
	assert.Equal(t, planned.Digest(), filled.Digest())

	in.Revisions = cluster.SecretRevisions{"keys": "second"}
	assert.NotEqual(t, planned.Digest(), planned.Render(in).Digest())
	assert.NotEqual(t, planned.SealedValues.Name, planned.Render(in).SealedValues.Name)
}

func TestALogLosesEverySpellingOfASealedValue(t *testing.T) {
	sealed := "auth: {password: 'pa\"ss<1>', pin: 12345678, replicas: 2}\nkeys: [\"first line\\nsecond line\"]"
	log := `pa"ss<1> "pa\"ss<1>" "pa\"ss\u003c1\u003e" cGEic3M8MT4= 1.2345678e+07 second line, 2 of auth.password`
	assert.Equal(t, `[secret] "[secret]" "[secret]" [secret] [secret] [secret], 2 of auth.password`, addon.Conceal(log, []string{sealed}))
}

func TestAManifestsTextIsNeverATemplate(t *testing.T) {
	const page = "{{ .Values.x }} {{ fail }} <no value> \u0085\u007f\n---\nkind: Secret\n\n"
	content := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: page}\ndata:\n  page: " + strconv.Quote(page) +
		"\n---\n{apiVersion: v1, kind: Service, metadata: {name: web, namespace: other}}"
	chart := chartIn(t, manifestOf(content), "site")
	var objects []struct {
		Metadata struct{ Namespace string }
		Data     struct{ Page string }
	}
	encoded, err := json.Marshal(unpacked(t, chart))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &objects))
	require.Len(t, objects, 2)
	assert.Equal(t, page, objects[0].Data.Page)
	assert.Equal(t, []string{"default", "other"}, []string{objects[0].Metadata.Namespace, objects[1].Metadata.Namespace})
}

func TestAManifestsNamespaceIsLeftToHelmIfItDefinesIt(t *testing.T) {
	keys := func(object string) string {
		return "addons: {manifests: [{name: site, namespace: www, content: '" + object + "'}]}"
	}
	assert.Equal(t, []string{"www"}, chartIn(t, keys(configMap), "site").Namespaces())
	assert.Empty(t, chartIn(t, keys("{apiVersion: v1, kind: Namespace, metadata: {name: www}}"), "site").Namespaces())
}

func TestOwnAddonsAreBootstrappedOnlyWithoutAPodNetwork(t *testing.T) {
	assert.False(t, chartIn(t, manifestOf(configMap), "site").Bootstrap)
	assert.True(t, chartIn(t, "network: {cni: {plugin: none}}\n"+manifestOf(configMap), "site").Bootstrap)
}

func TestTheIssuerTakesItsSettingsAndOverrides(t *testing.T) {
	objects := unpacked(t, chartIn(t, "addons: {"+issuing+", email: '{{x}}@example.com', staging: true, values: {issuer: {spec: {acme: {profile: shortlived}}}}}}", cluster.Issuer))
	require.Len(t, objects, 1)
	assert.JSONEq(t, `{"apiVersion": "cert-manager.io/v1", "kind": "ClusterIssuer", "metadata": {"name": "letsencrypt"}, "spec": {"acme": {
		"server": "https://acme-staging-v02.api.letsencrypt.org/directory", "email": "{{x}}@example.com", "profile": "shortlived",
		"privateKeySecretRef": {"name": "letsencrypt-staging-account"}, "solvers": [{"http01": {"ingress": {"ingressClassName": "traefik"}}}]}}}`, string(objects[0]))
}

func TestTheUpgradeControllerComesWithItsGuardsAndNoPlan(t *testing.T) {
	objects, err := json.Marshal(unpacked(t, chartIn(t, "addons: {system-upgrade-controller: {enabled: true}}", cluster.UpgradeController)))
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(objects), `"kind":"ValidatingAdmissionPolicyBinding"`))
	assert.Contains(t, string(objects), "rancher/system-upgrade-controller:v0.20.1")
	assert.Contains(t, string(objects), "annotations[?'"+cluster.BusyAnnotation+"']")
	assert.NotContains(t, string(objects), `"kind":"Plan"`)
}
