package charts

import (
	"encoding/json"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// Get is a template's .Files.Get, for Go's own engine.
func (f files) Get(name string) string { return f[name] }

// requireAsFromGo returns the error that both have, if they do.
func requireAsFromGo(t *testing.T, chart files, name, valuesFile string) error {
	t.Helper()
	var values Values
	require.NoError(t, yaml.Unmarshal([]byte(valuesFile), &values))
	toJSON := func(value any) (string, error) {
		encoded, err := json.Marshal(value)
		return string(encoded), err
	}
	var want strings.Builder
	engine := template.Must(template.New(name).Funcs(template.FuncMap{"toJson": toJSON}).Option("missingkey=zero").Parse(chart[name]))
	wantErr := engine.Execute(&want, struct {
		Values Values
		Files  files
	}{values, chart})
	got, err := chart.expand(name, values)
	require.Equal(t, wantErr == nil, err == nil, "%s: Go has %v, and the sandbox %v", chart[name], wantErr, err)
	if err == nil {
		require.Equal(t, want.String(), got, chart[name])
	}
	return err
}

func TestWhatTheSandboxRunsComesOutAsFromGosOwnEngine(t *testing.T) {
	const values = `{"z": {"a": "<{{ . }}>"}, "none": null, "empty": {}, "no": false, "zero": 0, "big": 1e21, "blank": "", "b": [1]}`
	texts := []string{
		"", "plain", `{{ .Files.Get "objects.yaml" }}`, "a {{- .Files.Get `missing` -}} b",
		"{{ range .Values }}{{ if . }}---\n{{ toJson . }}\n{{ end }}{{ end }}", "{{ range .Values }}{{ toJson . }} {{ end }}",
	}
	for _, path := range strings.Fields("z z.a z.b z.a.b none none.a missing missing.a empty no zero big blank b") {
		for _, form := range []string{"{{ # }}", "{{ toJson # }}", "{{ if # }}x{{ end }}", `{{ if ne # "" }}x{{ end }}`} {
			texts = append(texts, strings.Replace(form, "#", ".Values."+path, 1))
		}
	}
	for _, text := range texts {
		_ = requireAsFromGo(t, files{"t": text, "objects.yaml": "{{ stays }}"}, "t", values)
	}
}

func TestEveryChartsTemplatesRunOnItsDefaults(t *testing.T) {
	for _, c := range catalogue {
		for name := range c.files {
			assert.NoError(t, requireAsFromGo(t, c.files, name, c.defaults), c.name)
		}
	}
}

func TestAnyOtherTemplateIsRefused(t *testing.T) {
	for _, text := range []string{
		"{{", "{{ .Release.Name }}", "{{ toJson . }}", "{{ toYaml .Values }}", `{{ .Files.Get "a" | toJson }}`, `{{ $a := .Files.Get "a" }}`,
		"{{ range .Files }}{{ end }}", "{{ range .Values }}{{ else }}{{ end }}", `{{ range .Values }}{{ .Files.Get "a" }}{{ end }}`, "{{ with .Values }}{{ end }}",
	} {
		_, err := files{"t": text}.expand("t", Values{"a": true})
		assert.Error(t, err, text)
	}
}
