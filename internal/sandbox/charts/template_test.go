package charts

import (
	"encoding/json"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Get is a template's .Files.Get, for Go's own engine.
func (f files) Get(name string) string { return f[name] }

func TestWhatTheSandboxRunsComesOutAsFromGosOwnEngine(t *testing.T) {
	var values Values
	require.NoError(t, json.Unmarshal([]byte(`{"z": {"a": "<{{ . }}>"}, "null": null, "empty": {}, "off": false, "zero": 0, "blank": "", "b": [1]}`), &values))
	toJSON := func(value any) (string, error) {
		encoded, err := json.Marshal(value)
		return string(encoded), err
	}
	for _, text := range []string{
		"", "plain", `{{ .Files.Get "objects.yaml" }}`, "a {{- .Files.Get `missing` -}} b",
		"{{ range .Values }}{{ if . }}---\n{{ toJson . }}\n{{ end }}{{ end }}", "{{ range .Values }}{{ toJson . }} {{ end }}",
	} {
		chart := files{"t": text, "objects.yaml": "{{ stays }}"}
		var want strings.Builder
		require.NoError(t, template.Must(template.New("t").Funcs(template.FuncMap{"toJson": toJSON}).Parse(text)).Execute(&want, struct {
			Values Values
			Files  files
		}{values, chart}), text)
		got, err := chart.expand("t", values)
		require.NoError(t, err, text)
		assert.Equal(t, want.String(), got, text)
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
