package importer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

// sesame starts every secret of the fixtures.
const sesame = "sesame"

const (
	smallV2 = "cluster_name: shop\nk3s_version: v1.35.1+k3s1\nmasters_pool: {instance_type: cx23}\n"
	smallV1 = smallV2 + "public_ssh_key_path: key.pub\n"
	named   = "cluster_name: shop\nk3s_version: v1.35.1+k3s1\n"
)

var fixtures = []string{"v0", "v1", "v2.6"}

func fixture(t require.TestingT, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
	require.NoError(t, err)
	return string(text)
}

// requireValid reads the printed spec back, as k3yard validate does.
func requireValid(t require.TestingT, result Result) {
	doc, err := cluster.Parse(result.YAML)
	require.NoError(t, err)
	require.Empty(t, doc.Report(validateFully(&doc.Spec)), string(result.YAML))
	require.Equal(t, result.Spec.WithDefaults(), doc.Spec.WithDefaults())
}

func convert(t *testing.T, file string) Result {
	t.Helper()
	result, err := HetznerK3s([]byte(file), Options{Account: "main"})
	require.NoError(t, err)
	requireValid(t, result)
	return result
}

func (r Result) everything() string { return string(r.YAML) + r.Warnings.Error() }

func (r Result) warnsOn(line int) bool {
	return slices.ContainsFunc(r.Warnings, func(w cluster.Problem) bool { return w.Line == line })
}

// example is a file, with texts that its spec has and lacks, and a warning that it gets.
type example struct{ file, has, lacks, warns string }

func checkExamples(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			result := convert(t, e.file)
			spec := strings.Join(strings.Fields(string(result.YAML)), " ")
			assert.Contains(t, spec, e.has)
			assert.Contains(t, result.Warnings.Error(), e.warns)
			if e.lacks != "" {
				assert.NotContains(t, spec, e.lacks)
			}
		})
	}
}
