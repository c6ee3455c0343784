package specdoc

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/k3yard/k3yard/internal/cluster"
)

// judge returns what an editor would make of a spec. Compiling also holds the schema to its own draft.
func judge(t *testing.T) func(text string) error {
	t.Helper()
	encoded, err := Schema()
	require.NoError(t, err)
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("cluster.json", doc))
	compiled, err := compiler.Compile("cluster.json")
	require.NoError(t, err)
	return func(text string) error {
		asJSON, err := sigsyaml.YAMLToJSON([]byte(text))
		require.NoError(t, err, text)
		spec, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		require.NoError(t, err)
		return compiled.Validate(spec)
	}
}

func readable(text string) bool {
	doc, err := cluster.Parse([]byte(text))
	return err == nil && len(doc.Problems) == 0
}

func valid(text string) bool {
	doc, err := cluster.Parse([]byte(text))
	spec := doc.Spec.WithDefaults()
	return err == nil && len(doc.Problems) == 0 && len(spec.Validate()) == 0
}

const named = "name: shop\naccount: main\n"

func TestEverySpellingThatIsReadPasses(t *testing.T) {
	check := judge(t)
	for _, keys := range []string{
		`controlPlane: {count: "3", dedicated: "Yes", serverTypes: "cx23, cpx22"}`,
		`controlPlane: {count: 3.0, labels: {a: 1.30, b: true, c: }}`,
		`kubernetes: {version: 1.36, distribution: " RKE2 "}`,
		`kubernetes: {settings: {--kubelet-arg: "--max-pods 200", TLS_SAN: a.example.com, kube-controller-arg: [a=b], disable+: [runtimes]}}`,
		`kubernetes: {settings: {v: "2", debug: [true], flannel-backend: VXLAN, selinux: }}`,
		`{provider: Hosts, controlPlane: {hosts: rack-1}, pools: [{name: a, hosts: [7, {name: b}]}], network: {pods: [10.42.0.0/16, "fd00:42::/56"]}}`,
		`managedFields: "Label, taints"`,
		`upgrades: {window: {days: [Saturdays, "su mo"], start: 2am}}`,
		`network: {rules: [{protocol: TCP, port: 443, from: 192.0.2.1}], cni: {plugin: ""}}`,
		`addons: {traefik: {values: {a: [1]}}, cilium: {values: "a: 1"}}`,
		`{backups: {every: false}, pools: , network: }`,
		"pools:\n- &web {name: web, count: 1}\n- {<<: *web, name: more}",
	} {
		text := named + keys
		if rest, flow := strings.CutPrefix(keys, "{"); flow {
			text = "{name: shop, account: main, " + rest
		}
		assert.True(t, valid(text), text)
		assert.NoError(t, check(text), text)
	}
}

func TestMistakesFail(t *testing.T) {
	check := judge(t)
	for text, place := range map[string]string{
		"name: shop":                                        "account",
		named + "contolPlane: {}":                           "contolPlane",
		named + "pools: [{name: a, cuont: 1}]":              "/pools/0",
		named + "pools: {name: a}":                          "/pools",
		named + "controlPlane: {count: three}":              "/controlPlane/count",
		named + "controlPlane: {count: 2.5}":                "/controlPlane/count",
		named + "controlPlane: {hosts: [{namme: a}]}":       "namme",
		named + "protect: maybe":                            "/protect",
		named + "expiryVolumes: Keep":                       "/expiryVolumes",
		named + "apiVersion: k3yard/v2":                     "/apiVersion",
		named + "addons: {cert-manger: {enabled: true}}":    "cert-manger",
		named + "addons: {traefik: {enabled: true}}":        "/addons/traefik",
		named + "kubernetes: {distribution: k8s}":           "/kubernetes/distribution",
		named + "kubernetes: {settings: {kubelet-args: a}}": "kubelet-args",
		named + "kubernetes: {settings: {token: a}}":        "token",
		named + "kubernetes: {settings: {debug: loud}}":     "/kubernetes/settings/debug",
		named + "upgrades: {window: {days: [caturday]}}":    "/upgrades/window/days/0",
		named + "managedFields: labelstaints":               "/managedFields",
	} {
		assert.False(t, valid(text), text)
		assert.ErrorContains(t, check(text), place, text)
	}
}

// specWith puts a value at a path, in a spec that has a name and an account.
func specWith(path, value string) string {
	parts := strings.Split(path, ".")
	for _, part := range slices.Backward(parts) {
		name, isList := strings.CutSuffix(part, "[]")
		if isList {
			value = "[" + value + "]"
		}
		value = `{"` + name + `": ` + value + "}"
	}
	for _, required := range []string{"name", "account"} {
		if parts[0] != required {
			value = `{"` + required + `": "shop", ` + value[1:]
		}
	}
	return value
}

// The schema may be stricter than the parser only where validation is too.
func TestTheSchemaAndTheParserAgreeOnEveryKey(t *testing.T) {
	check := judge(t)
	values := []string{`null`, `true`, `"off"`, `3`, `"3"`, `2.5`, `""`, `"word"`, `[]`, `[null]`, `["word"]`, `[3]`, `[[]]`, `[{}]`, `[{"misspelt": 1}]`, `{}`, `{"misspelt": 1}`, `{"misspelt": {}}`}
	for _, k := range flattened(specKeys()) {
		for _, value := range values {
			if text := specWith(k.path, value); check(text) == nil {
				assert.True(t, readable(text), "only the schema takes %s", text)
			} else {
				assert.False(t, valid(text), "only the schema refuses %s", text)
			}
		}
	}
}

func TestEachChoiceIsOneThatValidationKnows(t *testing.T) {
	complains := func(k key, word string) bool {
		for _, distribution := range []cluster.Distribution{cluster.K3s, cluster.RKE2} {
			doc, err := cluster.Parse([]byte(specWith(k.path, `"`+word+`"`)))
			require.NoError(t, err)
			doc.Spec.Upgrades.Window.Start = "02:00"
			if doc.Spec.Kubernetes.Distribution == "" {
				doc.Spec.Kubernetes.Distribution = distribution
			}
			spec := doc.Spec.WithDefaults()
			if slices.ContainsFunc(spec.Validate(), func(p cluster.Problem) bool { return strings.Contains(p.Message, cluster.Quote(word)) }) {
				return true
			}
		}
		return false
	}
	seen := map[string]bool{}
	for _, k := range flattened(specKeys()) {
		if words, limited := choices[k.field]; limited && !strings.HasPrefix(k.path, "controlPlane.") {
			seen[k.field] = true
			assert.True(t, complains(k, "unheard"), k.path)
			for _, word := range words.words {
				assert.False(t, complains(k, word), "%s: %s", k.path, word)
			}
		}
	}
	assert.Len(t, seen, len(choices))
}

func TestAnEditorIsToldOfEveryKey(t *testing.T) {
	type told struct {
		Description string
		Properties  map[string]told
		Items       *told
		AnyOf       []struct{ Enum []string }
	}
	encoded, err := Schema()
	require.NoError(t, err)
	var root told
	require.NoError(t, json.Unmarshal(encoded, &root))
	at := func(path string) told {
		place := root
		for part := range strings.SplitSeq(path, ".") {
			name, isList := strings.CutSuffix(part, "[]")
			if place = place.Properties[name]; isList {
				place = *place.Items
			}
		}
		return place
	}
	for _, k := range flattened(specKeys()) {
		assert.NotEmpty(t, at(k.path).Description, k.path)
		assert.NotContains(t, at(k.path).Description, "](", k.path)
	}
	assert.Equal(t, "1 to 100 scheduled snapshots.\n\nDefault: 8.", at("backups.keep").Description)
	assert.Equal(t, []string{"k3s", "rke2", "kubeadm"}, at("kubernetes.distribution").AnyOf[0].Enum)
}
